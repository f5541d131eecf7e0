// The ops that turn a model's output into sound, and widen a signal on the way.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

NPU_INLINE float element(Row row, uint32_t index) {
    if (row.type == Type::F32) {
        return load<float>(row.at(index));
    }
    const auto bits = load<uint16_t>(row.at(index));
    return row.type == Type::F16 ? widen_half(bits) : bits_as<float>(uint32_t{bits} << 16);
}

/// The frames, of `frames` in all, whose sample `tap` lands in `span`. Frame i starts at i * stride - cropped.
Range frames_reaching(Range span, uint32_t tap, const FrameParameters& framing, uint32_t frames) {
    const auto first_at = [&](uint32_t place) {
        const int64_t distance = int64_t{place} + framing.cropped - tap;
        return distance > 0 ? divide_up<int64_t>(distance, framing.stride) : 0;
    };
    return clip(first_at(span.begin), first_at(span.end), {0, frames});
}

/// Calls `fill(row, tap, frames, values)` for one sample of some frames, and adds the values where they land.
template <class Fill>
NPU_INLINE void add_frames(Team& team, const Invocation& call, uint32_t taps, uint32_t frames, Fill fill) {
    const FrameParameters& framing = call.parameters().frames;
    float* const sums = team.scratch;
    float* const values = sums + kChunk;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        __builtin_memset(sums, 0, count * sizeof(float));
        for (uint32_t tap = 0; tap < taps; ++tap) {
            const Range reaching = frames_reaching({first, first + count}, tap, framing, frames);
            if (reaching.begin < reaching.end) {
                fill(at.i1, tap, reaching, values);
            }
            for (uint64_t frame = reaching.begin; frame < reaching.end; ++frame) {
                sums[frame * framing.stride + tap - framing.cropped - first] += values[frame - reaching.begin];
            }
        }
        write_floats(sums, call.destination.row(at), first, count);
    });
}

}  // namespace

void sinusoid(Team& team, const Invocation& call) {
    const bool is_cosine = call.parameters().is_cosine != 0;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const float* const angles = read_floats(call.source[0].row(at), first, count, team.scratch);
        for (uint32_t i = 0; i < count; ++i) {
            // The rotation's angle is in fixed point, which would leave a small sine few digits.
            const Rotation rotation = magnitude(angles[i]) < 0x1p-12F ? Rotation{1, angles[i]} : rotation_by(angles[i]);
            team.scratch[i] = is_cosine ? rotation.cosine : rotation.sine;
        }
        write_floats(team.scratch, call.destination.row(at), first, count);
    });
}

void reflect(Team& team, const Invocation& call) {
    const Tensor& input = call.source[0];
    const int64_t before = call.parameters().pad.before[0];
    const int64_t last = input.shape[0] - 1;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const Row from = input.row(at);
        for (uint32_t i = 0; i < count; ++i) {
            const int64_t place = greater(first + i - before, before - first - i);
            team.scratch[i] = element(from, static_cast<uint32_t>(lesser(place, 2 * last - place)));
        }
        write_floats(team.scratch, call.destination.row(at), first, count);
    });
}

void overlap_add(Team& team, const Invocation& call) {
    const Tensor& input = call.source[0];
    const uint32_t taps = input.shape[0] / call.destination.shape[1];
    add_frames(team, call, taps, input.shape[1], [&](uint32_t channel, uint32_t tap, Range frames, float* values) {
        const Row across = {input.row({}).at(channel * taps + tap), input.stride[1], input.type};
        decode(across, frames.begin, frames.end - frames.begin, values);
    });
}

void transposed_convolution(Team& team, const Invocation& call) {
    static_assert(3 * kChunk <= kScratchFloats);
    const Tensor& weights = call.source[0];
    const Tensor& input = call.source[1];
    float* const buffer = team.scratch + size_t{2} * kChunk;
    add_frames(team, call, weights.shape[0], input.shape[0],
               [&](uint32_t channel, uint32_t tap, Range frames, float* values) {
                   const Row across = {weights.row({channel, 0, 0}).at(tap), weights.stride[2], weights.type};
                   __builtin_memset(values, 0, (frames.end - frames.begin) * sizeof(float));
                   for_each_chunk(input.shape[1], [&](uint32_t first, uint32_t count) {
                       add_weighted_rows(read_floats(across, first, count, buffer), count,
                                         input.row({first, 0, 0}).at(frames.begin), input.stride[1], values,
                                         frames.end - frames.begin);
                   });
               });
}

}  // namespace npu::kernels::inline NPU_ISA
