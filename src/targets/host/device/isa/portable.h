// The platform header (see kernels/math/platform.h) for any CPU with floating point.
#pragma once

#include "kernels/math/soft_float.h"

namespace npu::kernels::inline NPU_ISA {

template <class T>
NPU_INLINE T divide(T dividend, T divisor) {
    return dividend / divisor;
}

NPU_INLINE float square_root(float x) {
    return __builtin_sqrtf(x);
}

using soft::narrow_half;
using soft::narrow_halves;
using soft::widen_half;
using soft::widen_halves;

}  // namespace npu::kernels::inline NPU_ISA
