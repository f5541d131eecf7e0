// Rows of any of ggml's types in this process's memory, read as floats.
#pragma once

#include <algorithm>
#include <span>

#include "program/view.h"
#include "runtime/target.h"

namespace npu::ethosu {

struct Rows {
    uint8_t* data;
    Type type;
    uint32_t length;  // in elements
    uint32_t count;
    uint64_t step;   // bytes from block to block
    uint64_t pitch;  // and from row to row

    /// One matrix of a view whose buffer starts at `base`.
    static Rows of(uint8_t* base, const View& view, uint32_t i2, uint32_t i3) {
        return {base + view.offset + i2 * view.stride[2] + i3 * view.stride[3],
                view.type,
                view.shape[0],
                view.shape[1],
                view.stride[0],
                view.stride[1]};
    }

    /// Up to `most` rows, from the `first`.
    [[nodiscard]] Rows part(uint32_t first, uint32_t most) const {
        return {data + first * pitch, type, length, std::min(most, count - first), step, pitch};
    }

    /// Up to `most` elements of each row, from the `first`, which starts a block.
    [[nodiscard]] Rows columns(uint32_t first, uint32_t most) const {
        return {data + blocks_in(type, first) * step, type, std::min(most, length - first), count, step, pitch};
    }

    /// Of rows that are dense.
    [[nodiscard]] ConstBytes bytes() const {
        return std::as_bytes(std::span(data, uint64_t{count} * blocks_in(type, length) * traits(type).bytes));
    }

    void read(uint32_t row, std::span<float> values) const;
    void write(uint32_t row, std::span<const float> values) const;
};

}  // namespace npu::ethosu
