// Rounds an input to bytes, with a scale for each 32 or 256. A run is a 256-bit vector of bytes on every instruction
// set.
#include "targets/host/device/matmul/methods.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Compared as integers, so that a NaN wins and reaches the result through the scale.
float greatest_magnitude(const float* values, size_t count) {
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

__m256i round_to_bytes(const float* values, float factor) {
    const auto rounded = [&](size_t i) { return _mm256_cvtps_epi32(load<__m256>(values + 8 * i) * factor); };
    const __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(rounded(0), rounded(1)), _mm256_packs_epi32(rounded(2), rounded(3)));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));  // packing works by halves
}

void quantise_run(const float* values, float greatest, const Method& method, InputRun& run) {
    constexpr float kNegligible = 1e-36F;  // 127 over anything less would overflow
    const __m256i codes = round_to_bytes(values, greatest > kNegligible ? 127 / greatest : 0);
    store(run.codes, codes);
    run.scale = greatest * (1.0F / 127);

    // For each 16 codes, the sums of the first two and of the last two bytes of their steps.
    __m256i sums = _mm256_maddubs_epi16(_mm256_set1_epi8(1), codes);
    sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, 0x4e));
    sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, 0xb1));
    const __m128i first = _mm256_castsi256_si128(sums);
    const __m128i second = _mm256_extracti128_si256(sums, 1);
    const auto put = [&](uint32_t group, __m128i pairs) {
        const int32_t both = _mm_cvtsi128_si32(pairs);
        const int32_t even = static_cast<int16_t>(both);
        const int32_t odd = both >> 16;
        run.start[group] = ByteDot<Codes::Narrow>::start(even, odd, static_cast<int32_t>(method.zero));
        run.sum[group] = (method.shares_scale ? 1 : run.scale) * static_cast<float>(even + odd);
    };
    if (method.groups == 1) {
        put(0, _mm_add_epi16(first, second));
    } else {
        put(0, first);
        put(1, second);
    }
}

}  // namespace

void quantise_runs(const float* values, uint32_t count, const Method& method, InputRun* runs) {
    const size_t span = method.shares_scale ? kLargestBlock : 32;
    for (size_t first = 0; first < count; first += span) {
        const float greatest = greatest_magnitude(values + first, span);
        for (size_t i = first; i < first + span; i += 32) {
            quantise_run(values + i, greatest, method, runs[i / 32]);
        }
    }
}

}  // namespace npu::kernels::inline NPU_ISA
