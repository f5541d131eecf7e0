// Scales, clamps and activates. The rules are inferred from the streams that Vela writes for LiteRT's arithmetic.
#include "sim/ethosu/operations/output.h"

#include <algorithm>
#include <cstring>

#include "sim/ethosu/operations/scaling.h"
#include "sim/ethosu/operations/sigmoid.h"

namespace npu::sim::ethosu {
namespace {

/// A table for 8 bits has an entry for each value. One for 16 bits has a line for each 128 values.
constexpr uint32_t kEntries = 256;
constexpr uint32_t kLines = 512;
constexpr uint32_t kLineBits = 7;

struct Line {
    int16_t base;
    int16_t slope;  // the rise over the whole line
};

ElementType clamped_range(const Operation& operation) {
    switch (operation.activation.clip_range) {
    case ClipRange::Uint8: return {.bytes = 1, .is_signed = false};
    case ClipRange::Int8: return {.bytes = 1, .is_signed = true};
    case ClipRange::Int16: return {.bytes = 2, .is_signed = true};
    case ClipRange::OfmPrecision: break;
    }
    return operation.ofm.type;
}

/// Of a type of 8 or 16 bits.
int32_t lowest(ElementType type) {
    return type.is_signed ? -(1 << (8 * type.bytes - 1)) : 0;
}

/// What ACTIVATION_MIN or ACTIVATION_MAX means. Neither applies to 32 bits.
int32_t limit(uint16_t bits, ElementType range) {
    if (range.bytes == 4) {
        return 0;
    }
    const int32_t value = range.is_signed ? int32_t{static_cast<int16_t>(bits)} : int32_t{bits};
    return std::clamp(value, lowest(range), lowest(range) + (1 << (8 * range.bytes)) - 1);
}

template <typename Entry>
Entry entry(const std::byte* table, uint32_t index) {
    Entry value;
    std::memcpy(&value, table + index * sizeof value, sizeof value);
    return value;
}

int32_t interpolate(const std::byte* table, uint32_t index) {
    const auto line = entry<Line>(table, index >> kLineBits);
    const auto along = static_cast<int32_t>(index % (1U << kLineBits));
    return saturate<int16_t>(line.base +
                             shift_right<int64_t>(int64_t{line.slope} * along, kLineBits, Rounding::Natural));
}

}  // namespace

uint32_t table_bytes(const Operation& operation) {
    if (operation.activation.function != Function::Table) {
        return 0;
    }
    return clamped_range(operation).bytes == 1 ? kEntries * operation.ofm.type.bytes : kLines * uint32_t{sizeof(Line)};
}

uint32_t table_offset(const Operation& operation) {
    return kTablesOffset + operation.activation.table * kTableSlotBytes;
}

OutputStage::OutputStage(const Operation& operation, const Context& context)
    : rounding_(operation.ofm_rounding),
      function_(operation.activation.function),
      range_(clamped_range(operation)),
      ofm_type_(operation.ofm.type),
      zero_point_(operation.ofm.zero_point),
      min_(limit(operation.activation.min, range_)),
      max_(limit(operation.activation.max, range_)) {
    constexpr ElementType kInt16{.bytes = 2, .is_signed = true};
    const bool is_int16 = range_ == kInt16 && ofm_type_ == kInt16;
    if (function_ == Function::Table) {
        require(is_int16 || (range_.bytes == 1 && ofm_type_.bytes != 2),
                "look-up tables are modelled only from 8 bits to 8 or 32, and from int16 to int16");
        require(table_offset(operation) + table_bytes(operation) <= kShramBytes,
                "the look-up table runs past the end of SHRAM");
        table_ = context.shram().data() + table_offset(operation);
    } else if (function_ != Function::None) {
        require(is_int16, "the built-in tanh and sigmoid are modelled only for an int16 OFM");
    }
}

void OutputStage::apply(std::span<const int64_t> accumulators, std::span<const ChannelScale> channels,
                        std::span<int32_t> values) const {
    for (size_t i = 0; i < values.size(); ++i) {
        values[i] = rescale(accumulators[i] + channels[i].bias, channels[i].scale, rounding_);
    }
    activate(values);
}

void OutputStage::apply(std::span<const int64_t> accumulators, Scale scale, std::span<int32_t> values) const {
    for (size_t i = 0; i < values.size(); ++i) {
        values[i] = rescale(accumulators[i], scale, rounding_);
    }
    activate(values);
}

void OutputStage::activate(std::span<int32_t> values) const {
    // The built-in functions take more than 16 bits, so the clamp follows them. A table's index is what was clamped.
    if (function_ == Function::Tanh || function_ == Function::Sigmoid) {
        std::ranges::transform(values, values.begin(), function_ == Function::Tanh ? fixed_tanh : fixed_sigmoid);
    }
    if (range_.bytes < 4) {
        clamp(values);
    }
    if (function_ == Function::Table) {
        look_up(values);
    }
}

void OutputStage::clamp(std::span<int32_t> values) const {
    // The zero point comes last, so that nothing overflows. If the limits cross, the upper one wins.
    const int32_t zero_point = zero_point_;
    const int32_t min = min_ - zero_point;
    const int32_t max = max_ - zero_point;
    for (int32_t& value : values) {
        value = std::min(std::max(value, min), max) + zero_point;
    }
}

void OutputStage::look_up(std::span<int32_t> values) const {
    const int32_t first = lowest(range_);
    for (int32_t& value : values) {
        const auto index = static_cast<uint32_t>(value - first);
        if (range_.bytes == 2) {
            value = interpolate(table_, index);
        } else {
            value = ofm_type_.bytes == 1 ? entry<uint8_t>(table_, index) : entry<int32_t>(table_, index);
        }
    }
}

}  // namespace npu::sim::ethosu
