// Eight lanes of 32 bits in the compiler's vector types, and the choice of AVX2 for them at run time.
#pragma once

#include <cstdint>
#include <cstring>

// Such a function takes on the instruction set of its caller.
#define NPU_LANES_INLINE [[gnu::always_inline]] inline

namespace npu::sim::tensix {

using Words = uint32_t __attribute__((vector_size(32)));
using Integers = int32_t __attribute__((vector_size(32)));  ///< Also conditions: all ones, or zero.
using Floats = float __attribute__((vector_size(32)));

inline constexpr unsigned kLanes = 8;

// FP32
inline constexpr uint32_t kSign = 0x8000'0000;
inline constexpr uint32_t kExponent = 0x7f80'0000;
inline constexpr uint32_t kMantissa = 0x007f'ffff;
inline constexpr uint32_t kHiddenBit = 0x0080'0000;
inline constexpr uint32_t kQuietNan = 0x7fc0'0000;
inline constexpr int kMantissaBits = 23;
inline constexpr int kBias = 127;

template <class To, class From>
NPU_LANES_INLINE To as(From value) {
    return __builtin_bit_cast(To, value);
}

template <class Vector>
NPU_LANES_INLINE Vector load(const void* from) {
    Vector value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class Vector>
NPU_LANES_INLINE void store(void* to, Vector value) {
    std::memcpy(to, &value, sizeof value);
}

NPU_LANES_INLINE Words splat(uint32_t value) {
    const Words first = {value};
    return __builtin_shufflevector(first, first, 0, 0, 0, 0, 0, 0, 0, 0);
}

template <class Vector>
NPU_LANES_INLINE Vector larger(Vector a, Vector b) {
    return a > b ? a : b;
}

template <class Vector>
NPU_LANES_INLINE Vector smaller(Vector a, Vector b) {
    return a < b ? a : b;
}

NPU_LANES_INLINE Words blend(Integers condition, Words yes, Words no) {
    return condition < 0 ? yes : no;
}

NPU_LANES_INLINE Integers magnitude(Integers value) {
    return value < 0 ? -value : value;
}

/// Negated where the top bit of `sign` is set.
NPU_LANES_INLINE Integers with_sign(Integers value, Words sign) {
    const Integers negative = as<Integers>(sign) >> 31;
    return (value ^ negative) - negative;
}

template <class Vector>
NPU_LANES_INLINE bool any(Vector value) {
    using Quarters = uint64_t __attribute__((vector_size(32)));
    const auto quarters = as<Quarters>(value);
    const auto halves =
        __builtin_shufflevector(quarters, quarters, 0, 1) | __builtin_shufflevector(quarters, quarters, 2, 3);
    return (halves[0] | halves[1]) != 0;
}

NPU_LANES_INLINE Integers exponent_of(Words value) {
    return as<Integers>(value << 1 >> (kMantissaBits + 1));
}

/// With the hidden bit. A subnormal number has none, and counts as zero.
NPU_LANES_INLINE Integers significand_of(Words value) {
    return as<Integers>((value & kMantissa) | kHiddenBit) & ~(exponent_of(value) == 0);
}

NPU_LANES_INLINE Words flushed(Words value) {
    return exponent_of(value) == 0 ? value & kSign : value;
}

NPU_LANES_INLINE Floats to_floats(Integers value) {
    return __builtin_convertvector(value, Floats);
}

/// The position of the top bit of a positive number. Without the bit below it, conversion can't round up to the next.
NPU_LANES_INLINE Integers top_bit(Integers value) {
    return (as<Integers>(to_floats(value & ~(value >> 1))) >> kMantissaBits) - kBias;
}

/// FP16 as the unpackers and packers make it: bits are dropped, and there is no infinity. Gives the sign in bit 31,
/// and the rest from bit 13 up.
NPU_LANES_INLINE Words narrowed(Words value) {
    constexpr int32_t kRebias = (kBias - 15) << kMantissaBits;
    const Integers rest = as<Integers>(value & ~kSign) - kRebias;
    return (value & kSign) | (as<Words>(smaller(larger(rest, Integers{}), Integers{} + 0x0fff'ffff)) & 0x0fff'e000);
}

#ifdef __x86_64__
inline bool host_has_avx2() {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

template <auto Function, class... Arguments>
[[gnu::target("avx2,fma"), gnu::noinline]] auto call_with_avx2(Arguments... arguments) {
    return Function(arguments...);
}
#else
inline bool host_has_avx2() {
    return false;
}

template <auto Function, class... Arguments>
auto call_with_avx2(Arguments... arguments) {
    return Function(arguments...);
}
#endif

template <auto Function, class... Arguments>
[[gnu::noinline]] auto call_portably(Arguments... arguments) {
    return Function(arguments...);
}

/// Calls a function that is `NPU_LANES_INLINE`.
template <auto Function, class... Arguments>
auto call_vectorised(bool avx2, Arguments... arguments) {
    return avx2 ? call_with_avx2<Function>(arguments...) : call_portably<Function>(arguments...);
}

}  // namespace npu::sim::tensix
