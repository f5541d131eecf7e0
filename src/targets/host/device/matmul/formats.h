// Reads each quantised type from a panel in one form: weight = scale * (code - zero) + base.
//
// A format's functions take a vector of rows of one block, and `run`, which counts the block's runs of 32 elements.
// `codes` gives the four elements of one of the run's eight steps. `group` is 0, or 1 for a run's second 16 elements.
// kernels/formats/ describes the blocks.
#pragma once

#include "kernels/formats/blocks.h"
#include "targets/host/device/matmul/panels.h"

namespace npu::kernels::inline NPU_ISA {

inline constexpr uint32_t kRun = 32;
inline constexpr uint32_t kSteps = kRun / 4;

/// All that the arithmetic depends on. Formats that agree in it share a kernel.
struct Form {
    uint32_t groups;  // in a run, each with a scale
    bool has_zero;
    bool has_base;
    Codes codes;
    bool shares_scale;  // the input has one for each kLargestBlock elements, as in ggml for these types
};

/// One vector of rows, of one block of a panel.
template <Type kType>
struct Fields {
    const uint8_t* block;
    size_t vector;

    [[nodiscard]] NPU_INLINE const uint8_t* short_at(size_t field) const {
        return block + (field * kStrip + vector * kLanes) * short_fields(kType).bytes;
    }
    [[nodiscard]] NPU_INLINE Floats half(size_t field) const { return widen_halves(load<Shorts>(short_at(field))); }
    [[nodiscard]] NPU_INLINE Words word(size_t index) const {
        constexpr size_t kShortBytes = size_t{short_fields(kType).count} * short_fields(kType).bytes;
        return load<Words>(block + kShortBytes * kStrip + (index * 2 + vector) * sizeof(Words));
    }
    /// `bits` bits from bit `shift` of each of a word's bytes.
    [[nodiscard]] NPU_INLINE Words bytes(size_t index, uint32_t shift, uint32_t bits) const {
        return byte_fields(word(index), shift, bits);
    }
    /// `bits` bits from bit `shift` of one byte, counted among the words.
    [[nodiscard]] NPU_INLINE Words field(uint32_t byte, uint32_t shift, uint32_t bits) const {
        return (word(byte / 4) >> (byte % 4 * 8 + shift)) & ((1U << bits) - 1);
    }
    /// From the four words at `first`, which hold a run with its low nibbles first.
    [[nodiscard]] NPU_INLINE Words nibbles(uint32_t first, uint32_t step) const {
        return bytes(first + step % 4, step / 4 * 4, 4);
    }
    /// From a plane of two-bit fields.
    [[nodiscard]] NPU_INLINE Words two_bits(uint32_t first, uint32_t run, uint32_t step) const {
        return bytes(first + run / 4 * 8 + step, run % 4 * 2, 2);
    }
};

/// The defaults: one F16 scale a block, and perhaps an F16 base after it.
template <Type kOfType, uint32_t kZeroCode, bool kHasBase = false, uint32_t kGroups = 1, Codes kCodes = Codes::Narrow>
struct BasicFormat {
    using Block = Fields<kOfType>;
    static constexpr uint32_t kZero = kZeroCode;
    static constexpr Form kForm = {kGroups, kZeroCode != 0, kHasBase, kCodes,
                                   kOfType >= Type::Q2_K&& kOfType <= Type::Q6_K};
    static constexpr uint32_t kRuns = traits(kOfType).elements / kRun;
    static constexpr size_t kBlockBytes = size_t{traits(kOfType).bytes} * kStrip;
    static constexpr bool kStreams = true;

    NPU_INLINE static Floats scale(Block in, uint32_t /*run*/, uint32_t /*group*/) { return in.half(0); }
    NPU_INLINE static Floats base(Block in, uint32_t /*run*/, uint32_t /*group*/) { return in.half(1); }
};

inline constexpr uint32_t kSignedZero = ByteDot<kSignedCodes>::kSignedZero;

template <Type kOfType>
using SignedFormat = BasicFormat<kOfType, kSignedZero, false, 1, kSignedCodes>;

struct CodeTable {
    uint8_t codes[16] = {};

    constexpr CodeTable(const int8_t (&values)[16], uint32_t zero) {
        for (uint32_t i = 0; i < 16; ++i) {
            codes[i] = static_cast<uint8_t>(values[i] + static_cast<int32_t>(zero));
        }
    }
};

inline constexpr CodeTable kIq4Codes(kIq4Values, kSignedZero);

template <Type kType>
struct Format;

template <>
struct Format<Type::Q4_0> : BasicFormat<Type::Q4_0, 8> {
    NPU_INLINE static Words codes(Block in, uint32_t /*run*/, uint32_t step) { return in.nibbles(0, step); }
};

template <>
struct Format<Type::Q4_1> : BasicFormat<Type::Q4_1, 0, true> {
    NPU_INLINE static Words codes(Block in, uint32_t /*run*/, uint32_t step) { return in.nibbles(0, step); }
};

template <>
struct Format<Type::Q5_0> : BasicFormat<Type::Q5_0, 16> {
    NPU_INLINE static Words codes(Block in, uint32_t /*run*/, uint32_t step) {
        return in.nibbles(1, step) | in.bytes(0, step, 1) << 4;
    }
};

// This and Q5_K are given a zero, to make their codes narrow, and their base makes up for it.
template <>
struct Format<Type::Q5_1> : BasicFormat<Type::Q5_1, 16, true> {
    NPU_INLINE static Words codes(Block in, uint32_t /*run*/, uint32_t step) {
        return in.nibbles(1, step) | in.bytes(0, step, 1) << 4;
    }
    NPU_INLINE static Floats base(Block in, uint32_t /*run*/, uint32_t /*group*/) {
        return in.half(1) + 16.0F * in.half(0);
    }
};

template <>
struct Format<Type::Q8_0> : SignedFormat<Type::Q8_0> {
    NPU_INLINE static Words codes(Block in, uint32_t /*run*/, uint32_t step) {
        return in.word(step) ^ (0x01010101U * kZero);
    }
};

template <>
struct Format<Type::IQ4_NL> : SignedFormat<Type::IQ4_NL> {
    NPU_INLINE static Words codes(Block in, uint32_t /*run*/, uint32_t step) {
        return look_up(kIq4Codes.codes, in.nibbles(0, step));
    }
};

template <>
struct Format<Type::IQ4_XS> : SignedFormat<Type::IQ4_XS> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        return look_up(kIq4Codes.codes, in.nibbles(1 + 4 * run, step));
    }
    NPU_INLINE static Floats scale(Block in, uint32_t run, uint32_t /*group*/) {
        const Words top = (widen_shorts(in.short_at(1)) >> (2 * run)) & 3;
        return in.half(0) * to_floats((in.field(0, 4 * run, 4) | top << 4) - 32);
    }
};

template <>
struct Format<Type::MXFP4> : BasicFormat<Type::MXFP4, 12> {
    static constexpr CodeTable kCodes{kFp4Values, kZero};

    NPU_INLINE static Words codes(Block in, uint32_t /*run*/, uint32_t step) {
        return look_up(kCodes.codes, in.nibbles(0, step));
    }
    NPU_INLINE static Floats scale(Block in, uint32_t /*run*/, uint32_t /*group*/) {
        return bits_as<Floats>(fp4_scale_bits(widen_bytes(in.short_at(0))));
    }
};

template <>
struct Format<Type::Q2_K> : BasicFormat<Type::Q2_K, 0, true, 2> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) { return in.two_bits(4, run, step); }
    NPU_INLINE static Floats scale(Block in, uint32_t run, uint32_t group) {
        return in.half(0) * to_floats(in.field(2 * run + group, 0, 4));
    }
    NPU_INLINE static Floats base(Block in, uint32_t run, uint32_t group) {
        return -in.half(1) * to_floats(in.field(2 * run + group, 4, 4));
    }
};

template <>
struct Format<Type::Q3_K> : BasicFormat<Type::Q3_K, 4, false, 2> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        return in.two_bits(8, run, step) | in.bytes(step, run, 1) << 2;
    }
    NPU_INLINE static Floats scale(Block in, uint32_t run, uint32_t group) {
        const uint32_t g = 2 * run + group;
        return in.half(0) *
               to_floats((in.field(96 + g % 8, g / 8 * 4, 4) | in.field(104 + g % 4, g / 4 * 2, 2) << 4) - 32);
    }
};

/// A run's sub-scale (0) or sub-base (1) in Q4_K or Q5_K.
template <class Block>
NPU_INLINE Floats six_bits(Block in, uint32_t run, uint32_t which) {
    const uint32_t byte = 4 * which + run % 4;
    return to_floats(run < 4 ? in.field(byte, 0, 6) : in.field(4 + run, 4 * which, 4) | in.field(byte, 6, 2) << 4);
}

template <>
struct Format<Type::Q4_K> : BasicFormat<Type::Q4_K, 0, true> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        return in.bytes(3 + run / 2 * 8 + step, run % 2 * 4, 4);
    }
    NPU_INLINE static Floats scale(Block in, uint32_t run, uint32_t /*group*/) {
        return in.half(0) * six_bits(in, run, 0);
    }
    NPU_INLINE static Floats base(Block in, uint32_t run, uint32_t /*group*/) {
        return -in.half(1) * six_bits(in, run, 1);
    }
};

template <>
struct Format<Type::Q5_K> : BasicFormat<Type::Q5_K, 16, true> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        return in.bytes(11 + run / 2 * 8 + step, run % 2 * 4, 4) | in.bytes(3 + step, run, 1) << 4;
    }
    NPU_INLINE static Floats scale(Block in, uint32_t run, uint32_t /*group*/) {
        return in.half(0) * six_bits(in, run, 0);
    }
    NPU_INLINE static Floats base(Block in, uint32_t run, uint32_t group) {
        return 16.0F * scale(in, run, group) - in.half(1) * six_bits(in, run, 1);
    }
};

template <>
struct Format<Type::Q6_K> : BasicFormat<Type::Q6_K, 32, false, 2> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        return in.bytes(run / 4 * 16 + run % 2 * 8 + step, run / 2 % 2 * 4, 4) | in.two_bits(32, run, step) << 4;
    }
    NPU_INLINE static Floats scale(Block in, uint32_t run, uint32_t group) {
        const auto top_byte = bits_as<Ints>(in.word(48 + run / 2) << (24 - (run % 2 * 2 + group) * 8));
        return in.half(0) * to_floats(bits_as<Words>(top_byte >> 24));
    }
};

/// A run that has been read once, for many columns: a byte a code, then the scales, then the bases.
template <Form kOfForm>
struct Expanded {
    struct Block {
        const uint8_t* block;
        size_t vector;

        template <class Vector>
        [[nodiscard]] NPU_INLINE Vector get(size_t index) const {
            return load<Vector>(block + (index * 2 + vector) * sizeof(Vector));
        }
    };
    static constexpr Form kForm = kOfForm;
    static constexpr uint32_t kRuns = 1;
    static constexpr size_t kBlockBytes = sizeof(Words) * 2 * (kSteps + kForm.groups * (kForm.has_base ? 2 : 1));
    static constexpr bool kStreams = false;

    NPU_INLINE static Words codes(Block in, uint32_t /*run*/, uint32_t step) { return in.template get<Words>(step); }
    NPU_INLINE static Floats scale(Block in, uint32_t /*run*/, uint32_t group) {
        return in.template get<Floats>(kSteps + group);
    }
    NPU_INLINE static Floats base(Block in, uint32_t /*run*/, uint32_t group) {
        return in.template get<Floats>(kSteps + kForm.groups + group);
    }
};

}  // namespace npu::kernels::inline NPU_ISA
