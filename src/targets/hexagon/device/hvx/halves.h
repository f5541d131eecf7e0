// 16-bit floats in HVX's integer instructions.
#pragma once

#include "program/type.h"
#include "targets/hexagon/device/hvx/wide.h"

namespace npu::hexagon {

/// 64 floats of F16 or BF16, taken apart: size * 2^(exponent - kBias), with 15 bits of size.
template <Type kType>
struct Halves {
    static constexpr int32_t kFractionBits = kType == Type::F16 ? 10 : 7;
    static constexpr int16_t kInfinity = 0x7fff >> kFractionBits << kFractionBits;
    static constexpr int16_t kBias = kType == Type::F16 ? 28 : 140;

    NPU_INLINE explicit Halves(Int16s from) : bits(from) {
        // One less than the field leaves a normal number its leading bit, and gives a subnormal one its true exponent.
        const auto field =
            Uint16s(NPU_HVX(vsubuhsat)(Int32s(bits & kInfinity), Int32s(splat_shorts(1 << kFractionBits))));
        size = Int16s((Uint16s(bits) - field) << (14 - kFractionBits));
        exponent = Int16s(field >> kFractionBits);
    }

    [[nodiscard]] NPU_INLINE Int16s with_sign(Int16s value) const { return bits < 0 ? -value : value; }

    [[nodiscard]] NPU_INLINE Int16s marked_exponent() const {
        return (bits & kInfinity) == kInfinity ? splat_shorts(kNotFinite) : exponent;
    }

    Int16s bits;
    Int16s size;
    Int16s exponent;
};

/// From F16 in the lower half of each word, whose upper half is zero. It is exact.
NPU_INLINE Int32s widen_halves(Int32s halves) {
    constexpr int32_t kRebias = (127 - 15) << 23;
    const Int32s rest = halves & 0x7fff;
    const Int32s normal = (rest << 13) + (rest >= 0x7c00 ? splat_words(2 * kRebias) : splat_words(kRebias));
    const Int32s shift = spare_bits(rest);
    const Int32s subnormal = rest == 0 ? Int32s{} : (shift_left(rest, shift) >> 7) + ((132 - shift) << 23);
    return (rest < 0x0400 ? subnormal : normal) | Int32s(Uint32s(halves ^ rest) << 16);
}

/// Rounds to the nearest, ties to even, and leaves F16 in the lower half of each word.
NPU_INLINE Int32s narrow_halves(Int32s bits) {
    const Int32s rest = bits & kMagnitudeBits;
    const Int32s dropped = lesser(greater(126 - (rest >> 23), splat_words(13)), splat_words(26));
    const Int32s whole = dropped == 13 ? rest - ((127 - 15) << 23) : (rest & 0x007fffff) | 0x00800000;
    const Int32s almost_half = shift_right(splat_words(0x3fffffff), 31 - dropped);
    const Int32s rounded = shift_right(whole + almost_half + (shift_right(whole, dropped) & 1), dropped);
    const Int32s size = rest > kInfinityBits ? splat_words(0x7e00) : lesser(rounded, splat_words(0x7c00));
    return size | Int32s(Uint32s(bits ^ rest) >> 16);
}

}  // namespace npu::hexagon
