// Takes their blocks apart. Each comment lists a block's fields in order, with their sizes in bytes.
#include "kernels/formats/host_types.h"

#include "kernels/formats/block_readers.h"
#include "kernels/formats/lattices.h"
#include "kernels/math/functions.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace block_readers;

struct BlockFields {
    const uint8_t* words;

    [[nodiscard]] NPU_INLINE uint32_t field(uint32_t byte, uint32_t shift, uint32_t bits) const {
        return (load<uint32_t>(words + byte - byte % 4) >> (byte % 4 * 8 + shift)) & ((1U << bits) - 1);
    }
};

template <Type kType>
void lattice(Block block, float* out) {
    using Of = Lattice<kType>;
    const BlockFields in = {kType == Type::IQ1_M ? block : block + 2};
    float scale = half_at(block);
    if constexpr (kType == Type::IQ1_M) {
        scale = widen_half(static_cast<uint16_t>(Of::scale_bits(in)));
    }
    for (uint32_t first = 0; first < kLargestBlock; first += Of::kWidth) {
        const uint32_t run = first / 32;
        const uint32_t point = Of::points()[Of::index(in, run, first % 32 / Of::kWidth)];
        const uint32_t signs = Of::signs(in, run, first % 32 / 8) >> (first % 8);
        const auto sub_scale = static_cast<float>(2 * Of::sub_scale(in, run, first % 32 * Of::kGroups / 32) + 1);
        emit<Of::kWidth>(out + first, scale * sub_scale * Of::kFactor, 0, [&](uint32_t i) {
            return Of::kLevels[field(point, i % 4 * 8 + i / 4 * 4, 3) + 8 * field(signs, i, 1)];
        });
    }
}

// Bytes that are fractions in base 3: of five digits 32, of five 16, of four 4. Then the scale 2.
void tq1_0(Block block, float* out) {
    for (uint32_t four = 0; four < kLargestBlock / 4; ++four, out += 4) {
        const Digits place = digits_of(four);
        emit<4>(out, half_at(block + 52), 0, [&](uint32_t i) {
            return (3 * static_cast<uint8_t>(block[4 * place.word + i] * place.power) >> 8) - 1;
        });
    }
}

// two-bit plane 64, scale 2
void tq2_0(Block block, float* out) {
    for (uint32_t g = 0; g < 16; ++g, out += 16) {
        emit<16>(out, half_at(block + 64), 0, [&](uint32_t i) { return two_bits(block, g, i) - 1; });
    }
}

// scale 2, a bit for each element in order 16
void q1_0(Block block, float* out) {
    emit<128>(out, half_at(block), 0, [&](uint32_t i) { return 2 * field(block[2 + i / 8], i % 8, 1) - 1; });
}

// scale 2, two bits for each element in order 16
void q2_0(Block block, float* out) {
    emit<64>(out, half_at(block), 0, [&](uint32_t i) { return field(block[2 + i / 4], i % 4 * 2, 2) - 1; });
}

// a scale for each 16 elements 4, their nibbles with the low ones first 32
void nvfp4(Block block, float* out) {
    for (uint32_t g = 0; g < 4; ++g, out += 16) {
        emit<16>(out, nvfp4_scale<float>(uint32_t{block[g]}), 0,
                 [&](uint32_t i) { return kFp4Values[field(block[4 + 8 * g + i % 8], i / 8 * 4, 4)]; });
    }
}

NPU_INLINE float widen_f8(uint32_t byte) {
    const uint32_t bits = (byte & 0x7f) == 0x7f ? 0x7fc00000 : bits_as<uint32_t>(e4m3_magnitude<float>(byte & 0x7f));
    return bits_as<float>(bits | (byte & 0x80) << 24);
}

NPU_INLINE uint32_t narrow_f8(float value) {
    const uint32_t bits = bits_as<uint32_t>(value) & 0x7fffffff;
    const uint32_t sign = (bits_as<uint32_t>(value) >> 24) & 0x80;
    if (bits > 0x7f800000) {
        return 0x7f;
    }
    if (bits_as<float>(bits) < 0x1p-6F) {
        return sign | (bits_as<uint32_t>(bits_as<float>(bits) * 512 + kRounder) & 15);
    }
    return sign | lesser(((bits + 0x7ffff + ((bits >> 20) & 1)) >> 20) - (120U << 3), 0x7eU);
}

}  // namespace

void decode_host_type(Type type, const uint8_t* from, size_t step, uint32_t blocks, float* out) {
    switch (type) {
    case Type::IQ1_S: each_block<Type::IQ1_S, float*, lattice<Type::IQ1_S>>(from, step, blocks, out); break;
    case Type::IQ1_M: each_block<Type::IQ1_M, float*, lattice<Type::IQ1_M>>(from, step, blocks, out); break;
    case Type::IQ2_XXS: each_block<Type::IQ2_XXS, float*, lattice<Type::IQ2_XXS>>(from, step, blocks, out); break;
    case Type::IQ2_XS: each_block<Type::IQ2_XS, float*, lattice<Type::IQ2_XS>>(from, step, blocks, out); break;
    case Type::IQ2_S: each_block<Type::IQ2_S, float*, lattice<Type::IQ2_S>>(from, step, blocks, out); break;
    case Type::IQ3_XXS: each_block<Type::IQ3_XXS, float*, lattice<Type::IQ3_XXS>>(from, step, blocks, out); break;
    case Type::IQ3_S: each_block<Type::IQ3_S, float*, lattice<Type::IQ3_S>>(from, step, blocks, out); break;
    case Type::TQ1_0: each_block<Type::TQ1_0, float*, tq1_0>(from, step, blocks, out); break;
    case Type::TQ2_0: each_block<Type::TQ2_0, float*, tq2_0>(from, step, blocks, out); break;
    case Type::Q1_0: each_block<Type::Q1_0, float*, q1_0>(from, step, blocks, out); break;
    case Type::Q2_0: each_block<Type::Q2_0, float*, q2_0>(from, step, blocks, out); break;
    case Type::NVFP4: each_block<Type::NVFP4, float*, nvfp4>(from, step, blocks, out); break;
    default:
        for (size_t i = 0; i < blocks; ++i) {
            out[i] = widen_f8(from[i * step]);
        }
        break;
    }
}

void encode_f8(const float* values, uint32_t count, uint8_t* to, size_t step) {
    for (size_t i = 0; i < count; ++i) {
        to[i * step] = static_cast<uint8_t>(narrow_f8(values[i]));
    }
}

}  // namespace npu::kernels::inline NPU_ISA
