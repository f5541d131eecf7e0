// How each quantised type is read from a panel. kernels/formats/block_readers.h lists the fields of the blocks.
//
// An element is scale * factor(span) * (code - kOffset), plus base * base_factor(span) where a type has a base.
// `codes(words, j)` gives elements 4j to 4j + 3 of a unit. With 8-bit input, a block's sum is below 2^kBits,
// and the sum for its base below 2^kBaseBits.
#pragma once

#include "kernels/formats/blocks.h"
#include "targets/hexagon/device/hvx/halves.h"
#include "targets/hexagon/device/matmul/layout.h"

namespace npu::hexagon::formats {

/// The words of a unit, for 32 of its rows.
struct Words {
    const Int32s* first;

    NPU_INLINE Int32s operator[](uint32_t word) const { return first[2 * word]; }

    /// A field of each of a word's bytes.
    [[nodiscard]] NPU_INLINE Uint8s fields(uint32_t word, uint32_t shift, uint32_t bits) const {
        const auto bytes =
            Uint8s(shift == 0 ? (*this)[word] : NPU_HVX(vlsrb)((*this)[word], static_cast<int32_t>(shift)));
        return __builtin_constant_p(shift) != 0 && shift + bits == 8 ? bytes
                                                                     : bytes & static_cast<uint8_t>((1U << bits) - 1);
    }

    /// A field of one byte, as a number.
    [[nodiscard]] NPU_INLINE Int32s field(uint32_t byte, uint32_t shift, uint32_t bits) const {
        return (*this)[byte / 4] >> (byte % 4 * 8 + shift) & ((1 << bits) - 1);
    }

    /// 32 codes in four words, of which the low nibbles come first.
    [[nodiscard]] NPU_INLINE Uint8s nibbles(uint32_t word, uint32_t j) const {
        return fields(word + j % 4, j / 4 % 2 * 4, 4);
    }

    /// A plane of two-bit fields.
    [[nodiscard]] NPU_INLINE Uint8s two_bits(uint32_t word, uint32_t j) const {
        return fields(word + j / 32 * 8 + j % 8, j / 8 % 4 * 2, 2);
    }
};

/// For fields that can't reach the next byte.
NPU_INLINE Uint8s raised(Uint8s bytes, uint32_t shift) {
    return Uint8s(Uint32s(bytes) << shift);
}

/// mantissa * 2^(exponent - kScaleBias), for 64 rows.
struct Scale {
    Int16s mantissa;
    Int16s exponent;
};
inline constexpr int16_t kScaleBias = Halves<Type::F16>::kBias;

NPU_INLINE Scale scale_of(Int16s bits) {
    const Halves<Type::F16> parts(bits);
    // A subnormal scale would lose bits in its product with the input's.
    const auto spare = Int16s(NPU_HVX(vnormamth)(Int32s(parts.size)));
    return {parts.with_sign(parts.size << spare), parts.marked_exponent() - spare};
}

template <Type kOwnType, uint32_t kSumBits, int16_t kCodeOffset, uint32_t kSpanElements = 32>
struct Format {
    static constexpr Unit kUnit = unit_of(kOwnType);
    static constexpr uint32_t kBlock = traits(kOwnType).elements;
    static constexpr uint32_t kBits = kSumBits;
    static constexpr int16_t kOffset = kCodeOffset;
    static constexpr uint32_t kSpan = kSpanElements;
    static constexpr bool kHasBase = false;

    NPU_INLINE static Scale scale(const Int32s* unit, uint32_t /*block*/) {
        return scale_of(Int16s(unit[2 * kUnit.words()]));
    }
};

/// The scale and the base are the halves of one word.
template <Type kOwnType, uint32_t kSumBits, uint32_t kWord, uint32_t kSpanElements = 32>
struct FormatWithBase : Format<kOwnType, kSumBits, 0, kSpanElements> {
    static constexpr bool kHasBase = true;
    static constexpr uint32_t kBaseBits = traits(kOwnType).elements == 32 ? 12 : 21;

    NPU_INLINE static Scale scale(const Int32s* unit, uint32_t /*block*/) {
        return scale_of(join_lower(unit[2 * kWord], unit[2 * kWord + 1]));
    }
    NPU_INLINE static Scale base(const Int32s* unit) {
        return scale_of(join_upper(unit[2 * kWord], unit[2 * kWord + 1]));
    }
    NPU_INLINE static Int32s base_factor(Words /*words*/, uint32_t /*span*/) { return splat_words(1); }
};

/// Those of elements 4j to 4j + 3, each worth 16.
NPU_INLINE Uint8s fifth_bits(Int32s word, uint32_t j) {
    const uint32_t bit = fifth_bit_of(j);
    return Uint8s(bit < 4 ? Uint32s(word) << (4 - bit) : Uint32s(word) >> (bit - 4)) & 16;
}

struct Q40 : Format<Type::Q4_0, 15, 8> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return words.nibbles(0, j); }
};

struct Q41 : FormatWithBase<Type::Q4_1, 16, 0> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return words.nibbles(1, j); }
};

struct Q50 : Format<Type::Q5_0, 16, 16> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return words.nibbles(1, j) | fifth_bits(words[0], j); }
};

struct Q51 : FormatWithBase<Type::Q5_1, 17, 0> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return words.nibbles(2, j) | fifth_bits(words[1], j); }
};

struct Q80 : Format<Type::Q8_0, 19, 128> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return Uint8s(words[j]) ^ 0x80; }
};

inline constexpr NibbleTable kIq4Codes(kernels::kIq4Values, 128);
inline constexpr NibbleTable kFp4Codes(kernels::kFp4Values, 128);

struct Iq4Nl : Format<Type::IQ4_NL, 19, 128> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return look_up(kIq4Codes, words.nibbles(0, j)); }
};

struct Mxfp4 : Format<Type::MXFP4, 16, 128> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return look_up(kFp4Codes, words.nibbles(j / 8 * 4, j)); }

    NPU_INLINE static Scale scale(const Int32s* unit, uint32_t block) {
        const auto exponents = Int16s(Uint16s(unit[2 * kUnit.words()]) >> static_cast<uint16_t>(8 * block) & 0xff);
        return {splat_shorts(1 << 14), exponents + int16_t{kScaleBias - 14 - 128}};
    }
};

struct Iq4Xs : Format<Type::IQ4_XS, 27, 128> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) {
        return look_up(kIq4Codes, words.nibbles(2 + j / 8 * 4, j));
    }
    NPU_INLINE static Int32s factor(Words words, uint32_t span) {
        return words.field(4, 4 * span, 4) + (words.field(2, 2 * span, 2) << 4) - 32;
    }
    NPU_INLINE static Scale scale(const Int32s* unit, uint32_t /*block*/) {
        return scale_of(join_lower(unit[0], unit[1]));
    }
};

struct Q2K : FormatWithBase<Type::Q2_K, 21, 20, 16> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return words.two_bits(4, j); }
    NPU_INLINE static Int32s factor(Words words, uint32_t span) { return words.field(span, 0, 4); }
    NPU_INLINE static Int32s base_factor(Words words, uint32_t span) { return -words.field(span, 4, 4); }
};

struct Q3K : Format<Type::Q3_K, 22, 4, 16> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) {
        return words.two_bits(8, j) | raised(words.fields(j % 8, j / 8, 1), 2);
    }
    NPU_INLINE static Int32s factor(Words words, uint32_t span) {
        return words.field(96 + span % 8, span / 8 * 4, 4) + (words.field(104 + span % 4, span / 4 * 2, 2) << 4) - 32;
    }
};

/// Q4_K and Q5_K.
template <Type kOwnType, uint32_t kSumBits>
struct SixBitFactors : FormatWithBase<kOwnType, kSumBits, 0> {
    NPU_INLINE static Int32s six_bits(Words words, uint32_t span, uint32_t which) {
        const uint32_t byte = 4 + 4 * which + span % 4;
        return span < 4 ? words.field(byte, 0, 6)
                        : words.field(8 + span, 4 * which, 4) + (words.field(byte, 6, 2) << 4);
    }
    NPU_INLINE static Int32s factor(Words words, uint32_t span) { return six_bits(words, span, 0); }
    NPU_INLINE static Int32s base_factor(Words words, uint32_t span) { return -six_bits(words, span, 1); }
    NPU_INLINE static Uint8s low_bits(Words words, uint32_t word, uint32_t j) {
        return words.fields(word + j / 16 * 8 + j % 8, j / 8 % 2 * 4, 4);
    }
};

struct Q4K : SixBitFactors<Type::Q4_K, 25> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) { return low_bits(words, 4, j); }
};

struct Q5K : SixBitFactors<Type::Q5_K, 26> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) {
        return low_bits(words, 12, j) | raised(words.fields(4 + j % 8, j / 8, 1), 4);
    }
};

struct Q6K : Format<Type::Q6_K, 27, 32, 16> {
    NPU_INLINE static Uint8s codes(Words words, uint32_t j) {
        return words.fields(j / 32 * 16 + j % 16, j / 16 % 2 * 4, 4) | raised(words.two_bits(32, j), 4);
    }
    NPU_INLINE static Int32s factor(Words words, uint32_t span) {
        return Int32s(Uint32s(words[48 + span / 4]) << (24 - span % 4 * 8)) >> 24;
    }
};

}  // namespace npu::hexagon::formats
