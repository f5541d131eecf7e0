// Convolutions that need no table of patches: over an image, and over the last few tokens of each channel.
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

/// Adds what one column of the kernel gives to `span` of the destination's row `at`.
void add_column(const Invocation& call, RowIndex at, Range span, uint32_t across, float* sums, float* weights) {
    const ConvolutionParameters& window = call.parameters().convolution;
    const Tensor& kernels = call.source[0];
    const Tensor& image = call.source[1];
    const int64_t shift = int64_t{across} * window.dilation[0] - window.padding[0];
    const Range part = inside_image(span, shift, window.stride[0], image.shape[0]);
    if (part.begin >= part.end) {
        return;
    }
    const auto x = static_cast<uint32_t>(shift + int64_t{part.begin} * window.stride[0]);
    const int64_t top = int64_t{at.i1} * window.stride[1] - window.padding[1];
    for (uint32_t down = 0; down < kernels.shape[1]; ++down) {
        const int64_t y = top + int64_t{down} * window.dilation[1];
        if (y < 0 || y >= image.shape[1]) {
            continue;
        }
        const Row channels = {kernels.row({down, 0, at.i2}).at(across), kernels.stride[2], kernels.type};
        for_each_chunk(image.shape[2], [&](uint32_t channel, uint32_t count) {
            add_weighted_pixels(read_floats(channels, channel, count, weights), count,
                                image.row({static_cast<uint32_t>(y), channel, at.i3}).at(x), image.stride[2],
                                image.stride[0] * window.stride[0], sums + (part.begin - span.begin),
                                part.end - part.begin);
        });
    }
}

}  // namespace

void convolution(Team& team, const Invocation& call) {
    float* const sums = team.scratch;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        __builtin_memset(sums, 0, count * sizeof(float));
        for (uint32_t across = 0; across < call.source[0].shape[0]; ++across) {
            add_column(call, at, {first, first + count}, across, sums, sums + kChunk);
        }
        encode(sums, call.destination.row(at), first, count);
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
