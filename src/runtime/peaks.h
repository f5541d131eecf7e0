// A short measurement of what some of this machine's cores can do at best.
#pragma once

#include <cstdint>
#include <functional>

#include "runtime/target.h"

namespace npu {

/// Starts `threads` threads, each of which first calls `place` with its number. It takes a fraction of a second.
/// A type's rate is that of the CPU's fastest instruction for such numbers, and 0 on a CPU that is neither x86-64 with
/// AVX2 nor arm64.
Limits measure_peaks(uint32_t threads, const std::function<void(uint32_t)>& place);

}  // namespace npu
