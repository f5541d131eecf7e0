// A view with its address resolved, and a command with all of its views so.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernels/math/vector.h"
#include "program/command.h"
#include "program/view.h"

namespace npu::kernels::inline NPU_ISA {

/// Coordinates along dimensions 1 to 3.
struct RowIndex {
    uint32_t i1, i2, i3;
};

struct Row {
    uint8_t* data;
    size_t step;  // bytes from block to block
    Type type;

    [[nodiscard]] NPU_INLINE uint8_t* at(uint32_t element) const { return data + blocks_in(type, element) * step; }
    [[nodiscard]] NPU_INLINE bool is_dense() const { return step == traits(type).bytes; }
    [[nodiscard]] NPU_INLINE bool is_dense_f32() const { return type == Type::F32 && step == sizeof(float); }
};

struct Tensor {
    uint8_t* data;  // null for an absent operand
    Type type;
    Layout layout;
    uint32_t shape[kDimensions];
    size_t stride[kDimensions];

    [[nodiscard]] NPU_INLINE bool present() const { return data != nullptr; }
    [[nodiscard]] NPU_INLINE uint32_t rows() const { return shape[1] * shape[2] * shape[3]; }

    [[nodiscard]] NPU_INLINE Row row(RowIndex at) const {
        return {data + at.i1 * stride[1] + at.i2 * stride[2] + at.i3 * stride[3], stride[0], type};
    }

    /// A row that is dense F32.
    [[nodiscard]] NPU_INLINE float* floats(RowIndex at) const { return reinterpret_cast<float*>(row(at).data); }

    /// The row that stands at `at` when this tensor is repeated to a larger shape.
    [[nodiscard]] NPU_INLINE Row repeated_row(RowIndex at) const {
        const auto wrap = [](uint32_t index, uint32_t extent) {
            if (index < extent) {
                return index;
            }
            return extent == 1 ? 0 : index % extent;
        };
        return row({wrap(at.i1, shape[1]), wrap(at.i2, shape[2]), wrap(at.i3, shape[3])});
    }

    [[nodiscard]] NPU_INLINE RowIndex row_index(uint32_t number) const {
        const uint32_t matrix = number / shape[1];
        return {number % shape[1], matrix % shape[2], matrix / shape[2]};
    }

    NPU_INLINE void advance(RowIndex& at) const {
        if (++at.i1 == shape[1]) {
            at.i1 = 0;
            if (++at.i2 == shape[2]) {
                at.i2 = 0;
                ++at.i3;
            }
        }
    }

    /// An element of an I32 or I64 tensor.
    [[nodiscard]] NPU_INLINE int64_t integer(uint32_t i0, uint32_t i1 = 0, uint32_t i2 = 0) const {
        const uint8_t* at = data + i0 * stride[0] + i1 * stride[1] + i2 * stride[2];
        return type == Type::I64 ? load<int64_t>(at) : load<int32_t>(at);
    }

    /// An element of an F32 tensor.
    [[nodiscard]] NPU_INLINE float real(uint32_t i0, uint32_t i1 = 0, uint32_t i2 = 0) const {
        return load<float>(data + i0 * stride[0] + i1 * stride[1] + i2 * stride[2]);
    }
};

struct Invocation {
    const Command* command;
    Tensor destination;
    Tensor source[kMaxSources];

    [[nodiscard]] NPU_INLINE const Parameters& parameters() const { return command->parameters; }
};

}  // namespace npu::kernels::inline NPU_ISA
