// Floats to the quantised types of 32 elements, which a KV cache may have. decode.cpp describes the blocks.
#include "kernels/formats/blocks.h"
#include "kernels/math/functions.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

constexpr uint32_t kElements = 32;
using Codes = uint8_t[kElements];

float inverse_or_zero(float scale) {
    return scale != 0 ? divide(1.0F, scale) : 0;
}

/// A product that is rounded before anything is added to it, as ggml's are. A fused one would settle ties differently.
NPU_INLINE float product(float a, float b) {
    const volatile float rounded = a * b;
    return rounded;
}

/// The first value of the greatest magnitude, with its sign. They are compared as integers, so that a NaN wins.
float extreme_of(const float* values) {
    float extreme = 0;
    for (uint32_t i = 0; i < kElements; ++i) {
        extreme = bits_as<uint32_t>(values[i]) << 1 > bits_as<uint32_t>(extreme) << 1 ? values[i] : extreme;
    }
    return extreme;
}

/// Truncates to a code from 0 to `top`. A NaN gives 0.
NPU_INLINE uint8_t to_code(float level, float top) {
    return static_cast<uint8_t>(static_cast<int32_t>(lesser(greater(level, 0.0F), top)));
}

template <uint32_t Bits>
void put_codes(const Codes& codes, uint8_t* to) {
    if constexpr (Bits == 5) {
        uint32_t fifth = 0;
        for (uint32_t i = 0; i < kElements; ++i) {
            fifth |= (uint32_t{codes[i]} >> 4) << i;
        }
        store(to, fifth);
        to += sizeof(fifth);
    }
    for (uint32_t i = 0; i < kElements / 2; ++i) {
        to[i] = static_cast<uint8_t>((codes[i] & 15) | (codes[i + kElements / 2] << 4));
    }
}

/// Q4_0 and Q5_0: the extreme value gets code 0, the furthest from the middle.
template <uint32_t Bits>
void symmetric(const float* values, uint8_t* block) {
    constexpr float kMiddle = 1U << (Bits - 1);
    constexpr float kStep = -1 / kMiddle;
    const float scale = extreme_of(values) * kStep;
    const float inverse = inverse_or_zero(scale);
    Codes codes;
    for (uint32_t i = 0; i < kElements; ++i) {
        codes[i] = to_code(product(values[i], inverse) + (kMiddle + 0.5F), 2 * kMiddle - 1);
    }
    store(block, narrow_half(scale));
    put_codes<Bits>(codes, block + 2);
}

/// Q4_1 and Q5_1: the codes span the range of the values.
template <uint32_t Bits>
void ranged(const float* values, uint8_t* block) {
    constexpr float kTop = (1U << Bits) - 1;
    float low = values[0];
    float high = values[0];
    for (uint32_t i = 1; i < kElements; ++i) {
        low = lesser(values[i], low);
        high = greater(values[i], high);
    }
    const float scale = divide(high - low, kTop);
    const float inverse = inverse_or_zero(scale);
    Codes codes;
    for (uint32_t i = 0; i < kElements; ++i) {
        codes[i] = to_code(product(values[i] - low, inverse) + 0.5F, kTop);
    }
    store(block, narrow_half(scale));
    store(block + 2, narrow_half(low));
    put_codes<Bits>(codes, block + 4);
}

void q8_0(const float* values, uint8_t* block) {
    const float greatest = magnitude(extreme_of(values));
    const float inverse = greatest != 0 ? divide(127.0F, greatest) : 0;
    store(block, narrow_half(divide(greatest, 127.0F)));
    for (uint32_t i = 0; i < kElements; ++i) {
        block[2 + i] = static_cast<uint8_t>(bits_as<uint32_t>(product(values[i], inverse) + kRounder));
    }
}

/// Picks the codes for a scale that fits the extreme value, then refits the scale to them by least squares, with each
/// value weighted by its square.
void iq4_nl(const float* values, uint8_t* block) {
    const float extreme = extreme_of(values);
    Codes codes = {};
    float correlation = 0;
    float energy = 0;
    if (magnitude(extreme) >= 1e-15F) {
        const float inverse = divide(1.0F, divide(extreme, static_cast<float>(kIq4Values[0])));
        for (uint32_t i = 0; i < kElements; ++i) {
            const float doubled = 2 * (values[i] * inverse);
            while (codes[i] < 15 && doubled >= static_cast<float>(kIq4Values[codes[i]] + kIq4Values[codes[i] + 1])) {
                ++codes[i];
            }
            const float level = kIq4Values[codes[i]];
            const float weighted = values[i] * values[i] * level;
            correlation += weighted * values[i];
            energy += weighted * level;
        }
    }
    store(block, narrow_half(energy > 0 ? divide(correlation, energy) : 0));
    put_codes<4>(codes, block + 2);
}

/// The scale is the power of two that puts the extreme value between 4 and 8.
void mxfp4(const float* values, uint8_t* block) {
    const uint32_t exponent = greater((bits_as<uint32_t>(extreme_of(values)) >> 23) & 0xffU, 2U) - 2;
    const auto scale = bits_as<float>(fp4_scale_bits(exponent));
    Codes codes = {};
    for (uint32_t i = 0; i < kElements; ++i) {
        const auto error = [&](uint8_t code) {
            return magnitude(static_cast<float>(kFp4Values[code]) * scale - values[i]);
        };
        for (uint8_t code = 1; code < 16; ++code) {
            codes[i] = error(code) < error(codes[i]) ? code : codes[i];
        }
    }
    block[0] = static_cast<uint8_t>(exponent);
    put_codes<4>(codes, block + 1);
}

}  // namespace

void encode_blocks(Type type, const float* values, uint32_t blocks, uint8_t* to, size_t step) {
    for (uint32_t i = 0; i < blocks; ++i, values += kElements, to += step) {
        switch (type) {
        case Type::Q4_0: symmetric<4>(values, to); break;
        case Type::Q5_0: symmetric<5>(values, to); break;
        case Type::Q4_1: ranged<4>(values, to); break;
        case Type::Q5_1: ranged<5>(values, to); break;
        case Type::Q8_0: q8_0(values, to); break;
        case Type::IQ4_NL: iq4_nl(values, to); break;
        case Type::MXFP4: mxfp4(values, to); break;
        default: break;  // the validator lets no other type get here
        }
    }
}

}  // namespace npu::kernels::inline NPU_ISA
