// A tensor as a program sees it: a buffer, an offset and strides. It holds no pointer, so it means the same on every
// device.
#pragma once

#include <stdint.h>

#include "program/type.h"

namespace npu {

inline constexpr uint32_t kDimensions = 4;

/// How a view's bytes are arranged. Any value but `kPlain` names a packing of the target's own.
using Layout = uint16_t;
inline constexpr Layout kPlain = 0;

struct View {
    uint32_t buffer = 0;  // index into the program's bindings
    Type type = Type::F32;
    uint8_t constant = 0;  // 1: probably a weight, which is worth packing
    Layout layout = kPlain;
    uint64_t offset = 0;
    uint32_t shape[kDimensions] = {1, 1, 1, 1};  // in elements, innermost first
    uint64_t stride[kDimensions] = {};           // in bytes; the first goes from block to block

    bool operator==(const View&) const = default;
};
static_assert(sizeof(View) == 64, "32-bit devices read the same bytes");

NPU_INLINE constexpr uint64_t rows_in(const View& view) {
    return uint64_t{view.shape[1]} * view.shape[2] * view.shape[3];
}

NPU_INLINE constexpr uint64_t elements_in(const View& view) {
    return rows_in(view) * view.shape[0];
}

// With these limits, kernels count rows and spans of rows in 32 bits.
inline constexpr uint32_t kMaxExtent = 0x7fffffff;  // of one dimension, and of the number of rows
inline constexpr uint64_t kMaxElements = uint64_t{1} << 35;

}  // namespace npu
