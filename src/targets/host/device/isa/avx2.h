// The platform header for AVX2 with FMA and F16C, and the operations that the tuned kernels add to it.
#pragma once

#include "targets/host/device/isa/x86.h"

namespace npu::kernels::inline NPU_ISA {

// Sixteen registers.
inline constexpr uint32_t kFloatColumns = 6;
inline constexpr uint32_t kIntegerColumns = 4;
inline constexpr uint32_t kShortColumns = 6;
inline constexpr bool kHasPairDot = false;

NPU_INLINE Floats widen_halves(Shorts halves) {
    return _mm256_cvtph_ps(bits_as<__m128i>(halves));
}

NPU_INLINE Shorts narrow_halves(Floats values) {
    return bits_as<Shorts>(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

NPU_INLINE Words widen_shorts(const void* from) {
    return bits_as<Words>(_mm256_cvtepu16_epi32(load<__m128i>(from)));
}

NPU_INLINE Words widen_bytes(const void* from) {
    return bits_as<Words>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<int64_t>(from))));
}

NPU_INLINE Words gather(const uint32_t* table, Words indices) {
    return bits_as<Words>(_mm256_i32gather_epi32(reinterpret_cast<const int*>(table), bits_as<__m256i>(indices), 4));
}

/// Replaces each byte, which is below 16, with that entry of the table.
NPU_INLINE Words look_up(const void* table, Words bytes) {
    return bits_as<Words>(
        _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(table)), bits_as<__m256i>(bytes)));
}

/// Keeps a running sum in one register. The compiler would turn the sum into a tree, and spill its branches.
template <class Vector>
NPU_INLINE void pin(Vector& sum) {
    __asm__("" : "+x"(sum));
}

/// Sums of products of bytes, four to a lane at each step.
///
/// Narrow codes are summed in two 16-bit halves of the lane, which saves a multiplication a step. The halves may wrap
/// on the way: they start from minus the zero times the input, so they end on sums that fit.
template <Codes kCodes>
struct ByteDot {
    /// What a format adds to signed codes.
    static constexpr uint32_t kSignedZero = 0;

    /// `even` and `odd` sum the input's bytes that go to the lower and the upper half of a lane.
    NPU_INLINE static uint32_t start(int32_t even, int32_t odd, int32_t zero) {
        return (static_cast<uint32_t>(-zero * even) & 0xffffU) | static_cast<uint32_t>(-zero * odd) << 16;
    }

    NPU_INLINE static Words add(Words sums, Words codes, Words input) {
        const auto weights = bits_as<__m256i>(codes);
        if constexpr (kCodes == Codes::Narrow) {
            const __m256i pairs = _mm256_maddubs_epi16(weights, bits_as<__m256i>(input));
            return bits_as<Words>(_mm256_add_epi16(bits_as<__m256i>(sums), pairs));
        } else {
            // One factor must be unsigned, so the input takes the weight's sign.
            const __m256i signed_input = _mm256_sign_epi8(bits_as<__m256i>(input), weights);
            const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(weights), signed_input);
            return sums + bits_as<Words>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
        }
    }

    NPU_INLINE static Floats total(Words sums) {
        const auto bits = bits_as<__m256i>(sums);
        return _mm256_cvtepi32_ps(kCodes == Codes::Narrow ? _mm256_madd_epi16(bits, _mm256_set1_epi16(1)) : bits);
    }
};

/// How signed codes are summed.
inline constexpr Codes kSignedCodes = Codes::Signed;

/// Each lane of `a` and `b` holds two signed 16-bit values. The sums wrap.
NPU_INLINE Words add_short_products(Words sums, Words a, Words b) {
    return sums + bits_as<Words>(_mm256_madd_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
}

/// Never called: see kHasPairDot.
Floats add_pair_products(Floats sums, Floats a, Floats b);

}  // namespace npu::kernels::inline NPU_ISA
