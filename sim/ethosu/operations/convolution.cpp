// Convolves pixel by pixel. A chip goes block by block, but integer sums are the same in any order.
#include "sim/ethosu/operations/convolution.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "sim/ethosu/multiples.h"
#include "sim/ethosu/operations/dots.h"
#include "sim/ethosu/operations/output.h"

namespace npu::sim::ethosu {
namespace {

/// A 40-bit bias, a 32-bit multiplier and a 6-bit shift, as Vela's weight_compressor.py packs them.
constexpr uint32_t kScaleBytes = 10;
constexpr uint32_t kBiasBytes = 5;
constexpr uint32_t kShiftMask = 0x3f;

/// The inputs of one output. This bounds the host's memory, and the time between looks for a reset.
constexpr uint64_t kLongestWindow = uint64_t{1} << 21;
/// The windows of a batch of pixels stay in the host's cache while the weights pass by, a slice at a time.
constexpr size_t kBatchElements = size_t{1} << 16;
constexpr size_t kMostPixels = 64;
constexpr size_t kSliceProducts = size_t{1} << 23;

int64_t low_bits(int64_t value, int bits) {
    return static_cast<int64_t>(static_cast<uint64_t>(value) << (64 - bits)) >> (64 - bits);
}

void check_modelled(const Operation& operation) {
    const FeatureMap& ifm = operation.ifm;
    require(ifm.type.bytes == 1 || (ifm.type == ElementType{2, true} && ifm.zero_point == 0),
            "a convolution takes 8-bit elements, or signed 16-bit ones with a zero point of 0");
    require(ifm.zero_point >= INT8_MIN && ifm.zero_point <= UINT8_MAX, "the IFM's zero point does not fit in 8 bits");
    require(!operation.has_global_scale, "a convolution with one global scale is not modelled");
}

WeightShape weight_shape(const Operation& operation) {
    const Kernel& kernel = operation.kernel;
    const Traversal order = kernel.is_part_kernel_first ? Traversal::PartKernelFirst : Traversal::DepthFirst;
    return {.traversal = operation.kind == Kind::Depthwise ? Traversal::Depthwise : order,
            .ofm_depth = operation.ofm.shape.depth,
            .ifm_depth = operation.ifm.shape.depth,
            .kernel_height = kernel.y.taps(),
            .kernel_width = kernel.x.taps(),
            .dilation_y = kernel.y.dilation,
            .dilation_x = kernel.x.dilation,
            .ofm_block_depth = operation.block.depth,
            .ifm_bits = 8 * operation.ifm.type.bytes,
            .cores = operation.cores};
}

/// A second core that gets no channel reads nothing.
uint32_t busy_cores(const Operation& operation) {
    return std::min(operation.cores, operation.ofm.shape.depth);
}

EncodedWeights map_weights(const Operation& operation, const Context& context) {
    EncodedWeights encoded;
    for (uint32_t core = 0; core < busy_cores(operation); ++core) {
        const Stream& stream = operation.weights[core];
        require(stream.length != 0, "the weight stream is empty");
        encoded[core] = {context.map(stream.region, stream.offset, stream.length, Access::Read), stream.length};
    }
    return encoded;
}

/// The cores take the channels in turn.
std::vector<ChannelScale> read_scales(const Operation& operation, const Context& context) {
    const uint32_t depth = operation.ofm.shape.depth;
    std::vector<ChannelScale> channels(depth);
    for (uint32_t core = 0; core < busy_cores(operation); ++core) {
        const Stream& stream = operation.scales[core];
        const uint32_t bytes = divide_up(depth - core, operation.cores) * kScaleBytes;
        require(bytes <= stream.length, "the scale stream has less than 10 bytes for each channel");
        const std::byte* record = context.map(stream.region, stream.offset, bytes, Access::Read);
        for (uint32_t channel = core; channel < depth; channel += operation.cores, record += kScaleBytes) {
            ChannelScale& entry = channels[channel];
            std::memcpy(&entry.bias, record, kBiasBytes);
            entry.bias = low_bits(entry.bias, 8 * kBiasBytes);
            std::memcpy(&entry.scale.multiplier, record + kBiasBytes, sizeof entry.scale.multiplier);
            entry.scale.shift = static_cast<uint32_t>(record[kScaleBytes - 1]) & kShiftMask;
        }
    }
    return channels;
}

class Convolution {
public:
    Convolution(const Operation& operation, const int16_t* weights, const Context& context)
        : operation_(operation),
          context_(context),
          weights_(weights),
          scales_(read_scales(operation, context)),
          output_(operation, context),
          inputs_(operation.ifm.shape.depth),
          outputs_(operation.ofm.shape.depth) {}

    /// Each channel is a sum over the window of that channel alone.
    void run_depthwise() {
        const Shape& ofm = operation_.ofm.shape;
        std::vector<int64_t> sums(ofm.depth);
        for (uint64_t pixel = 0; pixel < uint64_t{ofm.height} * ofm.width; ++pixel) {
            std::ranges::fill(sums, 0);
            visit_window(pixel, [&](size_t tap, std::span<const int32_t> inputs, int32_t zero_point) {
                const int16_t* weights = weights_ + tap * inputs.size();
                for (size_t channel = 0; channel < inputs.size(); ++channel) {
                    const int32_t product = static_cast<int16_t>(inputs[channel] - zero_point) * weights[channel];
                    sums[channel] += product;
                }
            });
            finish(pixel, 0, sums);
        }
    }

    /// Each pixel's window is laid out as a row, so that each output is a dot product with a row of weights.
    void run_full(size_t window) {
        const Shape& ofm = operation_.ofm.shape;
        const uint64_t pixels = uint64_t{ofm.height} * ofm.width;
        const size_t length = round_up(window, kDotStep);
        const size_t batch = std::min(pixels, std::clamp(round_up(kBatchElements / length, 2), size_t{2}, kMostPixels));
        const size_t slice = std::min<size_t>(ofm.depth, round_up(kSliceProducts / (batch * length), kBrickDepth));
        std::vector<int16_t> windows(batch * length);
        std::vector<int64_t> sums(batch * slice);
        for (uint64_t first = 0; first < pixels; first += batch) {
            const size_t count = std::min(batch, pixels - first);
            std::ranges::fill(windows, 0);
            for (size_t i = 0; i < count; ++i) {
                gather(first + i, &windows[i * length]);
            }
            for (size_t channel = 0; channel < ofm.depth; channel += slice) {
                const size_t channels = std::min(slice, ofm.depth - channel);
                dots({windows.data(), count, length}, {weights_ + channel * window, channels, window}, sums.data());
                for (size_t i = 0; i < count; ++i) {
                    finish(first + i, static_cast<uint32_t>(channel), {&sums[i * channels], channels});
                }
            }
        }
    }

private:
    /// Calls `visit` for each tap, except those on padding or on the zeros of upscaling.
    template <typename Visit>
    void visit_window(uint64_t pixel, const Visit& visit) {
        const Kernel& kernel = operation_.kernel;
        const auto [y, x] = place_of(pixel);
        const uint32_t halving = kernel.upscale == Upscale::None ? 0 : 1;
        const auto has_element = [&](const Axis& axis, int32_t position) {
            return axis.holds(position) && (kernel.upscale != Upscale::Zeros || position % 2 == 0);
        };
        const uint32_t rows = kernel.y.taps();
        const uint32_t columns = kernel.x.taps();
        for (uint32_t row = 0; row < rows; ++row) {
            const int32_t at_y = kernel.y.position(y, row);
            if (!has_element(kernel.y, at_y)) {
                continue;
            }
            for (uint32_t column = 0; column < columns; ++column) {
                const int32_t at_x = kernel.x.position(x, column);
                if (has_element(kernel.x, at_x)) {
                    operation_.ifm.read(context_, static_cast<uint32_t>(at_y) >> halving,
                                        static_cast<uint32_t>(at_x) >> halving, 0, inputs_);
                    visit(size_t{row} * columns + column, inputs_, operation_.ifm.zero_point);
                }
            }
        }
    }

    void gather(uint64_t pixel, int16_t* window) {
        visit_window(pixel, [&](size_t tap, std::span<const int32_t> inputs, int32_t zero_point) {
            std::ranges::transform(inputs, window + tap * inputs.size(),
                                   [=](int32_t input) { return static_cast<int16_t>(input - zero_point); });
        });
    }

    /// Wraps the sums as accumulators do, scales them, and writes them from `channel` on.
    void finish(uint64_t pixel, uint32_t channel, std::span<int64_t> sums) {
        const int bits = operation_.accumulator == Accumulator::Int40 ? 40 : 32;
        for (int64_t& sum : sums) {
            sum = low_bits(sum, bits);
        }
        const std::span values = std::span(outputs_).first(sums.size());
        output_.apply(sums, std::span(scales_).subspan(channel, sums.size()), values);
        const auto [y, x] = place_of(pixel);
        operation_.ofm.write(context_, y, x, channel, values);
    }

    [[nodiscard]] std::pair<uint32_t, uint32_t> place_of(uint64_t pixel) const {
        const uint32_t width = operation_.ofm.shape.width;
        return {static_cast<uint32_t>(pixel / width), static_cast<uint32_t>(pixel % width)};
    }

    const Operation& operation_;
    const Context& context_;
    const int16_t* weights_;
    std::vector<ChannelScale> scales_;
    OutputStage output_;
    std::vector<int32_t> inputs_;
    std::vector<int32_t> outputs_;
};

}  // namespace

void convolve(const Operation& operation, WeightCache& cache, Context& context) {
    check_modelled(operation);
    const Shape& ofm = operation.ofm.shape;
    const uint64_t taps = uint64_t{operation.kernel.y.taps()} * operation.kernel.x.taps();
    const uint64_t window = operation.kind == Kind::Depthwise ? taps : taps * operation.ifm.shape.depth;
    require(window <= kLongestWindow, "an output of more than 2^21 products is not modelled");
    context.spend({ofm.height, ofm.width, ofm.depth, window});

    const int16_t* weights = cache.dense(weight_shape(operation), map_weights(operation, context), context);
    Convolution convolution(operation, weights, context);
    if (operation.kind == Kind::Depthwise) {
        convolution.run_depthwise();
    } else {
        convolution.run_full(window);
    }
}

}  // namespace npu::sim::ethosu
