// Threads for work that comes once, such as loading and packing weights.
#pragma once

#include <cstdint>
#include <functional>

namespace npu {

/// Calls `job(i, thread)`, which must not throw, for each i below `count`. It uses this thread, which is number 0, and
/// up to `threads - 1` others.
void run_in_parallel(uint64_t count, uint32_t threads, const std::function<void(uint64_t, uint32_t)>& job);

}  // namespace npu
