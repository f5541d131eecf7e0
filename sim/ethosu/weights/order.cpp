// The order of weights, as Vela's weight_compressor.py and mlw_codec lay them out.
//
// A stream is a row of tiles, each of 8 output channels by 8 input channels (by one, if depthwise) at one position of
// the kernel. From the outside in, tiles go by block of output channels, block of input channels, and sub-kernel.
// Within those, depth-first goes by output group, position and input group, and part-kernel-first takes the input group
// first.
#include "sim/ethosu/weights/order.h"

#include <algorithm>
#include <string>
#include <vector>

#include "sim/ethosu/multiples.h"

namespace npu::sim::ethosu {
namespace {

/// The channels on a tile's side.
constexpr uint32_t kGroup = 8;
/// A larger kernel is taken in parts, whose sides are at most this after dilation.
constexpr uint32_t kSubKernelSide = 8;
/// In place of a position, where a sub-kernel is padded.
constexpr uint64_t kPadding = UINT64_MAX;

uint64_t saturated_product(uint64_t a, uint64_t b, uint64_t c) {
    uint64_t product = 0;
    const bool overflows = __builtin_mul_overflow(a, b, &product) || __builtin_mul_overflow(product, c, &product);
    return overflows ? UINT64_MAX : product;
}

/// How many of the first `count` channels fall to the core.
uint32_t share(const WeightShape& shape, uint32_t core, uint32_t count) {
    return (count + shape.cores - 1 - core) / shape.cores;
}

uint32_t ifm_block_depth(const WeightShape& shape) {
    return shape.traversal == Traversal::PartKernelFirst || shape.ifm_bits == 16 ? 16 : 32;
}

/// A sub-kernel's positions are padded to a multiple of this.
uint32_t position_unit(const WeightShape& shape) {
    if (shape.traversal == Traversal::DepthFirst) {
        return 1;
    }
    return shape.traversal == Traversal::PartKernelFirst && shape.ifm_bits == 16 ? 2 : 4;
}

uint64_t padded_ifm_depth(const WeightShape& shape) {
    if (shape.traversal == Traversal::Depthwise) {
        return 1;
    }
    return round_up(shape.ifm_depth, shape.traversal == Traversal::DepthFirst ? ifm_block_depth(shape) : kGroup);
}

/// For each sub-kernel, its positions as y * width + x.
std::vector<std::vector<uint64_t>> sub_kernels(const WeightShape& shape) {
    const uint32_t height = kSubKernelSide / shape.dilation_y;
    const uint32_t width = kSubKernelSide / shape.dilation_x;
    std::vector<std::vector<uint64_t>> parts;
    for (uint32_t top = 0; top < shape.kernel_height; top += height) {
        for (uint32_t left = 0; left < shape.kernel_width; left += width) {
            std::vector<uint64_t>& positions = parts.emplace_back();
            for (uint64_t y = top; y < std::min(top + height, shape.kernel_height); ++y) {
                for (uint64_t x = left; x < std::min(left + width, shape.kernel_width); ++x) {
                    positions.push_back(y * shape.kernel_width + x);
                }
            }
            positions.resize(round_up(positions.size(), position_unit(shape)), kPadding);
        }
    }
    return parts;
}

/// Channels from `begin` to before `end`. Output channels are counted within the core.
struct Range {
    uint32_t begin;
    uint32_t end;
};

/// Deals a decoded stream out to the dense array.
class Dealer {
public:
    Dealer(const WeightShape& shape, uint32_t core, const int16_t* stream, int16_t* dense)
        : shape_(shape), core_(core), next_(stream), dense_(dense) {}

    void deal(const Poll& poll) {
        const uint32_t outputs = share(shape_, core_, shape_.ofm_depth);
        const uint32_t output_step = share(shape_, core_, shape_.ofm_block_depth);
        const auto inputs = static_cast<uint32_t>(padded_ifm_depth(shape_));
        const uint32_t input_step = ifm_block_depth(shape_);
        const std::vector<std::vector<uint64_t>> parts = sub_kernels(shape_);
        for (uint32_t output = 0; output < outputs; output += output_step) {
            for (uint32_t input = 0; input < inputs; input += input_step) {
                for (const std::vector<uint64_t>& positions : parts) {
                    poll();
                    deal_block({output, std::min(output + output_step, outputs)},
                               {input, std::min(input + input_step, inputs)}, positions);
                }
            }
        }
    }

private:
    void deal_block(Range outputs, Range inputs, std::span<const uint64_t> positions) {
        const uint32_t pass_depth = shape_.traversal == Traversal::DepthFirst ? inputs.end - inputs.begin : kGroup;
        for (uint32_t pass = inputs.begin; pass < inputs.end; pass += pass_depth) {
            for (uint32_t output = outputs.begin; output < outputs.end; output += kGroup) {
                for (const uint64_t position : positions) {
                    for (uint32_t input = pass; input < pass + pass_depth; input += kGroup) {
                        deal_tile(output, position, input);
                    }
                }
            }
        }
    }

    void deal_tile(uint32_t first_output, uint64_t position, uint32_t input) {
        const bool is_depthwise = shape_.traversal == Traversal::Depthwise;
        const uint64_t positions = uint64_t{shape_.kernel_height} * shape_.kernel_width;
        const uint32_t inputs = std::min(kGroup, shape_.ifm_depth - std::min(input, shape_.ifm_depth));
        for (uint64_t output = first_output; output < first_output + kGroup; ++output) {
            const uint64_t channel = output * shape_.cores + core_;
            if (channel >= shape_.ofm_depth || position == kPadding) {
                skip_padding(is_depthwise ? 1 : kGroup);
            } else if (is_depthwise) {
                dense_[position * shape_.ofm_depth + channel] = *next_++;
            } else {
                const uint64_t at = (channel * positions + position) * shape_.ifm_depth + input;
                for (uint32_t i = 0; i < inputs; ++i) {
                    dense_[at + i] = *next_++;
                }
                skip_padding(kGroup - inputs);
            }
        }
    }

    /// A chip may multiply padding by whatever its buffers hold, so only zeros have a known effect.
    void skip_padding(uint32_t count) {
        for (uint32_t i = 0; i < count; ++i) {
            if (*next_++ != 0) {
                throw WeightError("the weight stream has a weight where this operation needs padding");
            }
        }
    }

    const WeightShape& shape_;
    uint32_t core_;
    const int16_t* next_;
    int16_t* dense_;
};

}  // namespace

uint64_t WeightShape::dense_count() const {
    return saturated_product(uint64_t{kernel_height} * kernel_width, ofm_depth,
                             traversal == Traversal::Depthwise ? 1 : ifm_depth);
}

uint64_t WeightShape::stream_count(uint32_t core) const {
    const uint32_t outputs = share(*this, core, ofm_depth);
    const uint32_t block = share(*this, core, ofm_block_depth);
    if (block == 0) {
        return 0;
    }
    const uint64_t padded_outputs =
        outputs / block * round_up<uint64_t>(block, kGroup) + round_up(outputs % block, kGroup);
    // A whole side is a multiple of every unit, so only the last sub-kernel can need padding.
    const uint64_t positions = round_up(uint64_t{kernel_height} * kernel_width, position_unit(*this));
    return saturated_product(positions, padded_outputs, padded_ifm_depth(*this));
}

void read_weights(const WeightShape& shape, uint32_t core, std::span<const std::byte> stream, std::span<int16_t> dense,
                  const Poll& poll) {
    if (dense.size() != shape.dense_count()) {
        throw WeightError("the array for the weights has the wrong size");
    }
    const uint64_t count = shape.stream_count(core);
    const std::vector<int16_t> weights = decode_weights(stream, count, poll);
    if (weights.size() != count) {
        throw WeightError("the weight stream has " + std::to_string(weights.size()) +
                          " weights, and this operation needs " + std::to_string(count));
    }
    if (count != 0) {
        Dealer(shape, core, weights.data(), dense.data()).deal(poll);
    }
}

}  // namespace npu::sim::ethosu
