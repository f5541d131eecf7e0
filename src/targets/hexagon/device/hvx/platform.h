// Hexagon's platform header: see kernels/math/platform.h.
#pragma once

#include "kernels/math/soft_float.h"

// In rows/conversion.cpp.
#define NPU_CONVERTS_ROWS

#ifdef NPU_HVX_FLOATS
#include "targets/hexagon/device/hvx/wide.h"
#endif

namespace npu::kernels::inline NPU_ISA {

using soft::narrow_half;
using soft::narrow_halves;
using soft::widen_half;
using soft::widen_halves;

// The scalar core gives a reciprocal to a few bits, and operands scaled so that Newton's steps can't overflow. The
// last multiply-add undoes that scaling. Products marked "lib" let infinities and zeros through unharmed.

[[gnu::noinline]] inline float divide(float dividend, float divisor) {
    float reciprocal = 0;
    int32_t scaling = 0;
    asm("%0,p0 = sfrecipa(%2,%3)\n%1 = p0" : "=r"(reciprocal), "=r"(scaling) : "r"(dividend), "r"(divisor) : "p0");
    const float top = __builtin_HEXAGON_F2_sffixupn(dividend, divisor);
    const float bottom = __builtin_HEXAGON_F2_sffixupd(dividend, divisor);
    for (int step = 0; step < 2; ++step) {
        const float error = __builtin_HEXAGON_F2_sffms_lib(1, bottom, reciprocal);
        reciprocal = __builtin_HEXAGON_F2_sffma_lib(reciprocal, error, reciprocal);
    }
    const auto signed_zero = bits_as<float>(bits_as<uint32_t>(top) & soft::kSignBit);
    float result = __builtin_HEXAGON_F2_sffma_lib(signed_zero, top, reciprocal);
    result = __builtin_HEXAGON_F2_sffma_lib(result, __builtin_HEXAGON_F2_sffms_lib(top, bottom, result), reciprocal);
    return __builtin_HEXAGON_F2_sffma_sc(result, __builtin_HEXAGON_F2_sffms_lib(top, bottom, result), reciprocal,
                                         scaling);
}

[[gnu::noinline]] inline float square_root(float x) {
    if (const bool is_ordinary = x > 0x1p-100F && x < 0x1p100F; !is_ordinary) {
        return soft::square_root(x);
    }
    float reciprocal = 0;
    asm("%0,p0 = sfinvsqrta(%1)" : "=r"(reciprocal) : "r"(x) : "p0");
    for (int step = 0; step < 2; ++step) {
        reciprocal *= 1.5F - 0.5F * x * reciprocal * reciprocal;
    }
    const float root = x * reciprocal;
    return __builtin_fmaf(__builtin_fmaf(-root, root, x), 0.5F * reciprocal, root);
}

NPU_INLINE Floats divide(Floats dividend, Floats divisor) {
#ifdef NPU_HVX_FLOATS
    using npu::hexagon::Int32s;
    return bits_as<Floats>(npu::hexagon::quotient(bits_as<Int32s>(dividend), bits_as<Int32s>(divisor)));
#else
    static_assert(kLanes == 1, "with no HVX floats, wider vectors would only be spilled");
    return Floats{divide(dividend[0], divisor[0])};
#endif
}

}  // namespace npu::kernels::inline NPU_ISA
