// What all the instruction sets with tuned kernels have in common.
#pragma once

#include "kernels/math/vector.h"

namespace npu::kernels::inline NPU_ISA {

template <class T>
NPU_INLINE T divide(T dividend, T divisor) {
    return dividend / divisor;
}

NPU_INLINE float square_root(float x) {
    return __builtin_sqrtf(x);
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

/// Of some input codes, in the two parts that ByteDot::start takes.
struct CodeSums {
    int32_t even, odd;
};

}  // namespace npu::kernels::inline NPU_ISA
