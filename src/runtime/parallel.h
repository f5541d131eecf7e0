// Threads for work that comes once, such as loading and packing weights.
#pragma once

#include <cstdint>
#include <functional>

namespace npu {

/// Calls `job(i)`, which must not throw, for each i below `count`, in order, on this thread and up to `threads - 1`
/// others.
void run_in_parallel(uint64_t count, uint64_t threads, const std::function<void(uint64_t)>& job);

}  // namespace npu
