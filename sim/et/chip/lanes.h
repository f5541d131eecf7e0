// The chip's arithmetic on eight lanes, in AVX2. The host runs with subnormals flushed to zero, as the chip does.
// Only functions marked NPU_AVX2 use the wider instructions, so that none of them can reach code that every CPU runs.
#pragma once

#include <immintrin.h>

#include "sim/et/chip/fault.h"
#include "sim/et/chip/state.h"

#define NPU_AVX2 __attribute__((target("avx2,fma,f16c")))
#define NPU_AVX2_INLINE __attribute__((target("avx2,fma,f16c"), always_inline)) inline

namespace npu::sim::et {

using Lanes = __m256i;

NPU_AVX2_INLINE Lanes load_lanes(const void* from) {
    return _mm256_loadu_si256(static_cast<const Lanes*>(from));
}

NPU_AVX2_INLINE void store_lanes(void* to, Lanes value) {
    _mm256_storeu_si256(static_cast<Lanes*>(to), value);
}

NPU_AVX2_INLINE Lanes splat(uint32_t value) {
    return _mm256_set1_epi32(static_cast<int>(value));
}

NPU_AVX2_INLINE __m256 floats(Lanes value) {
    return _mm256_castsi256_ps(value);
}

NPU_AVX2_INLINE Lanes bits(__m256 value) {
    return _mm256_castps_si256(value);
}

NPU_AVX2_INLINE Lanes select(Lanes condition, Lanes yes, Lanes no) {
    return _mm256_blendv_epi8(no, yes, condition);
}

NPU_AVX2_INLINE Lanes is_zero(Lanes value) {
    return _mm256_cmpeq_epi32(value, _mm256_setzero_si256());
}

NPU_AVX2_INLINE Lanes is_nan(Lanes value) {
    return bits(_mm256_cmp_ps(floats(value), floats(value), _CMP_UNORD_Q));
}

/// All ones in the lanes whose bit is set.
NPU_AVX2_INLINE Lanes lanes_of(uint32_t mask) {
    const Lanes each = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    return _mm256_cmpeq_epi32(splat(mask) & each, each);
}

NPU_AVX2_INLINE void store_masked(Vector& to, Lanes value, uint32_t mask) {
    if (mask != 0xff) [[unlikely]] {
        value = select(lanes_of(mask), value, load_lanes(&to));
    }
    store_lanes(&to, value);
}

/// RISC-V has one NaN, where x86 passes a payload on.
NPU_AVX2_INLINE Lanes canonical(__m256 value) {
    const Lanes nans = is_nan(bits(value));
    if (_mm256_movemask_ps(floats(nans)) != 0) [[unlikely]] {
        return select(nans, splat(0x7fc0'0000), bits(value));
    }
    return bits(value);
}

NPU_AVX2_INLINE Lanes flushed(Lanes value) {
    return select(is_zero(value & splat(0x7f80'0000)), value & splat(0x8000'0000), value);
}

/// The smaller or the larger number. A NaN loses, and -0 is below +0.
template <bool larger>
NPU_AVX2_INLINE Lanes extreme(Lanes a, Lanes b) {
    const Lanes left = flushed(select(is_nan(a), b, a));
    const Lanes right = flushed(select(is_nan(b), a, b));
    const __m256 x = floats(left);
    const __m256 y = floats(right);
    const Lanes equal = bits(_mm256_cmp_ps(x, y, _CMP_EQ_OQ));
    if constexpr (larger) {
        return canonical(floats(select(equal, left & right, bits(_mm256_max_ps(x, y)))));
    }
    return canonical(floats(select(equal, left | right, bits(_mm256_min_ps(x, y)))));
}

/// Saturates, and takes a NaN for the largest value.
NPU_AVX2_INLINE Lanes to_signed(__m256 value) {
    const Lanes too_large = bits(_mm256_cmp_ps(value, _mm256_set1_ps(0x1p31F), _CMP_NLT_UQ));
    return _mm256_cvtps_epi32(value) ^ too_large;
}

NPU_AVX2_INLINE Lanes saturate(Lanes value, int32_t low, int32_t high) {
    return _mm256_min_epi32(_mm256_max_epi32(value, splat(low)), splat(high)) & splat(0xff);
}

/// Sixteen halves, with their subnormals made zero.
NPU_AVX2_INLINE Lanes flushed_halves(Lanes halves) {
    const Lanes tiny = _mm256_cmpeq_epi16(halves & splat(0x7c00'7c00), _mm256_setzero_si256());
    return _mm256_andnot_si256(tiny & splat(0x03ff'03ff), halves);
}

/// The mode that an instruction's rounding field selects.
inline Rounding rounding_of(const Hart& hart, Rounding wanted, uint32_t word) {
    const Rounding mode = wanted == Rounding::Dynamic ? hart.rounding : wanted;
    if (mode > Rounding::NearestAway) {
        trap(Cause::IllegalInstruction, word);
    }
    return mode;
}

/// Sets the host's floating-point mode to the chip's, for as long as it lives.
class FloatMode {
public:
    explicit FloatMode(Rounding mode) : saved_(_mm_getcsr()) {
        constexpr uint32_t flush_and_mask_exceptions = 0x9fc0;
        constexpr uint32_t modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO, _MM_ROUND_DOWN, _MM_ROUND_UP};
        if (mode >= Rounding::NearestAway) {
            not_modelled("arithmetic that rounds ties away from zero", static_cast<uint64_t>(mode));
        }
        set(flush_and_mask_exceptions | modes[static_cast<uint32_t>(mode)]);
    }
    ~FloatMode() { set(saved_); }
    FloatMode(const FloatMode&) = delete;
    FloatMode& operator=(const FloatMode&) = delete;

private:
    /// The clobber keeps arithmetic on memory on its own side of the change.
    static void set(uint32_t control) { asm volatile("ldmxcsr %0" : : "m"(control) : "memory"); }

    uint32_t saved_;
};

}  // namespace npu::sim::et
