// The output stage, which turns accumulators into the OFM's elements: bias, scale, zero point, clamp and function.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sim/ethosu/context.h"
#include "sim/ethosu/operation.h"

namespace npu::sim::ethosu {

/// An entry of the scale stream.
struct ChannelScale {
    int64_t bias = 0;  // 40 bits
    Scale scale;
};

/// How much SHRAM the operation's look-up table takes, from `table_offset` on: 0 if it has none.
[[nodiscard]] uint32_t table_bytes(const Operation& operation);
[[nodiscard]] uint32_t table_offset(const Operation& operation);

class OutputStage {
public:
    /// Throws a `Fault` if the activation is not modelled.
    OutputStage(const Operation& operation, const Context& context);

    /// The spans are equally long. An accumulator has at most 62 bits.
    void apply(std::span<const int64_t> accumulators, std::span<const ChannelScale> channels,
               std::span<int32_t> values) const;
    void apply(std::span<const int64_t> accumulators, Scale scale, std::span<int32_t> values) const;

    /// The steps after scaling, in place.
    void activate(std::span<int32_t> values) const;

private:
    void clamp(std::span<int32_t> values) const;
    void look_up(std::span<int32_t> values) const;

    Rounding rounding_;
    Function function_;
    ElementType range_;  // of what is clamped, and so of a table's index
    ElementType ofm_type_;
    int32_t zero_point_;
    int32_t min_;
    int32_t max_;
    const std::byte* table_ = nullptr;
};

}  // namespace npu::sim::ethosu
