// Where the elements of a feature map lie, and how runs of its channels are read and written.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "sim/ethosu/context.h"

namespace npu::sim::ethosu {

struct Shape {
    uint32_t height = 1;
    uint32_t width = 1;
    uint32_t depth = 1;

    bool operator==(const Shape&) const = default;
};

struct ElementType {
    uint32_t bytes = 1;  // 1, 2 or 4
    bool is_signed = false;

    bool operator==(const ElementType&) const = default;
};

enum class Layout : uint8_t { Nhwc, Nhcwb16 };

/// The channels that NHCWB16 keeps together.
inline constexpr uint32_t kBrickDepth = 16;

struct FeatureMap {
    Shape shape;
    ElementType type;
    Layout layout = Layout::Nhwc;
    int32_t zero_point = 0;
    uint32_t region = 0;
    /// Tiles 0 and 2 are the first `width0` columns, cut after `height0` rows; 1 and 3 the rest, cut after `height1`.
    std::array<uint64_t, 4> bases{};
    uint32_t width0 = 1;
    uint32_t height0 = 1;
    uint32_t height1 = 1;
    int64_t stride_y = 0;  // bytes
    int64_t stride_x = 0;  // in NHCWB16, always one brick
    int64_t stride_c = 0;  // from brick to brick, in NHCWB16 only

    /// In the region, modulo 2^40.
    [[nodiscard]] uint64_t offset(uint32_t y, uint32_t x, uint32_t channel) const;

    /// Elements as they are stored, from `channel` on: the zero point is the caller's business.
    void read(const Context& context, uint32_t y, uint32_t x, uint32_t channel, std::span<int32_t> values) const;
    /// Stores the low bits of each value.
    void write(const Context& context, uint32_t y, uint32_t x, uint32_t channel, std::span<const int32_t> values) const;
};

}  // namespace npu::sim::ethosu
