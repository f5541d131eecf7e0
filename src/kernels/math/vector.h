// The vector types of the kernels. A target's build defines NPU_LANES, and NPU_ISA, which names the namespace that
// keeps its copy of the kernels apart from the others.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "program/inline.h"
#include "program/sizes.h"

namespace npu::kernels::inline NPU_ISA {

inline constexpr uint32_t kLanes = NPU_LANES;

using Floats = float __attribute__((vector_size(4 * NPU_LANES)));
using Ints = int32_t __attribute__((vector_size(4 * NPU_LANES)));
using Words = uint32_t __attribute__((vector_size(4 * NPU_LANES)));
using Shorts = uint16_t __attribute__((vector_size(2 * NPU_LANES)));

inline constexpr float kInfinity = __builtin_inff();

/// Reads a `T` at any alignment.
template <class T>
NPU_INLINE T load(const void* from) {
    T value;
    __builtin_memcpy(&value, from, sizeof(T));
    return value;
}

template <class T>
NPU_INLINE void store(void* to, T value) {
    __builtin_memcpy(to, &value, sizeof(T));
}

template <class To, class From>
NPU_INLINE To bits_as(From value) {
    return __builtin_bit_cast(To, value);
}

/// These three take scalars or vectors. `lesser` and `greater` give `b` when either is NaN.
template <class T>
NPU_INLINE constexpr T lesser(T a, T b) {
    return a < b ? a : b;
}

template <class T>
NPU_INLINE constexpr T greater(T a, T b) {
    return a > b ? a : b;
}

template <class T>
NPU_INLINE T magnitude(T x) {
    return greater(-x, x);
}

NPU_INLINE Floats splat(float value) {
    return value - Floats{};
}

/// Folds the lanes by halves, which compilers turn into shuffles.
template <uint32_t Count, class Combine>
NPU_INLINE float fold(const float (&lanes)[Count], Combine combine) {
    if constexpr (Count == 1) {
        return lanes[0];
    } else {
        float half[Count / 2];
        for (uint32_t i = 0; i < Count / 2; ++i) {
            half[i] = combine(lanes[i], lanes[i + Count / 2]);
        }
        return fold(half, combine);
    }
}

NPU_INLINE float sum_lanes(Floats x) {
    float lanes[kLanes];
    store(lanes, x);
    return fold(lanes, [](float a, float b) { return a + b; });
}

NPU_INLINE float greatest_lane(Floats x) {
    float lanes[kLanes];
    store(lanes, x);
    return fold(lanes, [](float a, float b) { return greater(a, b); });
}

/// A vector's worth of an array, from element `first`.
struct WholeVector {
    uint32_t first;

    NPU_INLINE Floats get(const float* array, float /*fill*/ = 0) const { return load<Floats>(array + first); }
    NPU_INLINE void put(float* array, Floats value) const { store(array + first, value); }
};

/// The end of an array, which fills only `count` lanes.
struct PartialVector {
    uint32_t first;
    uint32_t count;

    NPU_INLINE Floats get(const float* array, float fill = 0) const {
        float lanes[kLanes];
        for (uint32_t i = 0; i < kLanes; ++i) {
            lanes[i] = i < count ? array[first + i] : fill;
        }
        return load<Floats>(lanes);
    }
    NPU_INLINE void put(float* array, Floats value) const {
        float lanes[kLanes];
        store(lanes, value);
        for (uint32_t i = 0; i < kLanes; ++i) {
            if (i < count) {
                array[first + i] = lanes[i];
            }
        }
    }
};

/// Calls `body` with a WholeVector or a PartialVector for each piece of `count` elements.
template <class Body>
NPU_INLINE void for_each_vector(uint32_t count, Body body) {
    uint32_t first = 0;
    for (; first + kLanes <= count; first += kLanes) {
        body(WholeVector{first});
    }
    if (first < count) {
        body(PartialVector{first, count - first});
    }
}

[[gnu::noinline]] inline void fill_floats(float* out, uint32_t count, float value) {
    for_each_vector(count, [&](auto at) { at.put(out, splat(value)); });
}

inline float dot(const float* a, const float* b, uint32_t count) {
    Floats sum = {};
    for_each_vector(count, [&](auto at) { sum += at.get(a) * at.get(b); });
    return sum_lanes(sum);
}

}  // namespace npu::kernels::inline NPU_ISA
