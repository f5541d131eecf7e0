// What comes before a sparse attention: a cheap score for each key, and a mask that leaves only the best keys.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Short, so that one token's keys keep many workers busy.
constexpr uint32_t kKeysInASpan = kLineFloats;

/// Calls `body(index)` for each of a row's `count` I32 indices that is below `limit`. The rest are padding.
template <class Body>
NPU_INLINE void for_each_index(Row row, uint32_t count, uint32_t limit, Body body) {
    for (uint32_t i = 0; i < count; ++i) {
        // A negative one wraps around to beyond any limit.
        if (const auto index = load<uint32_t>(row.data + i * row.step); index < limit) {
            body(index);
        }
    }
}

}  // namespace

void score_keys(Team& team, const Invocation& call) {
    using namespace score_slot;
    const Tensor& queries = call.source[kQueries];
    const uint32_t size = queries.shape[0];
    float* const key_buffer = team.scratch;
    float* const scores = key_buffer + kMaxHeadSize;
    for_each_span(team, call.destination, kKeysInASpan, [&](RowIndex at, uint32_t first, uint32_t count) {
        const float* const weights = call.source[kWeights].floats(at);
        decode(call.source[kMask].repeated_row(at), first, count, scores);
        for (uint32_t i = 0; i < count; ++i) {
            if (scores[i] == -kInfinity) {
                continue;
            }
            const float* const key = read_floats(call.source[kKeys].row({0, first + i, at.i3}), 0, size, key_buffer);
            float score = 0;
            for (uint32_t head = 0; head < queries.shape[1]; ++head) {
                score += weights[head] * greater(dot(queries.floats({head, at.i1, at.i3}), key, size), 0.0F);
            }
            scores[i] += score;
        }
        encode(scores, call.destination.row(at), first, count);
    });
}

void sparse_mask(Team& team, const Invocation& call) {
    using namespace sparse_mask_slot;
    const Tensor& picks = call.source[kPicks];
    const Tensor& scores = call.source[kScores];
    const Tensor& blocks = call.source[kBlocks];
    const Tensor& extras = call.source[kExtras];
    const uint32_t columns = call.destination.shape[0];
    const uint32_t unblocked_choices = scores.present() ? scores.shape[0] : columns;
    const uint32_t choices = blocks.present() ? blocks.shape[1] : unblocked_choices;
    for_each_row(team, call.destination, [&](RowIndex at) {
        const Row from = call.source[kMask].repeated_row(at);
        const Row to = call.destination.row(at);
        const auto keep = [&](uint32_t column) { copy_elements(from, column, to, column, 1, nullptr); };
        fill_floats(team.scratch, lesser(columns, kChunk), -kInfinity);
        for_each_chunk(columns, [&](uint32_t first, uint32_t count) { encode(team.scratch, to, first, count); });
        for_each_index(picks.row(at), picks.shape[0], choices, [&](uint32_t pick) {
            const bool is_live = !scores.present() || load<float>(scores.row(at).at(pick)) > -kInfinity;
            if (is_live && blocks.present()) {
                for_each_index(blocks.row({pick, 0, 0}), blocks.shape[0], columns, keep);
            } else if (is_live && pick < columns) {
                keep(pick);
            }
        });
        if (extras.present()) {
            for_each_index(extras.row(at), extras.shape[0], columns, keep);
        }
    });
}

}  // namespace npu::kernels::inline NPU_ISA
