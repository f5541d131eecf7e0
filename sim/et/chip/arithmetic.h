// What each floating-point or packed instruction computes. The scalar ones use lane 0 of the same operations.
#pragma once

#include <bit>
#include <cmath>

#include "sim/et/chip/lanes.h"

namespace npu::sim::et {

enum class Arithmetic : uint8_t {
    // These round to a whole number.
    Round,
    ToSigned,
    ToUnsigned,
    // These round to their format.
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    MultiplySubtract,
    NegatedMultiplySubtract,
    NegatedMultiplyAdd,
    FromSigned,
    FromUnsigned,
    ToHalf,
    // These have no rounding mode.
    FromHalf,
    Minimum,
    Maximum,
    CopySign,
    CopyOppositeSign,
    MultiplySigns,
    LessOrEqual,
    Less,
    Equal,
    Classify,
    Fraction,
    Log2,
    Exp2,
    Reciprocal,
    First,
    Second,
    Choose,
    AddIntegers,
    SubtractIntegers,
    MultiplyIntegers,
    MultiplyHigh,
    MultiplyHighUnsigned,
    And,
    Or,
    Xor,
    Not,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    MinimumSigned,
    MaximumSigned,
    MinimumUnsigned,
    MaximumUnsigned,
    LessOrEqualSigned,
    LessSigned,
    LessUnsigned,
    EqualIntegers,
    NotZero,
    SaturateSigned,
    SaturateUnsigned,
    PackBytes,
    PackHalves,
    Swizzle,
};

inline uint32_t classify(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7fff'ffff;
    if (magnitude > 0x7f80'0000) {
        return 1U << (8 + field(word, 22, 1));
    }
    uint32_t rank = 0;  // Zero, subnormal, normal, infinite.
    for (const uint32_t least : {1U, 0x0080'0000U, 0x7f80'0000U}) {
        rank += magnitude >= least ? 1 : 0;
    }
    return word == magnitude ? 16U << rank : 8U >> rank;
}

/// The operations that go lane by lane.
NPU_AVX2 inline Lanes compute_each(Arithmetic operation, Lanes value) {
    Vector vector;
    store_lanes(&vector, operation == Arithmetic::Classify ? value : flushed(value));
    for (uint32_t& lane : vector.lanes) {
        const auto x = std::bit_cast<float>(lane);
        float whole = 0;
        switch (operation) {
        case Arithmetic::Classify: lane = classify(x); break;
        case Arithmetic::Fraction: lane = std::bit_cast<uint32_t>(std::modf(x, &whole)); break;
        case Arithmetic::Log2: lane = std::bit_cast<uint32_t>(std::log2(x)); break;
        default: lane = std::bit_cast<uint32_t>(std::exp2(x)); break;
        }
    }
    return canonical(floats(load_lanes(&vector)));
}

NPU_AVX2_INLINE Lanes to_unsigned(__m256 value) {
    const __m256 half_range = _mm256_set1_ps(0x1p31F);
    const Lanes upper = bits(_mm256_cmp_ps(value, half_range, _CMP_NLT_UQ));
    const Lanes lower = _mm256_cvtps_epi32(_mm256_max_ps(value, _mm256_setzero_ps()));
    return select(upper, to_signed(value - half_range) | splat(0x8000'0000), lower);
}

NPU_AVX2_INLINE Lanes from_unsigned(Lanes value) {
    const __m256 high = _mm256_cvtepi32_ps(_mm256_srli_epi32(value, 16));
    return bits(_mm256_fmadd_ps(high, _mm256_set1_ps(65536), _mm256_cvtepi32_ps(value & splat(0xffff))));
}

/// A result is flushed if it is below the normal range at full precision, which twice the value shows.
NPU_AVX2_INLINE Lanes to_half(__m256 value) {
    const Lanes half = _mm256_cvtepu16_epi32(_mm256_cvtps_ph(value, _MM_FROUND_CUR_DIRECTION));
    const Lanes twice = _mm256_cvtepu16_epi32(_mm256_cvtps_ph(value + value, _MM_FROUND_CUR_DIRECTION));
    const Lanes normal = select(is_zero(twice & splat(0x7800)), half & splat(0x8000), half);
    return select(is_nan(bits(value)), splat(0x7e00), normal);
}

/// The low halves of the lanes, side by side, twice.
NPU_AVX2_INLINE Lanes pack_halves(Lanes value) {
    const Lanes low = value & splat(0xffff);
    return _mm256_permute4x64_epi64(_mm256_packus_epi32(low, low), 0x88);
}

NPU_AVX2_INLINE Lanes pack_bytes(Lanes value) {
    const Lanes fours = _mm256_shuffle_epi8(value, splat(0x0c08'0400));
    return _mm256_permutevar8x32_epi32(fours, _mm256_setr_epi32(0, 4, 0, 4, 0, 4, 0, 4));
}

template <bool is_signed>
NPU_AVX2_INLINE Lanes multiply_high(Lanes a, Lanes b) {
    const Lanes odd_a = _mm256_srli_epi64(a, 32);
    const Lanes odd_b = _mm256_srli_epi64(b, 32);
    const Lanes even = is_signed ? _mm256_mul_epi32(a, b) : _mm256_mul_epu32(a, b);
    const Lanes odd = is_signed ? _mm256_mul_epi32(odd_a, odd_b) : _mm256_mul_epu32(odd_a, odd_b);
    return _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa);
}

/// Rounds as the host is set to.
NPU_AVX2_INLINE Lanes compute_rounded(Arithmetic operation, Lanes a, Lanes b, Lanes c) {
    using enum Arithmetic;
    const __m256 x = floats(a);
    const __m256 y = floats(b);
    const __m256 z = floats(c);
    switch (operation) {
    case Round: return canonical(_mm256_round_ps(x, _MM_FROUND_CUR_DIRECTION));
    case ToSigned: return to_signed(x);
    case ToUnsigned: return to_unsigned(x);
    case Add: return canonical(x + y);
    case Subtract: return canonical(x - y);
    case Multiply: return canonical(x * y);
    case MultiplyAdd: return canonical(_mm256_fmadd_ps(x, y, z));
    case MultiplySubtract: return canonical(_mm256_fmsub_ps(x, y, z));
    case NegatedMultiplySubtract: return canonical(_mm256_fnmadd_ps(x, y, z));
    case NegatedMultiplyAdd: return canonical(_mm256_fnmsub_ps(x, y, z));
    case FromSigned: return bits(_mm256_cvtepi32_ps(a));
    case FromUnsigned: return from_unsigned(a);
    default: return to_half(x);
    }
}

NPU_AVX2_INLINE Lanes compute_exact(Arithmetic operation, Lanes a, Lanes b, Lanes c) {
    using enum Arithmetic;
    const Lanes sign = splat(0x8000'0000);
    switch (operation) {
    case FromHalf: return canonical(_mm256_cvtph_ps(_mm256_castsi256_si128(flushed_halves(pack_halves(a)))));
    case Minimum: return extreme<false>(a, b);
    case Maximum: return extreme<true>(a, b);
    case CopySign: return (a & ~sign) | (b & sign);
    case CopyOppositeSign: return (a & ~sign) | (~b & sign);
    case MultiplySigns: return a ^ (b & sign);
    case LessOrEqual: return bits(_mm256_cmp_ps(floats(a), floats(b), _CMP_LE_OQ));
    case Less: return bits(_mm256_cmp_ps(floats(a), floats(b), _CMP_LT_OQ));
    case Equal: return bits(_mm256_cmp_ps(floats(a), floats(b), _CMP_EQ_OQ));
    case Reciprocal: return canonical(_mm256_set1_ps(1) / floats(a));
    case First: return a;
    case Second: return b;
    case Choose: return select(is_zero(a), c, b);
    case AddIntegers: return _mm256_add_epi32(a, b);
    case SubtractIntegers: return _mm256_sub_epi32(a, b);
    case MultiplyIntegers: return _mm256_mullo_epi32(a, b);
    case MultiplyHigh: return multiply_high<true>(a, b);
    case MultiplyHighUnsigned: return multiply_high<false>(a, b);
    case And: return a & b;
    case Or: return a | b;
    case Xor: return a ^ b;
    case Not: return ~a;
    case ShiftLeft: return _mm256_sllv_epi32(a, b);
    case ShiftRight: return _mm256_srlv_epi32(a, b);
    case ShiftRightSigned: return _mm256_srav_epi32(a, b);
    case MinimumSigned: return _mm256_min_epi32(a, b);
    case MaximumSigned: return _mm256_max_epi32(a, b);
    case MinimumUnsigned: return _mm256_min_epu32(a, b);
    case MaximumUnsigned: return _mm256_max_epu32(a, b);
    case LessOrEqualSigned: return ~_mm256_cmpgt_epi32(a, b);
    case LessSigned: return _mm256_cmpgt_epi32(b, a);
    case LessUnsigned: return _mm256_cmpgt_epi32(b ^ sign, a ^ sign);
    case EqualIntegers: return _mm256_cmpeq_epi32(a, b);
    case NotZero: return ~is_zero(a);
    case SaturateSigned: return saturate(a, INT8_MIN, INT8_MAX);
    case SaturateUnsigned: return saturate(a, 0, UINT8_MAX);
    case PackBytes: return pack_bytes(a);
    case PackHalves: return pack_halves(a);
    case Swizzle:
        return bits(_mm256_permutevar_ps(floats(a), _mm256_srlv_epi32(b, _mm256_setr_epi32(0, 2, 4, 6, 0, 2, 4, 6))));
    default: return compute_each(operation, a);
    }
}

NPU_AVX2_INLINE __m256 round_to_whole(__m256 value, Rounding mode) {
    const __m256 truncated = _mm256_round_ps(value, _MM_FROUND_TO_ZERO);
    switch (mode) {
    case Rounding::TowardZero: return truncated;
    case Rounding::Down: return _mm256_round_ps(value, _MM_FROUND_TO_NEG_INF);
    case Rounding::Up: return _mm256_round_ps(value, _MM_FROUND_TO_POS_INF);
    default: break;
    }
    const Lanes sign = splat(0x8000'0000);
    const Lanes away = bits(_mm256_cmp_ps(floats(bits(value - truncated) & ~sign), _mm256_set1_ps(0.5F), _CMP_GE_OQ));
    return truncated + floats((away & bits(_mm256_set1_ps(1))) | (bits(value) & sign));
}

/// For any mode but the host's usual one, which is to the nearest even value.
[[gnu::noinline]] NPU_AVX2 inline Lanes compute_in_mode(Arithmetic operation, Rounding mode, Lanes a, Lanes b,
                                                        Lanes c) {
    if (operation <= Arithmetic::ToUnsigned) {
        return compute_rounded(operation, bits(round_to_whole(floats(a), mode)), b, c);
    }
    const FloatMode scope(mode);
    asm volatile("" : "+x"(a), "+x"(b), "+x"(c));
    Lanes result = compute_rounded(operation, a, b, c);
    asm volatile("" : "+x"(result));
    return result;
}

}  // namespace npu::sim::et
