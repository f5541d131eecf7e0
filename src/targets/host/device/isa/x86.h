// What AVX2 and AVX-512 have in common.
#pragma once

#include <immintrin.h>

#include "kernels/math/vector.h"

namespace npu::kernels::inline NPU_ISA {

template <class T>
NPU_INLINE T divide(T dividend, T divisor) {
    return dividend / divisor;
}

NPU_INLINE float square_root(float x) {
    return __builtin_sqrtf(x);
}

NPU_INLINE float widen_half(uint16_t half) {
    return _cvtsh_ss(half);
}

NPU_INLINE uint16_t narrow_half(float value) {
    return static_cast<uint16_t>(_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(value), _MM_FROUND_TO_NEAREST_INT)));
}

NPU_INLINE Floats to_floats(Words integers) {
    return __builtin_convertvector(bits_as<Ints>(integers), Floats);
}

NPU_INLINE Words splat_word(const void* from) {
    return bits_as<Words>(splat(load<float>(from)));
}

/// A tile of a product is this many rows, in two vectors, by as many columns as the registers hold.
inline constexpr uint32_t kStrip = 2 * kLanes;

/// What a quantised format's codes need of the integer dot product.
enum class Codes : uint8_t {
    Narrow,  // unsigned, and within 16 of their zero; or within 32, in groups of 16
    Signed,  // any signed byte
};

}  // namespace npu::kernels::inline NPU_ISA
