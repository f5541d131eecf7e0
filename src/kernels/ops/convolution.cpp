// Convolutions that need no table of patches: over an image or a volume, and over the last few tokens of each channel.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Short, so that one token's channels keep many workers busy.
constexpr uint32_t kChannelsInASpan = 4 * kLineFloats;

/// As `add_weighted_rows`, for columns that are `step` bytes apart.
void add_weighted_pixels(const float* weights, uint32_t count, const uint8_t* pixels, size_t pitch, size_t step,
                         float* sums, uint32_t columns) {
    if (step == sizeof(float)) {
        add_weighted_rows(weights, count, pixels, pitch, sums, columns);
        return;
    }
    for (uint32_t column = 0; column < columns; ++column, pixels += step) {
        float sum = sums[column];
        for (uint32_t i = 0; i < count; ++i) {
            sum += weights[i] * *reinterpret_cast<const float*>(pixels + i * pitch);
        }
        sums[column] = sum;
    }
}

/// The part of `span` for which shift + index * stride lies from 0 up to `extent`. A shift is no less than -2^24.
Range inside_image(Range span, int64_t shift, uint32_t stride, uint32_t extent) {
    const auto first_at = [&](int64_t place) {
        return place > shift ? divide_up(static_cast<uint32_t>(place - shift), stride) : 0;
    };
    return {greater(span.begin, first_at(0)), lesser(span.end, first_at(extent))};
}

/// The channels of an image or of its kernel that one result draws on, each a matrix of pixels.
struct Planes {
    const Tensor& tensor;
    uint8_t* data;
    size_t pitch;  // from channel to channel

    [[nodiscard]] NPU_INLINE uint8_t* at(uint32_t x, uint32_t y, uint32_t channel) const {
        return data + x * tensor.stride[0] + y * tensor.stride[1] + channel * pitch;
    }
};

/// From `first` on along `dimension`.
Planes planes_of(const Tensor& tensor, RowIndex first, uint32_t dimension) {
    return {tensor, tensor.row(first).data, tensor.stride[dimension]};
}

/// Adds a convolution over `channels` planes to `span` of row `row` of the result. `sums` has kChunk floats behind it.
void add_planes(const ConvolutionParameters& window, const Planes& kernel, const Planes& image, uint32_t channels,
                uint32_t row, Range span, float* sums) {
    const int64_t top = int64_t{row} * window.stride[1] - window.padding[1];
    for (uint32_t across = 0; across < kernel.tensor.shape[0]; ++across) {
        const int64_t shift = int64_t{across} * window.dilation[0] - window.padding[0];
        const Range part = inside_image(span, shift, window.stride[0], image.tensor.shape[0]);
        const auto x = static_cast<uint32_t>(shift + int64_t{part.begin} * window.stride[0]);
        for (uint32_t down = 0; down < kernel.tensor.shape[1] && part.begin < part.end; ++down) {
            const int64_t y = top + int64_t{down} * window.dilation[1];
            if (y < 0 || y >= image.tensor.shape[1]) {
                continue;
            }
            const Row weights = {kernel.at(across, down, 0), kernel.pitch, kernel.tensor.type};
            for_each_chunk(channels, [&](uint32_t channel, uint32_t count) {
                add_weighted_pixels(read_floats(weights, channel, count, sums + kChunk), count,
                                    image.at(x, static_cast<uint32_t>(y), channel), image.pitch,
                                    image.tensor.stride[0] * window.stride[0], sums + (part.begin - span.begin),
                                    part.end - part.begin);
            });
        }
    }
}

/// Stores each span of the destination that `add(at, span, sums)` has summed up from zero.
template <class Add>
void sum_spans(Team& team, const Invocation& call, Add add) {
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        __builtin_memset(team.scratch, 0, count * sizeof(float));
        add(at, Range{first, first + count}, team.scratch);
        encode(team.scratch, call.destination.row(at), first, count);
    });
}

}  // namespace

void convolution(Team& team, const Invocation& call) {
    const Tensor& image = call.source[1];
    sum_spans(team, call, [&](RowIndex at, Range span, float* sums) {
        add_planes(call.parameters().convolution, planes_of(call.source[0], {0, 0, at.i2}, 2),
                   planes_of(image, {0, 0, at.i3}, 2), image.shape[2], at.i1, span, sums);
    });
}

void depthwise_convolution(Team& team, const Invocation& call) {
    sum_spans(team, call, [&](RowIndex at, Range span, float* sums) {
        add_planes(call.parameters().convolution, planes_of(call.source[0], {0, 0, at.i2}, 2),
                   planes_of(call.source[1], {0, at.i2, at.i3}, 2), 1, at.i1, span, sums);
    });
}

void volume_convolution(Team& team, const Invocation& call) {
    const VolumeParameters& window = call.parameters().volume;
    const Tensor& kernels = call.source[0];
    const Tensor& image = call.source[1];
    const uint32_t outputs = kernels.shape[3] / window.channels;
    sum_spans(team, call, [&](RowIndex at, Range span, float* sums) {
        const uint32_t first_kernel = at.i3 % outputs * window.channels;
        const uint32_t first_volume = at.i3 / outputs * window.channels;
        for (uint32_t deep = 0; deep < kernels.shape[2]; ++deep) {
            const int64_t z = int64_t{at.i2} * window.stride + int64_t{deep} * window.dilation - window.padding;
            if (z >= 0 && z < image.shape[2]) {
                add_planes(window.plane, planes_of(kernels, {0, deep, first_kernel}, 3),
                           planes_of(image, {0, static_cast<uint32_t>(z), first_volume}, 3), window.channels, at.i1,
                           span, sums);
            }
        }
    });
}

void short_convolution(Team& team, const Invocation& call) {
    const Tensor& input = call.source[0];
    const Tensor& taps = call.source[1];
    for_each_span(team, call.destination, kChannelsInASpan, [&](RowIndex at, uint32_t first, uint32_t count) {
        float* const out = call.destination.floats(at);
        for (uint32_t channel = first; channel < first + count; ++channel) {
            const float* const x = input.floats({channel, at.i2, 0}) + at.i1;
            const float* const weights = taps.floats({channel, 0, 0});
            float sum = 0;
            for (uint32_t i = 0; i < taps.shape[0]; ++i) {
                sum += x[i] * weights[i];
            }
            out[channel] = sum;
        }
    });
}

}  // namespace npu::kernels::inline NPU_ISA
