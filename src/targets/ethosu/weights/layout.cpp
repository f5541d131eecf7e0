// Lays a matrix out for a U65. The order and the scale's record are from Vela's weight_compressor.py.
#include "targets/ethosu/weights/layout.h"

#include <algorithm>

#include "program/sizes.h"
#include "runtime/error.h"

namespace npu::ethosu {
namespace {

/// A core takes weights in tiles of this many rows by this many columns.
constexpr size_t kTileSide = 8;
/// With int16 input, it goes through a block's rows for this many columns at a time.
constexpr size_t kBlockColumns = 16;

constexpr uint32_t kBiasBytes = 5;
constexpr int64_t kBiasLimit = int64_t{1} << (kBiasBytes * 8 - 1);
constexpr uint32_t kLargestShift = 63;

void check_cores(uint32_t cores) {
    if (cores != 1 && cores != 2) {
        throw Error("an Ethos-U65 has 1 or 2 cores, not {}", cores);
    }
}

/// One core's rows, in its order, padded with zeros to whole tiles.
std::vector<int16_t> order_rows(std::span<const int8_t> matrix, size_t depth, size_t block_rows, size_t core,
                                size_t cores) {
    const size_t rows = (matrix.size() / depth + cores - 1 - core) / cores;
    const size_t padded_depth = round_up(depth, kBlockColumns);
    std::vector<int16_t> ordered(round_up(rows, kTileSide) * padded_depth);
    for (size_t row = 0; row < rows; ++row) {
        const size_t block = row / block_rows * block_rows;
        const size_t rows_here = std::min(block_rows, round_up(rows - block, kTileSide));
        const size_t tile_row = (row - block) / kTileSide * kTileSide;
        int16_t* const start = &ordered[block * padded_depth + tile_row * kBlockColumns + row % kTileSide * kTileSide];
        const int8_t* const source = &matrix[(row * cores + core) * depth];
        for (size_t column = 0; column < depth; column += kTileSide) {
            const size_t within = column % kBlockColumns;
            std::copy_n(source + column, std::min(kTileSide, depth - column),
                        start + (column - within) * rows_here + within * kTileSide);
        }
    }
    return ordered;
}

void append_little_endian(std::vector<std::byte>& bytes, uint64_t value, uint32_t size) {
    for (uint32_t i = 0; i < size; ++i) {
        bytes.push_back(static_cast<std::byte>(value >> (8 * i)));
    }
}

}  // namespace

CoreStreams encode_matrix(std::span<const int8_t> matrix, uint32_t depth, uint32_t ofm_block_depth, uint32_t cores) {
    check_cores(cores);
    if (depth == 0 || matrix.size() % depth != 0) {
        throw Error("{} weights are not whole rows of {}", matrix.size(), depth);
    }
    if (ofm_block_depth == 0 || ofm_block_depth % (kTileSide * cores) != 0) {
        throw Error("an output block's depth must be a multiple of {}, not {}", kTileSide * cores, ofm_block_depth);
    }
    CoreStreams streams;
    for (uint32_t core = 0; core < cores; ++core) {
        streams.push_back(encode_weights(order_rows(matrix, depth, ofm_block_depth / cores, core, cores)));
    }
    return streams;
}

CoreStreams pack_scales(std::span<const ChannelScale> scales, uint32_t cores) {
    check_cores(cores);
    CoreStreams streams(cores);
    for (size_t row = 0; row < scales.size(); ++row) {
        const ChannelScale& scale = scales[row];
        if (scale.bias < -kBiasLimit || scale.bias >= kBiasLimit || scale.shift > kLargestShift) {
            throw Error("row {} has a bias of {} and a shift of {}, which must fit in 40 and 6 bits", row, scale.bias,
                        scale.shift);
        }
        std::vector<std::byte>& stream = streams[row % cores];
        append_little_endian(stream, static_cast<uint64_t>(scale.bias), kBiasBytes);
        append_little_endian(stream, scale.multiplier, sizeof scale.multiplier);
        append_little_endian(stream, scale.shift, 1);
    }
    for (std::vector<std::byte>& stream : streams) {
        stream.resize(round_up<size_t>(stream.size(), kWeightAlignment));
    }
    return streams;
}

}  // namespace npu::ethosu
