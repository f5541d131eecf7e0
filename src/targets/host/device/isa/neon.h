// The platform header for arm64, and the operations that the tuned kernels add to it. The three builds differ only in
// how they multiply bytes: by widening, with the dot product, or with i8mm's product of matrices.
#pragma once

#include <arm_neon.h>

#include "targets/host/device/isa/tuned.h"

namespace npu::kernels::inline NPU_ISA {

// Thirty-two registers.
inline constexpr uint32_t kFloatColumns = 8;
inline constexpr uint32_t kIntegerColumns = 4;
inline constexpr uint32_t kShortColumns = 0;
inline constexpr bool kHasPairDot = false;
/// NEON multiplies 16-bit integers no faster than floats.
inline constexpr bool kHasShortDot = false;
inline constexpr bool kHasGrid = true;

NPU_INLINE float widen_half(uint16_t half) {
    return bits_as<__fp16>(half);
}

NPU_INLINE uint16_t narrow_half(float value) {
    return bits_as<uint16_t>(static_cast<__fp16>(value));
}

NPU_INLINE Floats widen_halves(Shorts halves) {
    return vcvt_f32_f16(vreinterpret_f16_u16(halves));
}

NPU_INLINE Shorts narrow_halves(Floats values) {
    return vreinterpret_u16_f16(vcvt_f16_f32(values));
}

NPU_INLINE Words widen_shorts(const void* from) {
    return vmovl_u16(load<uint16x4_t>(from));
}

NPU_INLINE Words widen_bytes(const void* from) {
    return vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(load<uint32_t>(from)))));
}

NPU_INLINE Words gather(const uint32_t* table, Words indices) {
    return Words{table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]};
}

/// Replaces each byte, which is below 16, with that entry of the table.
NPU_INLINE Words look_up(const void* table, Words bytes) {
    return vreinterpretq_u32_u8(vqtbl1q_u8(load<uint8x16_t>(table), vreinterpretq_u8_u32(bytes)));
}

/// `bits` bits from bit `shift` of each byte.
NPU_INLINE Words byte_fields(Words bytes, uint32_t shift, uint32_t bits) {
    const uint8x16_t shifted = vreinterpretq_u8_u32(bytes) >> shift;
    return vreinterpretq_u32_u8(shift + bits == 8 ? shifted : shifted & static_cast<uint8_t>((1U << bits) - 1));
}

/// Keeps a value in one register, where the compiler would reorder what leads to it.
template <class Vector>
NPU_INLINE void pin(Vector& sum) {
    __asm__("" : "+w"(sum));
}

/// One factor of a float tile. It stays in one lane, since a load that fills them all takes a vector pipe too.
NPU_INLINE Floats tile_factor(float value) {
    pin(value);
    return vdupq_n_f32(value);
}

/// One lane of a vector. The number is a constant once loops are unrolled.
struct Lane {
    Words words;
    uint32_t number;
};

/// Four of a run's codes, as ByteDot::add takes them.
NPU_INLINE Lane input_step(const int8_t* codes, size_t step) {
    return {load<Words>(codes + step / 4 * sizeof(Words)), static_cast<uint32_t>(step % 4)};
}

/// Adds to each lane the products of its four signed bytes with those of `input`, none of which is -128.
NPU_INLINE Ints add_byte_products(Ints sums, Words codes, Lane input) {
    const int8x16_t weights = vreinterpretq_s8_u32(codes);
#ifdef __ARM_FEATURE_DOTPROD
    const int8x16_t steps = vreinterpretq_s8_u32(input.words);
    switch (input.number) {
    case 0: return vdotq_laneq_s32(sums, weights, steps, 0);
    case 1: return vdotq_laneq_s32(sums, weights, steps, 1);
    case 2: return vdotq_laneq_s32(sums, weights, steps, 2);
    default: return vdotq_laneq_s32(sums, weights, steps, 3);
    }
#else
    const int8x16_t step = vreinterpretq_s8_u32(vdupq_n_u32(input.words[input.number]));
    const int16x8_t low = vmull_s8(vget_low_s8(weights), vget_low_s8(step));
    return vpadalq_s16(sums, vpaddq_s16(low, vmull_high_s8(weights, step)));
#endif
}

/// Sums of products of bytes, four to a lane at each step. All codes fit a signed byte, and the sums start from minus
/// their zero times the input.
template <Codes kCodes>
struct ByteDot {
    /// What a format adds to signed codes.
    static constexpr uint32_t kSignedZero = 0;

    NPU_INLINE static uint32_t start(int32_t even, int32_t odd, int32_t zero) {
        return static_cast<uint32_t>(-zero * (even + odd));
    }

    NPU_INLINE static Words add(Words sums, Words codes, Lane input) {
        return bits_as<Words>(add_byte_products(bits_as<Ints>(sums), codes, input));
    }

    NPU_INLINE static Floats total(Words sums) { return to_floats(sums); }
};

/// How signed codes are summed: like all others.
inline constexpr Codes kSignedCodes = Codes::Narrow;

/// Never called: see kHasPairDot.
Floats add_pair_products(Floats sums, Floats a, Floats b);

/// Of whole runs. Compared as integers, so that a NaN wins.
NPU_INLINE float greatest_magnitude(const float* values, size_t count) {
    const auto magnitudes = [&](size_t i) { return load<Words>(values + i) & 0x7fffffffU; };
    Words four = {};
    for (size_t i = 0; i < count; i += 16) {
        four = vmaxq_u32(four, vmaxq_u32(vmaxq_u32(magnitudes(i), magnitudes(i + 4)),
                                         vmaxq_u32(magnitudes(i + 8), magnitudes(i + 12))));
    }
    return bits_as<float>(vmaxvq_u32(four));
}

/// Rounds a run of 32 values, and gives the sum of each 16 codes.
NPU_INLINE void round_to_bytes(const float* values, float factor, int8_t* codes, CodeSums (&halves)[2]) {
    const auto rounded = [&](size_t i) { return vcvtnq_s32_f32(load<Floats>(values + i) * factor); };
    const auto eight = [&](size_t i) { return vmovn_high_s32(vmovn_s32(rounded(i)), rounded(i + 4)); };
    for (size_t half = 0; half < 2; ++half) {
        const int8x16_t bytes = vmovn_high_s16(vmovn_s16(eight(16 * half)), eight(16 * half + 8));
        store(codes + 16 * half, bytes);
        halves[half] = {vaddlvq_s8(bytes), 0};
    }
}

}  // namespace npu::kernels::inline NPU_ISA
