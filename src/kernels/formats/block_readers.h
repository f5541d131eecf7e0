// Takes quantised blocks apart. Each comment lists a block's fields in order, with their sizes in bytes.
//
// An `Output` is a pointer to floats. Or it is a target's own type that moves like one, and whose
// `take(count, scale, base, code)` gets the parts of each run of elements, to pack them another way.
#pragma once

#include "kernels/formats/blocks.h"

namespace npu::kernels::inline NPU_ISA::block_readers {

using Block = const uint8_t* __restrict;

NPU_INLINE float half_at(Block at) {
    return widen_half(load<uint16_t>(at));
}

NPU_INLINE int32_t field(uint32_t word, uint32_t shift, uint32_t bits) {
    return static_cast<int32_t>((word >> shift) & ((1U << bits) - 1));
}

/// The next `Count` elements are scale * code(i) + base.
template <uint32_t Count, class Code>
NPU_INLINE void emit(float* __restrict out, float scale, float base, Code code) {
    for (uint32_t i = 0; i < Count; ++i) {
        out[i] = scale * static_cast<float>(code(i)) + base;
    }
}

template <uint32_t Count, class Output, class Code>
NPU_INLINE void emit(Output out, float scale, float base, Code code) {
    out.take(Count, scale, base, code);
}

/// 32 codes in 16 bytes: the low nibbles come first. `value(element, nibble)` completes a code.
template <class Output, class Value>
NPU_INLINE void emit_nibbles(Output out, Block nibbles, float scale, float base, Value value) {
    emit<16>(out, scale, base, [&](uint32_t i) { return value(i, field(nibbles[i], 0, 4)); });
    emit<16>(out + 16, scale, base, [&](uint32_t i) { return value(i + 16, field(nibbles[i], 4, 4)); });
}

// scale 2, nibbles 16
template <class Output>
void q4_0(Block block, Output out) {
    emit_nibbles(out, block + 2, half_at(block), 0, [](uint32_t, int32_t code) { return code - 8; });
}

// scale 2, base 2, nibbles 16
template <class Output>
void q4_1(Block block, Output out) {
    emit_nibbles(out, block + 4, half_at(block), half_at(block + 2), [](uint32_t, int32_t code) { return code; });
}

// scale 2, fifth bits 4, nibbles 16
template <class Output>
void q5_0(Block block, Output out) {
    const auto fifth = load<uint32_t>(block + 2);
    emit_nibbles(out, block + 6, half_at(block), 0,
                 [&](uint32_t i, int32_t code) { return code + 16 * field(fifth, i, 1) - 16; });
}

// scale 2, base 2, fifth bits 4, nibbles 16
template <class Output>
void q5_1(Block block, Output out) {
    const auto fifth = load<uint32_t>(block + 4);
    emit_nibbles(out, block + 8, half_at(block), half_at(block + 2),
                 [&](uint32_t i, int32_t code) { return code + 16 * field(fifth, i, 1); });
}

// scale 2, codes 32
template <class Output>
void q8_0(Block block, Output out) {
    emit<32>(out, half_at(block), 0, [&](uint32_t i) { return static_cast<int8_t>(block[2 + i]); });
}

// scale 2, nibbles 16
template <class Output>
void iq4_nl(Block block, Output out) {
    emit_nibbles(out, block + 2, half_at(block), 0, [](uint32_t, int32_t code) { return kIq4Values[code]; });
}

// exponent 1, nibbles 16
template <class Output>
void mxfp4(Block block, Output out) {
    emit_nibbles(out, block + 1, bits_as<float>(fp4_scale_bits(uint32_t{block[0]})), 0,
                 [](uint32_t, int32_t code) { return kFp4Values[code]; });
}

// scale 2, top bits of the sub-scales 2, their low nibbles 4, nibbles 128
template <class Output>
void iq4_xs(Block block, Output out) {
    for (size_t group = 0; group < 8; ++group) {
        const auto g = static_cast<uint32_t>(group);
        const int32_t factor =
            field(load<uint32_t>(block + 4), 4 * g, 4) + 16 * field(load<uint16_t>(block + 2), 2 * g, 2) - 32;
        emit_nibbles(out + 32 * group, block + 8 + 16 * group, half_at(block) * static_cast<float>(factor), 0,
                     [](uint32_t, int32_t code) { return kIq4Values[code]; });
    }
}

/// A plane of two-bit fields: each 32 bytes hold 128 elements, 32 to a bit position. `group` counts 16 elements.
NPU_INLINE int32_t two_bits(Block plane, uint32_t group, uint32_t i) {
    return field(plane[group / 8 * 32 + group % 2 * 16 + i], group / 2 % 4 * 2, 2);
}

// sub-scales and sub-bases as nibbles 16, two-bit plane 64, scale 2, base 2
template <class Output>
void q2_k(Block block, Output out) {
    for (uint32_t g = 0; g < 16; ++g, out += 16) {
        emit<16>(out, half_at(block + 80) * static_cast<float>(field(block[g], 0, 4)),
                 -half_at(block + 82) * static_cast<float>(field(block[g], 4, 4)),
                 [&](uint32_t i) { return two_bits(block + 16, g, i); });
    }
}

// third bits 32, two-bit plane 64, low nibbles of the sub-scales 8, their top bits 4, scale 2
template <class Output>
void q3_k(Block block, Output out) {
    for (uint32_t g = 0; g < 16; ++g, out += 16) {
        const int32_t factor = field(block[96 + g % 8], g / 8 * 4, 4) + 16 * field(block[104 + g % 4], g / 4 * 2, 2);
        emit<16>(out, half_at(block + 108) * static_cast<float>(factor - 32), 0, [&](uint32_t i) {
            return two_bits(block + 32, g, i) + 4 * field(block[g % 2 * 16 + i], g / 2, 1) - 4;
        });
    }
}

/// Q4_K and Q5_K: scale 2, base 2, then eight sub-scales and sub-bases of six bits in 12 bytes.
template <class Output, class Code>
NPU_INLINE void emit_six_bit_groups(Block block, Output out, Code code) {
    for (uint32_t g = 0; g < 8; ++g, out += 32) {
        const auto six_bits = [&](uint32_t which) {
            const uint32_t byte = block[4 + 4 * which + g % 4];
            const int32_t value =
                g < 4 ? field(byte, 0, 6) : field(block[8 + g], 4 * which, 4) + 16 * field(byte, 6, 2);
            return static_cast<float>(value);
        };
        emit<32>(out, half_at(block) * six_bits(0), -half_at(block + 2) * six_bits(1),
                 [&](uint32_t i) { return code(g, i); });
    }
}

// scales 16, nibbles 128
template <class Output>
void q4_k(Block block, Output out) {
    emit_six_bit_groups(block, out,
                        [&](uint32_t g, uint32_t i) { return field(block[16 + g / 2 * 32 + i], g % 2 * 4, 4); });
}

// scales 16, fifth bits 32, nibbles 128
template <class Output>
void q5_k(Block block, Output out) {
    emit_six_bit_groups(block, out, [&](uint32_t g, uint32_t i) {
        return field(block[48 + g / 2 * 32 + i], g % 2 * 4, 4) + 16 * field(block[16 + i], g, 1);
    });
}

// nibbles 128, two-bit plane 64, sub-scales 16, scale 2
template <class Output>
void q6_k(Block block, Output out) {
    for (uint32_t g = 0; g < 16; ++g, out += 16) {
        emit<16>(out, half_at(block + 208) * static_cast<float>(static_cast<int8_t>(block[192 + g])), 0,
                 [&](uint32_t i) {
                     const int32_t low = field(block[g / 8 * 64 + g % 4 * 16 + i], g / 4 % 2 * 4, 4);
                     return low + 16 * two_bits(block + 128, g, i) - 32;
                 });
    }
}

template <Type kType, class Output, void (*Decode)(Block, Output)>
[[gnu::noinline]] void each_block(const uint8_t* from, size_t step, uint32_t blocks, Output out) {
    for (size_t i = 0; i < blocks; ++i) {
        Decode(from + i * step, out + i * traits(kType).elements);
    }
}

template <class Output>
void read(Type type, const uint8_t* from, size_t step, uint32_t blocks, Output out) {
    switch (type) {
    case Type::Q4_0: each_block<Type::Q4_0, Output, q4_0>(from, step, blocks, out); break;
    case Type::Q4_1: each_block<Type::Q4_1, Output, q4_1>(from, step, blocks, out); break;
    case Type::Q5_0: each_block<Type::Q5_0, Output, q5_0>(from, step, blocks, out); break;
    case Type::Q5_1: each_block<Type::Q5_1, Output, q5_1>(from, step, blocks, out); break;
    case Type::Q8_0: each_block<Type::Q8_0, Output, q8_0>(from, step, blocks, out); break;
    case Type::Q2_K: each_block<Type::Q2_K, Output, q2_k>(from, step, blocks, out); break;
    case Type::Q3_K: each_block<Type::Q3_K, Output, q3_k>(from, step, blocks, out); break;
    case Type::Q4_K: each_block<Type::Q4_K, Output, q4_k>(from, step, blocks, out); break;
    case Type::Q5_K: each_block<Type::Q5_K, Output, q5_k>(from, step, blocks, out); break;
    case Type::Q6_K: each_block<Type::Q6_K, Output, q6_k>(from, step, blocks, out); break;
    case Type::IQ4_NL: each_block<Type::IQ4_NL, Output, iq4_nl>(from, step, blocks, out); break;
    case Type::IQ4_XS: each_block<Type::IQ4_XS, Output, iq4_xs>(from, step, blocks, out); break;
    case Type::MXFP4: each_block<Type::MXFP4, Output, mxfp4>(from, step, blocks, out); break;
    default: break;  // the validator lets no other type get here
    }
}

}  // namespace npu::kernels::inline NPU_ISA::block_readers
