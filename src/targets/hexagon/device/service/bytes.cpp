// memcpy and memset. They write no byte outside their range, since another worker may own the rest of a line.
#include <stddef.h>
#include <stdint.h>

#include "targets/hexagon/device/hvx/vector.h"

namespace {

using npu::hexagon::kVectorBytes;
using npu::hexagon::load_vector;
using npu::hexagon::store_vector;
using Vector = npu::hexagon::Int32s;

/// Whether the size and every address, given as their bitwise or, suit a T.
template <class T>
[[gnu::always_inline]] inline bool suits(uintptr_t bits) {
    return bits % sizeof(T) == 0;
}

template <class T>
[[gnu::always_inline]] inline void copy_as(void* to, const void* from, size_t size) {
    using Word [[gnu::may_alias]] = T;
#pragma clang loop unroll(disable)
    for (size_t i = 0; i < size / sizeof(T); ++i) {
        static_cast<Word*>(to)[i] = static_cast<const Word*>(from)[i];
    }
}

template <class T>
[[gnu::always_inline]] inline void fill_as(void* to, uint64_t pattern, size_t size) {
    using Word [[gnu::may_alias]] = T;
#pragma clang loop unroll(disable)
    for (size_t i = 0; i < size / sizeof(T); ++i) {
        static_cast<Word*>(to)[i] = static_cast<T>(pattern);
    }
}

/// Stores `value_at(offset)` all over a range of at least one vector. The two ends overlap the aligned middle.
template <class ValueAt>
[[gnu::always_inline]] inline void store_vectors(void* start, size_t size, ValueAt value_at) {
    auto* const to = static_cast<uint8_t*>(start);
    const size_t head = -reinterpret_cast<uintptr_t>(to) % kVectorBytes;
    store_vector(to, value_at(0));
    for (size_t i = 0; i < (size - head) / kVectorBytes; ++i) {
        reinterpret_cast<Vector*>(to + head)[i] = value_at(head + i * kVectorBytes);
    }
    store_vector(to + size - kVectorBytes, value_at(size - kVectorBytes));
}

}  // namespace

extern "C" {

[[clang::no_builtin]] void* memcpy(void* to, const void* from, size_t size) {
    const uintptr_t bits = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | size;
    if (size >= kVectorBytes) {
        store_vectors(to, size,
                      [&](size_t offset) -> Vector { return load_vector(static_cast<const uint8_t*>(from) + offset); });
    } else if (suits<uint64_t>(bits)) {
        copy_as<uint64_t>(to, from, size);
    } else if (suits<uint32_t>(bits)) {
        copy_as<uint32_t>(to, from, size);
    } else if (suits<uint16_t>(bits)) {
        copy_as<uint16_t>(to, from, size);
    } else {
        copy_as<uint8_t>(to, from, size);
    }
    return to;
}

// NOLINTNEXTLINE(readability-identifier-naming): the compiler chose this name
[[gnu::alias("memcpy")]] void* __hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void* to, const void* from,
                                                                                     size_t size);

[[clang::no_builtin]] void* memset(void* to, int value, size_t size) {
    const uintptr_t bits = reinterpret_cast<uintptr_t>(to) | size;
    const uint64_t pattern = static_cast<uint8_t>(value) * uint64_t{0x0101010101010101};
    if (size >= kVectorBytes) {
        const Vector vector = Vector{} + static_cast<int32_t>(pattern);
        store_vectors(to, size, [&](size_t /*offset*/) { return vector; });
    } else if (suits<uint64_t>(bits)) {
        fill_as<uint64_t>(to, pattern, size);
    } else if (suits<uint32_t>(bits)) {
        fill_as<uint32_t>(to, pattern, size);
    } else {
        fill_as<uint8_t>(to, pattern, size);
    }
    return to;
}
}
