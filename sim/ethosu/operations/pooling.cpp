// Pools one position of the OFM at a time, with all its channels.
#include "sim/ethosu/operations/pooling.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "sim/ethosu/operations/output.h"
#include "sim/ethosu/operations/scaling.h"

namespace npu::sim::ethosu {
namespace {

/// The largest window whose average the NPU works out by itself, from Vela's report of supported operators.
constexpr uint32_t kLargestPaddedAverage = 8;

bool is_padded(const Kernel& kernel) {
    return kernel.y.pad_before + kernel.y.pad_after + kernel.x.pad_before + kernel.x.pad_after > 0;
}

/// A little over 1 / `count`, so that an average that ends in a half is rounded away from zero.
Scale reciprocal(uint32_t count) {
    const auto bits = static_cast<uint32_t>(std::bit_width(count - 1));
    const uint64_t just_over_one = (uint64_t{1} << 31) + 1;
    return {.multiplier = static_cast<uint32_t>((just_over_one << bits) / count), .shift = 31 + bits};
}

void check(const Operation& operation) {
    const Kernel& kernel = operation.kernel;
    require(kernel.y.dilation == 1 && kernel.x.dilation == 1, "pooling with dilation is not modelled");
    if (operation.pooling == PoolingMode::ReduceSum) {
        require(operation.ofm.shape.depth == 1, "a sum over depth needs an OFM of depth 1");
        require(kernel.y.size == 1 && kernel.x.size == 1 && !is_padded(kernel),
                "a sum over depth is modelled only for a 1 x 1 kernel without padding");
    } else {
        require(operation.ifm.type.bytes < 4, "only a sum over depth can pool a 32-bit IFM");
    }
    if (operation.pooling == PoolingMode::Average && is_padded(kernel)) {
        require(kernel.y.size <= kLargestPaddedAverage && kernel.x.size <= kLargestPaddedAverage,
                "an average with padding needs a kernel of at most 8 x 8");
    } else if (operation.pooling != PoolingMode::Max) {
        require(operation.has_global_scale, "pooling with a scale for each channel is not modelled");
    }
}

class Pooling {
public:
    Pooling(const Operation& operation, const Context& context)
        : operation_(operation),
          context_(context),
          output_(operation, context),
          inputs_(operation.ifm.shape.depth),
          accumulators_(operation.ofm.shape.depth),
          outputs_(operation.ofm.shape.depth) {}

    void write(uint32_t y, uint32_t x) {
        const uint32_t count = accumulate_window(y, x);
        require(count > 0, "a pooling window holds nothing but padding");
        for (int64_t& sum : accumulators_) {
            sum = wrap(sum, operation_.accumulator);
        }
        output_.apply(accumulators_, scale(count), outputs_);
        operation_.ofm.write(context_, y, x, 0, outputs_);
    }

private:
    /// Returns how many positions it took. Padding takes no part, in a maximum or in an average.
    uint32_t accumulate_window(uint32_t y, uint32_t x) {
        const Kernel& kernel = operation_.kernel;
        std::ranges::fill(accumulators_, operation_.pooling == PoolingMode::Max ? INT32_MIN : 0);
        uint32_t count = 0;
        for (uint32_t tap_y = 0; tap_y < kernel.y.size; ++tap_y) {
            context_.poll();
            const int32_t row = kernel.y.position(y, tap_y);
            for (uint32_t tap_x = 0; tap_x < kernel.x.size && kernel.y.holds(row); ++tap_x) {
                const int32_t column = kernel.x.position(x, tap_x);
                if (kernel.x.holds(column)) {
                    read(static_cast<uint32_t>(row), static_cast<uint32_t>(column));
                    accumulate();
                    ++count;
                }
            }
        }
        return count;
    }

    /// Takes a position in the upscaled IFM.
    void read(uint32_t row, uint32_t column) {
        const Upscale upscale = operation_.kernel.upscale;
        if (upscale == Upscale::Zeros && (row % 2 == 1 || column % 2 == 1)) {
            std::ranges::fill(inputs_, operand_zero_point(operation_.ifm));
            return;
        }
        const uint32_t factor = upscale == Upscale::None ? 1 : 2;
        operation_.ifm.read(context_, row / factor, column / factor, 0, inputs_);
    }

    void accumulate() {
        const int64_t zero = operand_zero_point(operation_.ifm);
        if (operation_.pooling == PoolingMode::ReduceSum) {
            accumulators_[0] = std::accumulate(inputs_.begin(), inputs_.end(), -zero * std::ssize(inputs_));
            return;
        }
        const bool is_max = operation_.pooling == PoolingMode::Max;
        for (size_t i = 0; i < accumulators_.size(); ++i) {
            const int64_t value = inputs_[i] - zero;
            accumulators_[i] = is_max ? std::max(accumulators_[i], value) : accumulators_[i] + value;
        }
    }

    /// Without padding an average is a plain sum, and the stream's scale divides it.
    [[nodiscard]] Scale scale(uint32_t count) const {
        if (operation_.pooling == PoolingMode::Average && is_padded(operation_.kernel)) {
            return reciprocal(count);
        }
        return operation_.has_global_scale ? operation_.ofm_scale : Scale{};
    }

    const Operation& operation_;
    const Context& context_;
    OutputStage output_;
    std::vector<int32_t> inputs_;
    std::vector<int64_t> accumulators_;
    std::vector<int32_t> outputs_;
};

}  // namespace

void pool(const Operation& operation, Context& context) {
    check(operation);
    const Shape& shape = operation.ofm.shape;
    context.spend(
        {shape.height, shape.width, operation.ifm.shape.depth, operation.kernel.y.size, operation.kernel.x.size});
    Pooling pooling(operation, context);
    for (uint32_t y = 0; y < shape.height; ++y) {
        for (uint32_t x = 0; x < shape.width; ++x) {
            pooling.write(y, x);
        }
    }
}

}  // namespace npu::sim::ethosu
