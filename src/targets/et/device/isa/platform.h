// The platform header (see kernels/math/platform.h) with which the portable kernels run on a hart.
#pragma once

#include "kernels/math/soft_float.h"

namespace npu::kernels::inline NPU_ISA {

/// The packed reciprocal also serves a scalar, which is its first lane. A step on the remainder rounds the quotient.
[[gnu::noinline]] inline float divide(float dividend, float divisor) {
    const auto is_moderate = [](float x) { return (bits_as<uint32_t>(x) >> 23 & 0xff) - 80 < 96; };
    if (!is_moderate(divisor) || (!is_moderate(dividend) && bits_as<uint32_t>(dividend) != 0)) {
        return soft::divide(dividend, divisor);
    }
    float inverse;  // NOLINT(cppcoreguidelines-init-variables)
    asm(".insn r 0x7b, 0, 0x2c, %0, %1, f7 # wrote %0" : "=f"(inverse) : "f"(divisor));
    const float quotient = dividend * inverse;
    return __builtin_fmaf(__builtin_fmaf(-quotient, divisor, dividend), inverse, quotient);
}

NPU_INLINE Floats divide(Floats dividend, Floats divisor) {
    static_assert(kLanes == 1);
    return Floats{divide(dividend[0], divisor[0])};
}

using soft::narrow_half;
using soft::narrow_halves;
using soft::square_root;
using soft::widen_half;
using soft::widen_halves;

}  // namespace npu::kernels::inline NPU_ISA
