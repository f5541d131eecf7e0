// The exponential and the sigmoid, in HVX's integer instructions.
#pragma once

#include "targets/hexagon/device/hvx/wide.h"

namespace npu::hexagon {

inline constexpr float kLog2E = 1.44269504F;

/// 2^x, normalised and within 1e-7, for x in fixed point with `Point` bits of fraction.
template <int32_t Point>
NPU_INLINE Wide power_of_two(Int32s x) {
    const Int32s rest = Int32s(Uint32s(x) << (31 - Point)) & kMagnitudeBits;
    // A minimax fit from 0 to 1, over 4.
    Int32s series = splat_words(fraction(0.0018671316 / 4));
    series = multiply_fractions(series, rest) + fraction(0.0090170268 / 4);
    series = multiply_fractions(series, rest) + fraction(0.0557999159 / 4);
    series = multiply_fractions(series, rest) + fraction(0.2401644492 / 4);
    series = multiply_fractions(series, rest) + fraction(0.6931513119 / 4);
    series = multiply_fractions(series, rest) + fraction(0.25);
    return {series, (x >> Point) + Wide::kOne};
}

/// 1 / (1 + 2^-x), for a finite x.
NPU_INLINE Wide binary_sigmoid(const Wide& x) {
    constexpr int32_t kPoint = 23;  // which leaves room for 2^-256, a zero in any product with a float
    const Wide size = {NPU_HVX(vabsw)(x.mantissa), x.exponent};
    const Wide small =
        power_of_two<kPoint>(size.excess(kPoint, 0) > 0 ? splat_words(-kMagnitudeBits) : -size.fixed(kPoint));
    const Int32s inverse = quarter_over(NPU_HVX(vaddwsat)(small.fixed(30), splat_words(1 << 30)), 3);
    // `inverse` is 2^30 over the sum.
    return {x.mantissa < 0 ? multiply_fractions(inverse, small.mantissa * 2) : inverse >> 1,
            x.mantissa < 0 ? small.exponent : splat_words(Wide::kOne)};
}

NPU_INLINE Wide silu(const Wide& x) {
    return x * binary_sigmoid(x * Wide::of(kLog2E));
}

}  // namespace npu::hexagon
