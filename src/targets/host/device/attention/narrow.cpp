// Attention for few queries, as in decoding. The keys lie across the lanes for the scores, and a value's elements for
// the sums.
#include "targets/host/device/attention/key_tile.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Turns one query's scores into weights, and brings its sums so far to the same footing.
void weigh(float* scores, const float* mask, float slope, float softcap, RunningSoftMax& softmax, float* sums,
           uint32_t size) {
    Floats greatest_lanes = splat(softmax.greatest);
    for (size_t key = 0; key < kTileKeys; key += kLanes) {
        const Floats logits =
            add_mask(cap(load<Floats>(scores + key), softcap), load<Floats>(mask + key), splat(slope));
        store(scores + key, logits);
        greatest_lanes = greater(logits, greatest_lanes);
    }
    const float greatest = greatest_lane(greatest_lanes);
    if (greatest != softmax.greatest) {
        const Floats decay = bounded_exponential(splat(softmax.greatest - greatest));
        for (size_t i = 0; i < size; i += kLanes) {
            store(sums + i, load<Floats>(sums + i) * decay);
        }
        softmax = {greatest, softmax.total * decay[0]};
    }
    Floats total = {};
    for (size_t key = 0; key < kTileKeys; key += kLanes) {
        const Floats weights = bounded_exponential(load<Floats>(scores + key) - greatest);
        store(scores + key, weights);
        total += weights;
    }
    softmax.total += sum_lanes(total);
}

}  // namespace

void attend_narrow(Team& team, const QuerySet& queries, Range columns, Arena scratch, RunningSoftMax* softmax,
                   float* sums) {
    const Invocation& call = queries.call();
    const uint32_t count = queries.size();
    const uint32_t key_size = call.source[attention_slot::kKeys].shape[0];
    const uint32_t value_size = round_up(call.source[attention_slot::kValues].shape[0], kStrip);
    KeyTile tile(team, queries, scratch);
    auto* const rows = scratch.take<float>(size_t{count} * kRowPitch);
    auto* const scores = scratch.take<float>(size_t{count} * kRowPitch);
    auto* const mask = scratch.take<float>(kTileKeys);
    auto* const strip = scratch.take<float>(size_t{kLongestRow} * kStrip);
    const uint16_t* masks[kMostNarrowQueries];
    float slopes[kMostNarrowQueries];
    for (uint32_t query = 0; query < count; ++query) {
        queries.load_query(query, rows + size_t{query} * kRowPitch);
        masks[query] = queries.mask_of(query);
        slopes[query] = queries.slope_of(query);
        softmax[query] = {kNoLogit, 0};
        __builtin_memset(sums + size_t{query} * kRowPitch, 0, value_size * sizeof(float));
    }
    for (uint32_t column = columns.begin; column < columns.end; column += kTileKeys) {
        tile.start(column, columns.end);
        if (tile.look(masks, count) == Visibility::None) {
            continue;
        }
        tile.load();
        for (size_t key = 0; key < tile.count(); key += kStrip) {
            transpose_into_strip(tile.keys() + key * kRowPitch, key_size, strip);
            multiply_by_rows(strip, kStrip, key_size, rows, count, {scores + key, kRowPitch, false});
        }
        for (size_t query = 0; query < count; ++query) {
            if (query == 0 || masks[query] != masks[query - 1]) {
                tile.load_mask(masks[query], mask);
            }
            weigh(scores + query * kRowPitch, mask, slopes[query], call.parameters().logits.softcap, softmax[query],
                  sums + query * kRowPitch, value_size);
        }
        for (size_t i = 0; i < value_size; i += kStrip) {
            multiply_by_rows(tile.values() + i, kRowPitch, tile.count(), scores, count, {sums + i, kRowPitch, true});
        }
    }
}

}  // namespace npu::kernels::inline NPU_ISA
