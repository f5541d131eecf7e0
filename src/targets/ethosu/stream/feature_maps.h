// The bytes that a feature map covers. It is inline because a stream may hold an operation in every word.
//
// Nothing here can overflow: a stride has 40 bits, a count at most 19, and an address is the sum of four terms.
#pragma once

#include <algorithm>
#include <cstdint>

#include "targets/ethosu/stream/map_registers.h"
#include "targets/ethosu/stream/state.h"

namespace npu::ethosu {

/// The channels that NHCWB16 keeps together.
inline constexpr int64_t kBrickDepth = 16;

/// Bytes from `first` up to `end`, around some origin.
struct Span {
    int64_t first = 0;
    int64_t end = 0;

    /// With copies of it that lie up to `distance` away, which may be backwards.
    [[nodiscard]] Span swept(int64_t distance) const {
        return {first + std::min<int64_t>(distance, 0), end + std::max<int64_t>(distance, 0)};
    }
    [[nodiscard]] Span joined(Span other) const { return {std::min(first, other.first), std::max(end, other.end)}; }
    [[nodiscard]] Span at(uint64_t base) const {
        return {first + static_cast<int64_t>(base), end + static_cast<int64_t>(base)};
    }
};

/// One row of a tile.
template <const MapRegisters& map>
[[gnu::always_inline]] inline Span row_span(const Registers& registers, int64_t columns, int64_t depth) {
    const uint64_t precision = registers[map.precision];
    const uint32_t size_shift = map.element_size.of(precision);
    const int64_t across = (columns - 1) * registers.stride(map.stride_x);
    if (static_cast<Layout>(field::kLayout.of(precision)) == Layout::Nhwc) {
        return Span{0, depth << size_shift}.swept(across);
    }
    // Bricks count whole. They lie side by side, but STRIDE_X is covered too, since no source says that it is ignored.
    const int64_t brick = kBrickDepth << size_shift;
    const Span bricks = Span{0, brick}.swept(across).joined({0, columns * brick});
    return bricks.swept((depth - 1) / kBrickDepth * registers.stride(map.stride_c));
}

/// The tiles on the left, which are side 0, or those on the right.
template <const MapRegisters& map, uint32_t side>
[[gnu::always_inline]] inline Span side_span(const Registers& registers, const Shape& shape, int64_t columns) {
    const Span row = row_span<map>(registers, columns, shape.depth);
    const int64_t stride = registers.stride(map.stride_y);
    const int64_t upper_rows = std::min(shape.height, registers.count(map.heights[side]));
    const Span upper = row.swept((upper_rows - 1) * stride).at(registers[map.bases[side]]);
    if (upper_rows == shape.height) {
        return upper;
    }
    return upper.joined(row.swept((shape.height - upper_rows - 1) * stride).at(registers[map.bases[side + 2]]));
}

/// Notes every tile that a map of that shape reaches.
template <const MapRegisters& map>
void touch_map(State& state, const Shape& shape) {
    const Registers& registers = state.registers;
    const int64_t left_columns = std::min(shape.width, registers.count(map.width0));
    Span span = side_span<map, 0>(registers, shape, left_columns);
    if (left_columns < shape.width) {
        span = span.joined(side_span<map, 1>(registers, shape, shape.width - left_columns));
    }
    state.touch(map.name, registers[map.region], span.first, span.end, map.is_written);
}

}  // namespace npu::ethosu
