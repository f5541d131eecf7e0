// The line that commands and workers own their results by, and the rounding of sizes to whole units.
#pragma once

#include <stdint.h>

#include "program/inline.h"

namespace npu {

/// A cache line. The ET-SoC-1 writes whole ones back, so each has one writer between two barriers.
inline constexpr uint32_t kLineBytes = 64;
inline constexpr uint32_t kLineFloats = kLineBytes / sizeof(float);

/// `count + unit` must fit in a `T`. Name the type, as in `divide_up<uint64_t>`, to widen the arguments.
template <class T>
NPU_INLINE constexpr T divide_up(T count, T unit) {
    return (count + unit - 1) / unit;
}

template <class T>
NPU_INLINE constexpr T round_up(T count, T unit) {
    return divide_up(count, unit) * unit;
}

}  // namespace npu
