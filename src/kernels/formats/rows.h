// Reads and writes part of a row of any type and stride as floats, which is how one kernel serves every type.
// `first` and `count` are in elements, and are whole blocks.
#pragma once

#include "kernels/math/platform.h"
#include "kernels/tensor.h"

namespace npu::kernels::inline NPU_ISA {

/// Kernels work through long rows in chunks of this many elements.
inline constexpr uint32_t kChunk = 1024;

void decode(Row row, uint32_t first, uint32_t count, float* out);
void encode(const float* values, Row row, uint32_t first, uint32_t count);

/// A target whose platform header defines NPU_CONVERTS_ROWS supplies these two, which get the first chance at each
/// dense row. They return whether they took it.
bool decode_on_target(Type type, const uint8_t* from, uint32_t count, float* out);
bool encode_on_target(Type type, const float* values, uint32_t count, uint8_t* to);

/// The floats: where they lie if the row is dense F32, else in `buffer`.
NPU_INLINE const float* read_floats(Row row, uint32_t first, uint32_t count, float* buffer) {
    if (row.is_dense_f32()) {
        return reinterpret_cast<const float*>(row.data) + first;
    }
    decode(row, first, count, buffer);
    return buffer;
}

/// As `read_floats`, from a row of `length` elements that repeats without end.
const float* read_repeating(Row row, uint32_t length, uint32_t first, uint32_t count, float* buffer);

/// Where to compute floats that `write_floats` will then take.
NPU_INLINE float* place_for(Row row, uint32_t first, float* buffer) {
    return row.is_dense_f32() ? reinterpret_cast<float*>(row.data) + first : buffer;
}

NPU_INLINE void write_floats(const float* values, Row row, uint32_t first, uint32_t count) {
    if (static_cast<const void*>(values) != row.at(first)) {
        encode(values, row, first, count);
    }
}

/// Copies elements: their very bytes if the types are equal, else through `buffer`, which holds kChunk floats.
void copy_elements(Row from, uint32_t from_first, Row to, uint32_t to_first, uint32_t count, float* buffer);

/// Calls `body(first, count)` for each chunk of `length` elements.
template <class Body>
NPU_INLINE void for_each_chunk(uint32_t length, Body body) {
    for (uint32_t first = 0; first < length; first += kChunk) {
        body(first, lesser(kChunk, length - first));
    }
}

/// BF16 is the top half of a float. This rounds to the nearest, ties to even, and keeps a NaN a NaN.
template <class Bits>
NPU_INLINE Bits round_to_bf16(Bits bits) {
    return (bits & 0x7fffffffU) > 0x7f800000U ? (bits >> 16) | 0x40U : (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
}

}  // namespace npu::kernels::inline NPU_ISA
