// Floating point made of HVX's integer instructions. Floats are held as their bits. Subnormal ones count as zero, and a
// result is within one unit in the last place.
#pragma once

#include "targets/hexagon/device/hvx/lanes.h"

namespace npu::hexagon {

inline constexpr int32_t kMagnitudeBits = 0x7fffffff;
inline constexpr int32_t kInfinityBits = 0x7f800000;
inline constexpr int32_t kNanBits = 0x7fc00000;

/// Added to the exponent of what is not finite. It outweighs any other in a sum or a product, and ends as a NaN.
inline constexpr int16_t kNotFinite = 8192;

/// A fraction of 2^31.
consteval int32_t fraction(double value) {
    return static_cast<int32_t>(value * 0x1p31 + (value < 0 ? -0.5 : 0.5));
}

/// A float taken apart: mantissa * 2^(exponent - kBias). When it is normalised, the mantissa has one spare bit.
struct Wide {
    static constexpr int32_t kBias = 127 + 29;

    Int32s mantissa;
    Int32s exponent;

    /// An infinity or a NaN is taken for a number above 2^128.
    NPU_INLINE static Wide of_finite(Int32s bits) {
        const Int32s exponent = (bits & kMagnitudeBits) >> 23;
        const Int32s size = exponent > 0 ? Int32s(Uint32s(bits) << 6 & 0x1fffffc0U) | 1 << 29 : Int32s{};
        return {bits < 0 ? -size : size, exponent};
    }

    NPU_INLINE static Wide of(Int32s bits) {
        const Wide value = of_finite(bits);
        return {value.mantissa, value.exponent == 255 ? splat_words(kNotFinite) : value.exponent};
    }

    NPU_INLINE static Wide of(float value) { return of(splat_words(bits_as<int32_t>(value))); }

    /// value * 2^power
    NPU_INLINE static Wide of_integers(Int32s value, Int32s power) { return {value, power + kBias}; }

    [[nodiscard]] NPU_INLINE Wide normalised() const {
        const Int32s shift = spare_bits(mantissa) - 1;
        return {shift_left(mantissa, shift), exponent - shift};
    }

    /// The mantissa is above -2^31. What is too large gives an infinity.
    [[nodiscard]] NPU_INLINE Int32s finite_bits() const {
        const Int32s size = NPU_HVX(vabsw)(mantissa);
        const Int32s shift = spare_bits(size);
        const Int32s field = lesser(exponent - shift, splat_words(254));  // the leading bit adds one
        const auto rounded = Int32s((Uint32s(shift_left(size, shift)) + 0x40) >> 7);
        const Int32s bits =
            lesser<Int32s>(NPU_HVX(vaddwsat)(Int32s(Uint32s(field) << 23), rounded), splat_words(kInfinityBits));
        return ((field | (size - 1)) < 0 ? Int32s{} : bits) | (mantissa & ~kMagnitudeBits);
    }

    [[nodiscard]] NPU_INLINE Int32s bits() const {
        return exponent > kNotFinite / 2 ? splat_words(kNanBits) : finite_bits();
    }

    /// How far `fixed` shifts the mantissa to the left.
    [[nodiscard]] NPU_INLINE Int32s shift_to(int32_t point) const { return exponent - (kBias - point); }

    /// value * 2^point, rounded down, where that `fits`.
    [[nodiscard]] NPU_INLINE Int32s fixed(int32_t point) const {
        return shift_left(mantissa, greater(shift_to(point), splat_words(-31)));
    }

    /// Positive where `fixed` would leave fewer than `spare` spare bits.
    [[nodiscard]] NPU_INLINE Int32s excess(int32_t point, int32_t spare) const {
        return shift_to(point) + spare - spare_bits(mantissa);
    }
};

/// The operands have a spare bit, and the sum may lack one.
NPU_INLINE Wide operator+(const Wide& a, const Wide& b) {
    const Int32s top = greater(a.exponent, b.exponent);
    const auto aligned = [&](const Wide& x) {
        return shift_right(x.mantissa, lesser(top - x.exponent, splat_words(31)));
    };
    return {aligned(a) + aligned(b), top};
}

NPU_INLINE Wide operator-(const Wide& a, const Wide& b) {
    return a + Wide{-b.mantissa, b.exponent};
}

/// Of normalised operands it keeps 28 bits, and each further product two fewer.
NPU_INLINE Wide operator*(const Wide& a, const Wide& b) {
    return {multiply_fractions(a.mantissa, b.mantissa), a.exponent + b.exponent + (31 - Wide::kBias)};
}

/// 1 / 4x, for a fraction x from 1/2 to 1. It starts with four right bits, and each of Newton's steps doubles them.
NPU_INLINE Int32s quarter_over(Int32s x, uint32_t steps) {
    Int32s y = fraction(12.0 / 17) - multiply_fractions(x, splat_words(fraction(8.0 / 17)));
#pragma unroll
    for (uint32_t step = 0; step < steps; ++step) {
        y += multiply_fractions(y, (fraction(0.25) - multiply_fractions(x, y)) * 4);
    }
    return y;
}

// These three treat infinities, zeros and NaNs as IEEE 754 does, but for the sign of a zero.

NPU_INLINE Int32s add(Int32s a, Int32s b) {
    const Int32s size_a = a & kMagnitudeBits;
    const Int32s size_b = b & kMagnitudeBits;
    const Int32s larger = size_a > size_b ? a : b;
    const Int32s special = (a ^ b) == ~kMagnitudeBits ? splat_words(kNanBits) : larger;
    return greater(size_a, size_b) >= kInfinityBits ? special : (Wide::of_finite(a) + Wide::of_finite(b)).finite_bits();
}

NPU_INLINE Int32s multiply(Int32s a, Int32s b) {
    const Int32s larger = greater(a & kMagnitudeBits, b & kMagnitudeBits);
    const Int32s smaller = lesser(a & kMagnitudeBits, b & kMagnitudeBits);
    const Int32s special = smaller == 0 ? splat_words(kNanBits) : larger | ((a ^ b) & ~kMagnitudeBits);
    return larger >= kInfinityBits ? special : (Wide::of_finite(a) * Wide::of_finite(b)).finite_bits();
}

NPU_INLINE Int32s quotient(Int32s a, Int32s b) {
    const Int32s size_a = a & kMagnitudeBits;
    const Int32s size_b = b & kMagnitudeBits;
    const Wide top = Wide::of_finite(size_a);
    const Wide bottom = Wide::of_finite(size_b);
    const Int32s divisor = greater(bottom.mantissa, splat_words(1 << 29)) * 2;
    const Wide ratio = {multiply_fractions(top.mantissa * 2, quarter_over(divisor, 3)),
                        top.exponent - bottom.exponent + 127};
    Int32s size = size_b == kInfinityBits ? Int32s{} : ratio.finite_bits();
    size = ((bottom.exponent == 0) | (size_a == kInfinityBits)) ? splat_words(kInfinityBits) : size;
    const Int32s is_nan = (greater(size_a, size_b) > kInfinityBits) | (lesser(size_a, size_b) == kInfinityBits) |
                          ((top.exponent | bottom.exponent) == 0);
    return is_nan ? splat_words(kNanBits) : size | ((a ^ b) & ~kMagnitudeBits);
}

}  // namespace npu::hexagon
