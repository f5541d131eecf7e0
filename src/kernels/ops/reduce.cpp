// The ops that sum over a row: the sums themselves, the norms and softmax.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// The sum of term(x - centre) over a row. Each chunk has a sum of its own, which keeps long rows accurate.
template <class Term>
float sum_over(Row row, uint32_t length, float centre, float* buffer, Term term) {
    float total = 0;
    for_each_chunk(length, [&](uint32_t first, uint32_t count) {
        const float* x = read_floats(row, first, count, buffer);
        Floats sum = {};
        for_each_vector(count, [&](auto at) { sum += term(at.get(x, centre) - centre); });
        total += sum_lanes(sum);
    });
    return total;
}

float sum_of(Row row, uint32_t length, float* buffer) {
    return sum_over(row, length, 0, buffer, [](Floats x) { return x; });
}

[[gnu::noinline]] float sum_of_squares(Row row, uint32_t length, float centre, float* buffer) {
    return sum_over(row, length, centre, buffer, [](Floats x) { return x * x; });
}

void write_sums(Team& team, const Invocation& call, bool averages) {
    const Tensor& input = call.source[0];
    for_each_row(team, call.destination, [&](RowIndex at) {
        const float sum = sum_of(input.row(at), input.shape[0], team.scratch);
        const float result = averages ? divide(sum, static_cast<float>(input.shape[0])) : sum;
        encode(&result, call.destination.row(at), 0, 1);
    });
}

/// to = (from - centre) * factor
[[gnu::noinline]] void rescale(Row from, Row to, uint32_t length, float centre, float factor, float* buffer) {
    for_each_chunk(length, [&](uint32_t first, uint32_t count) {
        const float* x = read_floats(from, first, count, buffer);
        float* out = place_for(to, first, buffer);
        for_each_vector(count, [&](auto lanes) { lanes.put(out, (lanes.get(x) - centre) * factor); });
        write_floats(out, to, first, count);
    });
}

const float* read_if_present(const Tensor& tensor, RowIndex at, uint32_t first, uint32_t count, float* buffer) {
    return tensor.present() ? read_repeating(tensor.repeated_row(at), tensor.shape[0], first, count, buffer) : nullptr;
}

// The passes of a softmax are out of line, so that they don't share one large stack frame.

/// Returns the greatest.
[[gnu::noinline]] float write_logits(const float* x, float scale, const float* mask, float slope, float* out,
                                     uint32_t count) {
    Floats greatest = splat(-kInfinity);
    for_each_vector(count, [&](auto lanes) {
        const Floats score = lanes.get(x) * scale;
        lanes.put(out, mask != nullptr ? score + slope * lanes.get(mask) : score);
        greatest = greater(lanes.get(out, -kInfinity), greatest);
    });
    return greatest_lane(greatest);
}

/// Returns the sum.
[[gnu::noinline]] float exponentiate(float* logits, uint32_t count, float greatest) {
    Floats sum = {};
    for_each_vector(count, [&](auto lanes) {
        const Floats weight = bounded_exponential(lanes.get(logits, -kInfinity) - greatest);
        lanes.put(logits, weight);
        sum += weight;
    });
    return sum_lanes(sum);
}

}  // namespace

void sum_rows(Team& team, const Invocation& call) {
    write_sums(team, call, false);
}

void mean_rows(Team& team, const Invocation& call) {
    write_sums(team, call, true);
}

void cumulative_sum(Team& team, const Invocation& call) {
    for_each_row(team, call.destination, [&](RowIndex at) {
        const Row to = call.destination.row(at);
        float sum = 0;
        for_each_chunk(call.destination.shape[0], [&](uint32_t first, uint32_t count) {
            const float* x = read_floats(call.source[0].row(at), first, count, team.scratch);
            float* out = place_for(to, first, team.scratch);
            for (uint32_t i = 0; i < count; ++i) {
                sum += x[i];
                out[i] = sum;
            }
            write_floats(out, to, first, count);
        });
    });
}

void l2_norm(Team& team, const Invocation& call) {
    const uint32_t length = call.destination.shape[0];
    for_each_row(team, call.destination, [&](RowIndex at) {
        const Row from = call.source[0].row(at);
        const float size = square_root(sum_of_squares(from, length, 0, team.scratch));
        const float factor = divide(1.0F, greater(size, call.parameters().epsilon));
        rescale(from, call.destination.row(at), length, 0, factor, team.scratch);
    });
}

void group_norm(Team& team, const Invocation& call) {
    const GroupNormParameters parameters = call.parameters().group_norm;
    const Tensor& input = call.source[0];
    const uint32_t length = input.shape[0];
    const uint32_t groups = divide_up(input.shape[2], parameters.channels);
    const Range mine = share_of_slabs(team, call.destination, parameters.channels);
    for (uint32_t group = mine.begin; group < mine.end; ++group) {
        const RowIndex start = {0, group % groups * parameters.channels, group / groups};
        const uint32_t rows = lesser(parameters.channels, input.shape[2] - start.i2) * input.shape[1];
        const auto for_each_of_its_rows = [&](auto body) {
            RowIndex at = start;
            for (uint32_t row = 0; row < rows; ++row, input.advance(at)) {
                body(at);
            }
        };
        const float elements = static_cast<float>(rows) * static_cast<float>(length);
        float sum = 0;
        for_each_of_its_rows([&](RowIndex at) { sum += sum_of(input.row(at), length, team.scratch); });
        const float mean = divide(sum, elements);
        float squares = 0;
        for_each_of_its_rows(
            [&](RowIndex at) { squares += sum_of_squares(input.row(at), length, mean, team.scratch); });
        const float factor = divide(1.0F, square_root(divide(squares, elements) + parameters.epsilon));
        for_each_of_its_rows(
            [&](RowIndex at) { rescale(input.row(at), call.destination.row(at), length, mean, factor, team.scratch); });
    }
}

void norm(Team& team, const Invocation& call) {
    const NormParameters parameters = call.parameters().norm;
    const uint32_t length = call.destination.shape[0];
    const auto elements = static_cast<float>(length);
    float* const buffer = team.scratch;
    float* const scale_buffer = buffer + kChunk;
    float* const bias_buffer = scale_buffer + kChunk;
    for_each_row(team, call.destination, [&](RowIndex at) {
        const Row from = call.source[norm_slot::kInput].row(at);
        const Row to = call.destination.row(at);
        const float mean = parameters.centred != 0 ? divide(sum_of(from, length, buffer), elements) : 0;
        const float squares = sum_of_squares(from, length, mean, buffer);
        const float factor = divide(1.0F, square_root(divide(squares, elements) + parameters.epsilon));
        for_each_chunk(length, [&](uint32_t first, uint32_t count) {
            const float* x = read_floats(from, first, count, buffer);
            const float* scales = read_if_present(call.source[norm_slot::kScale], at, first, count, scale_buffer);
            const float* biases = read_if_present(call.source[norm_slot::kBias], at, first, count, bias_buffer);
            float* out = place_for(to, first, buffer);
            for_each_vector(count, [&](auto lanes) {
                Floats value = (lanes.get(x) - mean) * factor;
                value = scales != nullptr ? value * lanes.get(scales) : value;
                lanes.put(out, biases != nullptr ? value + lanes.get(biases) : value);
            });
            write_floats(out, to, first, count);
        });
    });
}

void soft_max(Team& team, const Invocation& call) {
    const Tensor& sinks = call.source[2];
    const uint32_t length = call.destination.shape[0];
    for_each_row(team, call.destination, [&](RowIndex at) {
        // The destination is dense F32, and holds the row between the passes.
        auto* const out = reinterpret_cast<float*>(call.destination.row(at).data);
        const float scale = call.parameters().logits.scale;
        const float slope = alibi_slope(call.parameters().logits.max_bias, at.i2, call.destination.shape[2]);
        const float sink = sinks.present() ? sinks.real(at.i2) : -kInfinity;
        float greatest = sink;
        for_each_chunk(length, [&](uint32_t first, uint32_t count) {
            const float* x = read_floats(call.source[0].row(at), first, count, team.scratch);
            const float* mask = read_if_present(call.source[1], at, first, count, team.scratch + kChunk);
            greatest = greater(write_logits(x, scale, mask, slope, out + first, count), greatest);
        });
        float total = sinks.present() ? exponential(sink - greatest) : 0;
        for_each_chunk(length,
                       [&](uint32_t first, uint32_t count) { total += exponentiate(out + first, count, greatest); });
        const float factor = divide(1.0F, total);
        for_each_vector(length, [&](auto lanes) { lanes.put(out, lanes.get(out) * factor); });
    });
}

}  // namespace npu::kernels::inline NPU_ISA
