// Addresses and converts the elements of feature maps.
#include "sim/ethosu/feature_map.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace npu::sim::ethosu {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as the NPU stores them");

template <typename Element>
void load(const std::byte* __restrict bytes, int32_t* __restrict values, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        Element element;
        std::memcpy(&element, bytes + i * sizeof element, sizeof element);
        values[i] = element;  // NOLINT(bugprone-signed-char-misuse): a number, not a character
    }
}

template <typename Element>
void store(const int32_t* __restrict values, std::byte* __restrict bytes, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        const auto element = static_cast<Element>(values[i]);
        std::memcpy(bytes + i * sizeof element, &element, sizeof element);
    }
}

/// How many of `wanted` channels from `channel` on lie side by side.
size_t adjacent(Layout layout, uint32_t channel, size_t wanted) {
    return layout == Layout::Nhwc ? wanted : std::min<size_t>(wanted, kBrickDepth - channel % kBrickDepth);
}

}  // namespace

uint64_t FeatureMap::offset(uint32_t y, uint32_t x, uint32_t channel) const {
    const bool is_right = x >= width0;
    const uint32_t cut = is_right ? height1 : height0;
    const bool is_lower = y >= cut;
    const int64_t row = is_lower ? y - cut : y;
    const int64_t column = is_right ? x - width0 : x;
    const int64_t within = layout == Layout::Nhwc
                               ? int64_t{channel} * type.bytes
                               : channel / kBrickDepth * stride_c + int64_t{channel % kBrickDepth} * type.bytes;
    const uint64_t base = bases[(is_lower ? 2 : 0) + (is_right ? 1 : 0)];
    return (base + static_cast<uint64_t>(row * stride_y + column * stride_x + within)) & kAddressMask;
}

void FeatureMap::read(const Context& context, uint32_t y, uint32_t x, uint32_t channel,
                      std::span<int32_t> values) const {
    while (!values.empty()) {
        const size_t count = adjacent(layout, channel, values.size());
        const std::byte* bytes = context.map(region, offset(y, x, channel), count * type.bytes, Access::Read);
        if (type.bytes == 1) {
            (type.is_signed ? load<int8_t> : load<uint8_t>)(bytes, values.data(), count);
        } else if (type.bytes == 2) {
            (type.is_signed ? load<int16_t> : load<uint16_t>)(bytes, values.data(), count);
        } else {
            load<int32_t>(bytes, values.data(), count);
        }
        channel += static_cast<uint32_t>(count);
        values = values.subspan(count);
    }
}

void FeatureMap::write(const Context& context, uint32_t y, uint32_t x, uint32_t channel,
                       std::span<const int32_t> values) const {
    while (!values.empty()) {
        const size_t count = adjacent(layout, channel, values.size());
        std::byte* bytes = context.map(region, offset(y, x, channel), count * type.bytes, Access::Write);
        if (type.bytes == 1) {
            store<uint8_t>(values.data(), bytes, count);
        } else if (type.bytes == 2) {
            store<uint16_t>(values.data(), bytes, count);
        } else {
            store<int32_t>(values.data(), bytes, count);
        }
        channel += static_cast<uint32_t>(count);
        values = values.subspan(count);
    }
}

}  // namespace npu::sim::ethosu
