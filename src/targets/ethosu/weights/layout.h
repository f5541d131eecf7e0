// Lays a matrix out as the weights and scales of a U65's 1x1 convolution with int16 input, traversed depth first.
//
// A row is an output channel. Core c of `cores` has the rows c, c + cores, and so on, and streams of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "targets/ethosu/weights/encoder.h"

namespace npu::ethosu {

/// One stream for each core, whose size is a multiple of kWeightAlignment. That of a core with no rows is empty.
using CoreStreams = std::vector<std::vector<std::byte>>;

/// `matrix` is whole rows of `depth` weights. The streams suit only an operation with the same `ofm_block_depth`, which
/// counts the channels of all cores, and must be a multiple of 8 for each.
[[nodiscard]] CoreStreams encode_matrix(std::span<const int8_t> matrix, uint32_t depth, uint32_t ofm_block_depth,
                                        uint32_t cores);

/// An output is (sum + bias) * multiplier >> shift, rounded.
struct ChannelScale {
    int64_t bias = 0;  // 40 bits
    uint32_t multiplier = 1;
    uint32_t shift = 0;  // 6 bits
};

/// Takes one scale for each row. A bias or a shift that does not fit is an Error.
[[nodiscard]] CoreStreams pack_scales(std::span<const ChannelScale> scales, uint32_t cores);

}  // namespace npu::ethosu
