// The order in which a core consumes an operation's weights, and the way back from it to a dense array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sim/ethosu/weights/decoder.h"

namespace npu::sim::ethosu {

enum class Traversal : uint8_t { DepthFirst, PartKernelFirst, Depthwise };

/// All that the order depends on. Every number is at least 1, and dilations and `cores` at most 2.
struct WeightShape {
    Traversal traversal = Traversal::DepthFirst;
    uint32_t ofm_depth = 1;
    uint32_t ifm_depth = 1;      // a depthwise operation ignores it
    uint32_t kernel_height = 1;  // in weights, so before dilation
    uint32_t kernel_width = 1;
    uint32_t dilation_y = 1;
    uint32_t dilation_x = 1;
    uint32_t ofm_block_depth = 8;  // of all cores together, as the register has it
    uint32_t ifm_bits = 8;
    /// Core c has the output channels c, c + cores, and so on.
    uint32_t cores = 1;

    bool operator==(const WeightShape&) const = default;

    /// The dense array is [ofm][y][x][ifm], or [y][x][ofm] if depthwise, as in TensorFlow Lite.
    /// Depths are at most 65536 and so are the kernel's sides, but not all at once: this saturates.
    [[nodiscard]] uint64_t dense_count() const;
    /// The weights in that core's stream, with the padding. It saturates too.
    [[nodiscard]] uint64_t stream_count(uint32_t core) const;
};

/// Decodes one core's stream, and writes that core's channels of `dense`, which has `dense_count()` elements.
/// Throws WeightError unless the stream holds exactly `stream_count(core)` weights, with zeros as the padding.
void read_weights(
    const WeightShape& shape, uint32_t core, std::span<const std::byte> stream, std::span<int16_t> dense,
    const Poll& poll = [] {});

}  // namespace npu::sim::ethosu
