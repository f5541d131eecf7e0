// Attention, one query and one key at a time, with a running softmax.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace attention_slot;

/// What the mask and the bias table add to the logit of `column`, before the slope. `at` is (head, query, batch).
float mask_at(Team& team, const Invocation& call, RowIndex at, uint32_t column) {
    float value = 0;
    if (call.source[kMask].present()) {
        decode(call.source[kMask].repeated_row({at.i2, at.i1, at.i3}), column, 1, &value);
    }
    const Tensor& table = call.source[kBiasTable];
    if (table.present()) {
        const uint32_t query = at.i3 * call.destination.shape[2] + at.i2;
        const int64_t bin = call.source[kBiasBins].integer(column, query);
        if (check_index(team, bin, table.shape[0])) {
            value += load<float>(table.row({at.i1, query, 0}).at(static_cast<uint32_t>(bin)));
        }
    }
    return value;
}

/// Row `index` of the keys or the values that the query at `at` attends to.
Row shared_row(const Tensor& tensor, const Tensor& queries, RowIndex at, uint32_t index) {
    return tensor.row(
        {index, at.i1 / (queries.shape[2] / tensor.shape[2]), at.i3 / (queries.shape[3] / tensor.shape[3])});
}

}  // namespace

void finish_attention(const Invocation& call, RowIndex at, RunningSoftMax softmax, float* sums) {
    // A query with every key masked gives zeros.
    float factor = 0;
    if (softmax.total != 0) {
        const Tensor& sinks = call.source[kSinks];
        const float sink = sinks.present() ? exponential(sinks.real(at.i1) - softmax.greatest) : 0;
        factor = divide(1.0F, softmax.total + sink);
    }
    const uint32_t size = call.destination.shape[0];
    const Row row = call.destination.row(at);
    float* out = place_for(row, 0, sums);
    for_each_vector(size, [&](auto lanes) { lanes.put(out, lanes.get(sums) * factor); });
    write_floats(out, row, 0, size);
}

void attend(Team& team, const Invocation& call, RowIndex at) {
    const Tensor& queries = call.source[kQueries];
    const Tensor& keys = call.source[kKeys];
    const Tensor& values = call.source[kValues];
    const Tensor& rows = call.source[kRows];
    const LogitParameters parameters = call.parameters().logits;
    const uint32_t columns = rows.present() ? rows.shape[0] : keys.shape[1];
    static_assert(3 * kMaxHeadSize <= kScratchFloats);
    float* const sums = team.scratch;
    float* const query_buffer = sums + kMaxHeadSize;
    float* const buffer = query_buffer + kMaxHeadSize;

    const float* query = read_floats(queries.row({at.i2, at.i1, at.i3}), 0, queries.shape[0], query_buffer);
    const float slope = alibi_slope(parameters.max_bias, at.i1, queries.shape[2]);
    RunningSoftMax softmax = {-kInfinity, 0};
    __builtin_memset(sums, 0, values.shape[0] * sizeof(float));
    for (uint32_t column = 0; column < columns; ++column) {
        const float mask = slope * mask_at(team, call, at, column);
        const int64_t index = rows.present() ? rows.integer(column, at.i3) : column;
        if (mask == -kInfinity || index < 0 || !check_index(team, index, keys.shape[1])) {
            continue;
        }
        const Row key = shared_row(keys, queries, at, static_cast<uint32_t>(index));
        float logit = parameters.scale * dot(query, read_floats(key, 0, keys.shape[0], buffer), keys.shape[0]);
        if (parameters.softcap != 0) {
            logit = parameters.softcap * hyperbolic_tangent(divide(logit, parameters.softcap));
        }
        logit += mask;
        const bool leads = logit > softmax.greatest;
        const float decay = leads ? exponential(softmax.greatest - logit) : 1;
        const float weight = leads ? 1 : exponential(logit - softmax.greatest);
        softmax = {leads ? logit : softmax.greatest, softmax.total * decay + weight};
        const float* value =
            read_floats(shared_row(values, queries, at, static_cast<uint32_t>(index)), 0, values.shape[0], buffer);
        for_each_vector(values.shape[0],
                        [&](auto lanes) { lanes.put(sums, lanes.get(sums) * decay + lanes.get(value) * weight); });
    }
    finish_attention(call, at, softmax, sums);
}

void attention(Team& team, const Invocation& call) {
    for_each_row(team, call.destination, [&](RowIndex at) { attend(team, call, at); });
}

}  // namespace npu::kernels::inline NPU_ISA
