// The chip's maths (see kernels/math/platform.h): an instruction for square roots, and software for the rest.
#pragma once

#include "kernels/math/soft_float.h"

namespace npu::kernels::inline NPU_ISA {

using soft::divide, soft::narrow_half, soft::narrow_halves, soft::widen_half, soft::widen_halves;

NPU_INLINE float square_root(float x) {
    return __builtin_sqrtf(x);
}

}  // namespace npu::kernels::inline NPU_ISA
