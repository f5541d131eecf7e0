// What AVX2 and AVX-512 have in common.
#pragma once

#include <immintrin.h>

#include "targets/host/device/isa/tuned.h"

namespace npu::kernels::inline NPU_ISA {

inline constexpr bool kHasShortDot = true;
inline constexpr bool kHasGrid = false;

NPU_INLINE float widen_half(uint16_t half) {
    return _cvtsh_ss(half);
}

NPU_INLINE uint16_t narrow_half(float value) {
    return static_cast<uint16_t>(_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(value), _MM_FROUND_TO_NEAREST_INT)));
}

/// `bits` bits from bit `shift` of each byte.
NPU_INLINE Words byte_fields(Words bytes, uint32_t shift, uint32_t bits) {
    return (bytes >> shift) & (0x01010101U * ((1U << bits) - 1));
}

/// One factor of a float tile, for every lane.
NPU_INLINE Floats tile_factor(float value) {
    return splat(value);
}

/// Four of a run's codes, as ByteDot::add takes them.
NPU_INLINE Words input_step(const int8_t* codes, size_t step) {
    return splat_word(codes + 4 * step);
}

/// Of whole runs. Compared as integers, so that a NaN wins.
NPU_INLINE float greatest_magnitude(const float* values, size_t count) {
    const auto magnitudes = [&](size_t i) {
        return _mm256_and_si256(load<__m256i>(values + i), _mm256_set1_epi32(0x7fffffff));
    };
    __m256i eight = {};
    for (size_t i = 0; i < count; i += 32) {
        eight = _mm256_max_epi32(eight, _mm256_max_epi32(_mm256_max_epi32(magnitudes(i), magnitudes(i + 8)),
                                                         _mm256_max_epi32(magnitudes(i + 16), magnitudes(i + 24))));
    }
    __m128i four = _mm_max_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    four = _mm_max_epi32(four, _mm_shuffle_epi32(four, 0x4e));
    return _mm_cvtss_f32(_mm_castsi128_ps(_mm_max_epi32(four, _mm_shuffle_epi32(four, 0xb1))));
}

/// Rounds a run of 32 values, which is a 256-bit vector of codes on both instruction sets. For each 16 of those, gives
/// the sums of the first two and of the last two bytes of their steps.
NPU_INLINE void round_to_bytes(const float* values, float factor, int8_t* codes, CodeSums (&halves)[2]) {
    const auto rounded = [&](size_t i) { return _mm256_cvtps_epi32(load<__m256>(values + 8 * i) * factor); };
    __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(rounded(0), rounded(1)), _mm256_packs_epi32(rounded(2), rounded(3)));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));  // packing works by halves
    store(codes, bytes);

    __m256i sums = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
    sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, 0x4e));
    sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, 0xb1));
    const int32_t first = _mm_cvtsi128_si32(_mm256_castsi256_si128(sums));
    const int32_t second = _mm_cvtsi128_si32(_mm256_extracti128_si256(sums, 1));
    halves[0] = {static_cast<int16_t>(first), first >> 16};
    halves[1] = {static_cast<int16_t>(second), second >> 16};
}

}  // namespace npu::kernels::inline NPU_ISA
