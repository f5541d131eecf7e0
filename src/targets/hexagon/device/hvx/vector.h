// HVX's 128-byte vectors, and those of its integer instructions that no operator reaches. All are in v66.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernels/math/vector.h"

// Clang's headers spell these with every operand's type. Its own names are those of the manual's index.
#define NPU_HVX(name) __builtin_HEXAGON_V6_##name##_128B

namespace npu::hexagon {

using kernels::bits_as;
using kernels::greater;
using kernels::lesser;

inline constexpr uint32_t kVectorBytes = 128;
inline constexpr uint32_t kWordLanes = 32;

// A cast between these keeps the bits.
using Int32s = int32_t __attribute__((vector_size(kVectorBytes)));
using Uint32s = uint32_t __attribute__((vector_size(kVectorBytes)));
using Int16s = int16_t __attribute__((vector_size(kVectorBytes)));
using Uint16s = uint16_t __attribute__((vector_size(kVectorBytes)));
using Uint8s = uint8_t __attribute__((vector_size(kVectorBytes)));
using RegisterPair = int32_t __attribute__((vector_size(2 * kVectorBytes)));

/// 64 lanes of 32 bits.
struct Both {
    Int32s half[2];
};

NPU_INLINE Both halves_of(RegisterPair pair) {
    return {NPU_HVX(lo)(pair), NPU_HVX(hi)(pair)};
}

NPU_INLINE Int32s splat_words(int32_t value) {
    return value + Int32s{};
}

NPU_INLINE Int16s splat_shorts(int16_t value) {
    return value + Int16s{};
}

inline constexpr Int32s kLaneNumbers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

// Memory

/// At any alignment. It may read past the end of a tensor, which kOverreadBytes allows for.
NPU_INLINE Int32s load_vector(const void* from) {
    return kernels::load<Int32s>(from);
}

NPU_INLINE void store_vector(void* to, Int32s value) {
    kernels::store(to, value);
}

/// The same address, of which the compiler knows nothing. It then loads from there again, rather than keep more vectors
/// than there are registers.
template <class T>
NPU_INLINE const T* afresh(const T* address) {
    asm volatile("" : "+r"(address));
    return address;
}

/// One scalar load, from a multiple of 8.
NPU_INLINE uint64_t load_two_words(const uint32_t* from) {
    return kernels::load<uint64_t>(__builtin_assume_aligned(from, 8));
}

/// All bits set in the first 1 to 128 bytes.
NPU_INLINE Int32s first_bytes(uint32_t count) {
    return NPU_HVX(vandqrt)(NPU_HVX(pred_scalar2v2)(static_cast<int32_t>(count)), -1);
}

/// Stores the first 1 to 128 bytes, and touches no other.
NPU_INLINE void store_bytes(void* to, Int32s value, uint32_t count) {
    const auto skipped = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(to) % kVectorBytes);
    uint8_t* const start = static_cast<uint8_t*>(to) - skipped;
    const Int32s moved = NPU_HVX(vlalignb)(value, value, static_cast<int32_t>(skipped));
    const auto before = NPU_HVX(pred_scalar2)(static_cast<int32_t>(skipped));
    const auto until = NPU_HVX(pred_scalar2v2)(static_cast<int32_t>(skipped + count));
    if (skipped + count > kVectorBytes) {
        NPU_HVX(vS32b_nqpred_ai)(before, start, moved);
        NPU_HVX(vS32b_qpred_ai)(until, start + kVectorBytes, moved);
    } else {
        NPU_HVX(vS32b_qpred_ai)(NPU_HVX(pred_and_n)(until, before), start, moved);
    }
}

/// From a multiple of 128. It takes one of a packet's slots, where `load_vector` takes two.
NPU_INLINE Int32s load_aligned(const float* from) {
    return *reinterpret_cast<const Int32s*>(from);
}

template <class... T>
NPU_INLINE bool start_vectors(const T*... pointers) {
    return (reinterpret_cast<uintptr_t>(pointers) | ...) % kVectorBytes == 0;
}

/// Stores `compute(first)` at each vector's worth of `count` floats.
template <class Compute>
NPU_INLINE void store_each(float* out, uint32_t count, Compute compute) {
    uint32_t first = 0;
    // Four at once, since one alone is a chain that leaves most of each packet empty.
    for (uint32_t rounds = count / (4 * kWordLanes); rounds > 0; --rounds, first += 4 * kWordLanes) {
        const Int32s values[] = {compute(first), compute(first + kWordLanes), compute(first + 2 * kWordLanes),
                                 compute(first + 3 * kWordLanes)};
#pragma unroll
        for (uint32_t i = 0; i < 4; ++i) {
            store_vector(out + first + i * kWordLanes, values[i]);
        }
    }
#pragma nounroll
    for (; first < count; first += kWordLanes) {
        store_bytes(out + first, compute(first), lesser(count - first, kWordLanes) * sizeof(float));
    }
}

/// Asks the L2 cache for up to 8 MB, and does not wait.
NPU_INLINE void prefetch(const void* from, uint32_t bytes) {
    // The descriptor's fields are a stride, a width and a height, of 16 bits each.
    const uint64_t box = uint64_t{kVectorBytes} << 32 | kVectorBytes << 16 | lesser(bytes / kVectorBytes, 0xffffU);
    __builtin_HEXAGON_Y5_l2fetch(const_cast<void*>(from), static_cast<int64_t>(box));
}

// Arithmetic

/// Only the low six bits of each count matter. They are signed, and a negative count shifts the other way.
NPU_INLINE Int32s shift_right(Int32s value, Int32s counts) {
    return NPU_HVX(vasrwv)(value, counts);
}

NPU_INLINE Int32s shift_left(Int32s value, Int32s counts) {
    return NPU_HVX(vaslwv)(value, counts);
}

/// How far each lane could be shifted left without overflow.
NPU_INLINE Int32s spare_bits(Int32s value) {
    return NPU_HVX(vnormamtw)(value);
}

/// a * b / 2^31, rounded.
NPU_INLINE Int32s multiply_fractions(Int32s a, Int32s b) {
    return NPU_HVX(vmpyowh_rnd_sacc)(NPU_HVX(vmpyewuh)(a, b), a, b);
}

/// a * b / 2^15, rounded, where b is the upper half of each word.
NPU_INLINE Int32s multiply_by_upper(Int32s a, Int32s b) {
    return NPU_HVX(vmpyowh_rnd)(a, b);
}

/// Adds to each word the products of its four unsigned bytes with the four signed ones of `factors`.
NPU_INLINE Int32s dot_bytes(Int32s sums, Uint8s bytes, uint32_t factors) {
    return NPU_HVX(vrmpybus_acc)(sums, Int32s(bytes), static_cast<int32_t>(factors));
}

/// The same for two signed halves.
NPU_INLINE Int32s dot_shorts(Int32s sums, Int16s shorts, uint32_t factors) {
    return NPU_HVX(vdmpyhsat_acc)(sums, Int32s(shorts), static_cast<int32_t>(factors));
}

NPU_INLINE Int32s dot_shorts(Int16s shorts, uint32_t factors) {
    return NPU_HVX(vdmpyhsat)(Int32s(shorts), static_cast<int32_t>(factors));
}

/// A table for `look_up`, which reads the even bytes.
struct alignas(kVectorBytes) NibbleTable {
    constexpr NibbleTable(const int8_t (&values)[16], int32_t bias) {
        for (size_t i = 0; i < 16; ++i) {
            bytes[2 * i] = static_cast<uint8_t>(values[i] + bias);
        }
    }

    uint8_t bytes[kVectorBytes] = {};
};

NPU_INLINE Uint8s look_up(const NibbleTable& table, Uint8s nibbles) {
    return Uint8s(NPU_HVX(vlutvvbi)(Int32s(nibbles), *reinterpret_cast<const Int32s*>(table.bytes), 0));
}

}  // namespace npu::hexagon
