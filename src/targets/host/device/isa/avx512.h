// The platform header for AVX-512 with VNNI, and the operations that the tuned kernels add to it. The BF16 instruction
// runs only on weights that were packed for it, which happens only on a CPU that has it.
//
// With NPU_EMULATED, SIMDe stands in for the instructions, so that tests run these kernels on a CPU with AVX2.
#pragma once

#include "targets/host/device/isa/x86.h"

#ifdef NPU_EMULATED
#include <simde/x86/avx512/broadcast.h>
#include <simde/x86/avx512/dpbf16.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/shuffle.h>
#define NPU_512(name) simde_mm512_##name
#define NPU_512_TYPE(suffix) simde__m512##suffix
#else
#define NPU_512(name) _mm512_##name
#define NPU_512_TYPE(suffix) __m512##suffix
#endif

namespace npu::kernels::inline NPU_ISA {

// Thirty-two registers.
inline constexpr uint32_t kFloatColumns = 12;
inline constexpr uint32_t kIntegerColumns = 6;
inline constexpr uint32_t kShortColumns = 8;
inline constexpr bool kHasPairDot = true;

using Bytes = uint8_t __attribute__((vector_size(NPU_LANES)));

#ifdef NPU_EMULATED  // SIMDe has no 512-bit conversion of halves

NPU_INLINE Floats widen_halves(Shorts halves) {
    Floats values;
    for (uint32_t i = 0; i < kLanes; ++i) {
        values[i] = widen_half(halves[i]);
    }
    return values;
}

NPU_INLINE Shorts narrow_halves(Floats values) {
    Shorts halves;
    for (uint32_t i = 0; i < kLanes; ++i) {
        halves[i] = narrow_half(values[i]);
    }
    return halves;
}

NPU_INLINE Words widen_shorts(const void* from) {
    return __builtin_convertvector(load<Shorts>(from), Words);
}

NPU_INLINE Words gather(const uint32_t* table, Words indices) {
    for (uint32_t i = 0; i < kLanes; ++i) {
        indices[i] = table[indices[i]];
    }
    return indices;
}

template <class Vector>
NPU_INLINE void pin(Vector& /*sum*/) {}

#else

// The forms with a mask, since those without trip GCC 12's warning about uninitialised values.
inline constexpr __mmask16 kAllLanes = 0xffff;

NPU_INLINE Floats widen_halves(Shorts halves) {
    return _mm512_maskz_cvtph_ps(kAllLanes, bits_as<__m256i>(halves));
}

NPU_INLINE Shorts narrow_halves(Floats values) {
    return bits_as<Shorts>(_mm512_maskz_cvtps_ph(kAllLanes, values, _MM_FROUND_TO_NEAREST_INT));
}

NPU_INLINE Words widen_shorts(const void* from) {
    return bits_as<Words>(_mm512_maskz_cvtepu16_epi32(kAllLanes, load<__m256i>(from)));
}

NPU_INLINE Words gather(const uint32_t* table, Words indices) {
    return bits_as<Words>(_mm512_mask_i32gather_epi32(__m512i{}, kAllLanes, bits_as<__m512i>(indices), table, 4));
}

/// Keeps a running sum in one register, where the compiler would copy it at each step.
template <class Vector>
NPU_INLINE void pin(Vector& sum) {
    __asm__("" : "+v"(sum));
}

#endif

NPU_INLINE Words widen_bytes(const void* from) {
    const Shorts shorts = __builtin_convertvector(load<Bytes>(from), Shorts);
    return widen_shorts(&shorts);
}

/// Replaces each byte, which is below 16, with that entry of the table.
NPU_INLINE Words look_up(const void* table, Words bytes) {
    using Integers = NPU_512_TYPE(i);
    const Integers tables = NPU_512(maskz_broadcast_i32x4)(0xffff, load<__m128i>(table));
    return bits_as<Words>(NPU_512(shuffle_epi8)(tables, bits_as<Integers>(bytes)));
}

/// Sums of products of bytes, four to a lane at each step. The codes are unsigned, and the sums start from minus their
/// zero times the input.
template <Codes kCodes>
struct ByteDot {
    /// What a format adds to signed codes.
    static constexpr uint32_t kSignedZero = 128;

    NPU_INLINE static uint32_t start(int32_t even, int32_t odd, int32_t zero) {
        return static_cast<uint32_t>(-zero * (even + odd));
    }

    NPU_INLINE static Words add(Words sums, Words codes, Words input) {
        using Integers = NPU_512_TYPE(i);
        return bits_as<Words>(
            NPU_512(dpbusd_epi32)(bits_as<Integers>(sums), bits_as<Integers>(codes), bits_as<Integers>(input)));
    }

    NPU_INLINE static Floats total(Words sums) { return __builtin_convertvector(bits_as<Ints>(sums), Floats); }
};

/// How signed codes are summed: like all others.
inline constexpr Codes kSignedCodes = Codes::Narrow;

/// Each lane of `a` and `b` holds two signed 16-bit values. The sums wrap.
NPU_INLINE Words add_short_products(Words sums, Words a, Words b) {
    using Integers = NPU_512_TYPE(i);
    return bits_as<Words>(NPU_512(dpwssd_epi32)(bits_as<Integers>(sums), bits_as<Integers>(a), bits_as<Integers>(b)));
}

/// Each lane of `a` and `b` holds two BF16 values.
NPU_INLINE Floats add_pair_products(Floats sums, Floats a, Floats b) {
    using Pairs = NPU_512_TYPE(bh);
    return bits_as<Floats>(NPU_512(dpbf16_ps)(bits_as<NPU_512_TYPE()>(sums), bits_as<Pairs>(a), bits_as<Pairs>(b)));
}

}  // namespace npu::kernels::inline NPU_ISA
