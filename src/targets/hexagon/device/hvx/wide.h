// Floating point made of HVX's integer instructions. Floats are held as their bits. A result is within one unit in the
// last place, or zero if it would be subnormal.
#pragma once

#include "targets/hexagon/device/hvx/lanes.h"

namespace npu::hexagon {

inline constexpr int32_t kMagnitudeBits = 0x7fffffff;
inline constexpr int32_t kSignBit = ~kMagnitudeBits;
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
    static constexpr int32_t kOne = 126;  // the exponent of 1
    static constexpr int32_t kBias = kOne + 29;

    Int32s mantissa;
    Int32s exponent;

    /// Its size. An infinity or a NaN is taken for a number above 2^128.
    NPU_INLINE static Wide size_of_finite(Int32s bits) {
        // One less than the field leaves a normal number its leading bit, and gives a subnormal one its true exponent.
        const Int32s field = NPU_HVX(vsubuhsat)(bits & kInfinityBits, splat_words(1 << 23));
        return {Int32s(Uint32s(bits - field) << 6), NPU_HVX(vasrw)(field, 23)};
    }

    NPU_INLINE static Wide size_of(Int32s bits) {
        const Wide size = size_of_finite(bits);
        return {size.mantissa, size.exponent == 254 ? splat_words(kNotFinite) : size.exponent};
    }

    /// Negated in the lanes where `sign` is negative.
    [[nodiscard]] NPU_INLINE Wide with_sign(Int32s sign) const { return {sign < 0 ? -mantissa : mantissa, exponent}; }

    NPU_INLINE static Wide of_finite(Int32s bits) { return size_of_finite(bits).with_sign(bits); }
    NPU_INLINE static Wide of(Int32s bits) { return size_of(bits).with_sign(bits); }
    NPU_INLINE static Wide of(float value) { return of(splat_words(bits_as<int32_t>(value))); }

    /// value * 2^power
    NPU_INLINE static Wide of_integers(Int32s value, Int32s power) { return {value, power + kBias}; }

    [[nodiscard]] NPU_INLINE Wide normalised() const {
        const Int32s shift = spare_bits(mantissa) - 1;
        return {shift_left(mantissa, shift), exponent - shift};
    }

    /// Of a mantissa that is not negative. What is too large gives an infinity.
    [[nodiscard]] NPU_INLINE Int32s finite_size_bits() const {
        const Int32s shift = spare_bits(mantissa);
        const Int32s field = lesser(exponent - shift + 1, splat_words(254));  // the leading bit adds one
        const auto rounded = Int32s((Uint32s(shift_left(mantissa, shift)) + 0x40) >> 7);
        const Int32s bits = NPU_HVX(vaddwsat)(Int32s(Uint32s(field) << 23), rounded);
        return (field | (mantissa - 1)) < 0 ? Int32s{} : lesser(bits, splat_words(kInfinityBits));
    }

    [[nodiscard]] NPU_INLINE Int32s finite_bits() const {
        return Wide{NPU_HVX(vabsw_sat)(mantissa), exponent}.finite_size_bits() | (mantissa & kSignBit);
    }

    [[nodiscard]] NPU_INLINE Int32s or_nan(Int32s bits) const {
        return exponent > kNotFinite / 2 ? splat_words(kNanBits) : bits;
    }
    [[nodiscard]] NPU_INLINE Int32s size_bits() const { return or_nan(finite_size_bits()); }
    [[nodiscard]] NPU_INLINE Int32s bits() const { return or_nan(finite_bits()); }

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

NPU_INLINE Int32s leading_bit_on_top(Int32s bits) {
    return Int32s(Uint32s(bits) << 8) | kSignBit;
}

/// The sizes of floats as fractions of 2^(top - 127), where `top`, in the lower halves, is above each one's exponent
/// field. Zero is taken for 2^-127.
NPU_INLINE Int32s size_as_fraction(Int32s bits, Int32s top) {
    const Int16s shift = lesser(Int16s(top) - Int16s((bits & kMagnitudeBits) >> 23), splat_shorts(31));
    return NPU_HVX(vlsrwv)(leading_bit_on_top(bits), Int32s(shift));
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
    const Int32s is_first_larger = (a & kMagnitudeBits) > (b & kMagnitudeBits);
    const Int32s larger = is_first_larger ? a : b;
    const Wide large = Wide::size_of_finite(larger);
    const Wide small = Wide::size_of_finite(is_first_larger ? b : a).with_sign(a ^ b);
    const Int32s aligned = shift_right(small.mantissa, lesser(large.exponent - small.exponent, splat_words(31)));
    const Int32s size = large.mantissa + aligned;
    // As `finite_size_bits`, but the exponent is known to be in range.
    const Int32s shift = lesser(spare_bits(size), large.exponent + 1);
    const auto bits = Int32s((Uint32s(shift_left(size, shift)) + 0x40) >> 7) + ((large.exponent + 1 - shift) << 23);
    const Int32s sum = (size == 0 ? Int32s{} : lesser(bits, splat_words(kInfinityBits))) | (larger & kSignBit);
    const Int32s special = (a ^ b) == kSignBit ? splat_words(kNanBits) : larger;
    return large.exponent == 254 ? special : sum;
}

NPU_INLINE Int32s multiply(Int32s a, Int32s b) {
    const Int32s larger = greater(a & kMagnitudeBits, b & kMagnitudeBits);
    const Int32s smaller = lesser(a & kMagnitudeBits, b & kMagnitudeBits);
    const Int32s special = smaller == 0 ? splat_words(kNanBits) : larger;
    const Int32s size = (Wide::size_of_finite(larger) * Wide::size_of_finite(smaller).normalised()).finite_size_bits();
    return (larger >= kInfinityBits ? special : size) | ((a ^ b) & kSignBit);
}

NPU_INLINE Int32s quotient(Int32s a, Int32s b) {
    const Int32s size_a = a & kMagnitudeBits;
    const Int32s size_b = b & kMagnitudeBits;
    const Wide top = Wide::size_of_finite(a).normalised();
    const Wide bottom = Wide::size_of_finite(b).normalised();
    const Int32s divisor = greater(bottom.mantissa, splat_words(1 << 29)) * 2;
    const Wide ratio = {multiply_fractions(top.mantissa * 2, quarter_over(divisor, 3)),
                        top.exponent - bottom.exponent + Wide::kOne};
    Int32s size = size_b == kInfinityBits ? Int32s{} : ratio.finite_size_bits();
    size = ((size_b == 0) | (size_a == kInfinityBits)) ? splat_words(kInfinityBits) : size;
    const Int32s is_nan = (greater(size_a, size_b) > kInfinityBits) | (lesser(size_a, size_b) == kInfinityBits) |
                          ((size_a | size_b) == 0);
    return is_nan ? splat_words(kNanBits) : size | ((a ^ b) & kSignBit);
}

}  // namespace npu::hexagon
