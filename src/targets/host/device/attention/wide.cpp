// Attention for many queries. They lie across the lanes, so the softmax never sums across a vector, and both products
// read the keys and values as they lie.
#include "targets/host/device/attention/key_tile.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace attention_slot;

/// kStrip queries, and their softmax so far.
struct QueryStrip {
    Floats greatest[2];
    Floats total[2];
    Floats slope[2];
    const uint16_t* masks[kStrip];
    uint32_t count;
    Visibility visibility;
    float* queries;  // [element][query]
    float* sums;     // likewise
};

// The queries and their sums, the tile's keys and values, and the three smaller arrays.
static_assert(sizeof(float) * (2 * kMostWideQueries * kLongestRow + (2 * kTileKeys + 3 * kStrip) * kRowPitch) <
              host::kScratchBytes - host::kKeptBytes);

class WideAttention {
public:
    WideAttention(Team& team, const QuerySet& set)
        : set_(set),
          key_size_(set.call().source[kKeys].shape[0]),
          value_size_(set.call().source[kValues].shape[0]),
          scratch_(team.scratch),
          tile_(team, set.call(), scratch_),
          rows_(scratch_.take<float>(size_t{kStrip} * kRowPitch)),
          scores_(scratch_.take<float>(size_t{kTileKeys} * kStrip)),
          masks_(scratch_.take<float>(size_t{kTileKeys} * kStrip)) {}

    void run(uint32_t first, uint32_t count) {
        QueryStrip strips[kMostWideQueries / kStrip];
        const uint32_t strip_count = divide_up(count, kStrip);
        for (uint32_t i = 0; i < strip_count; ++i) {
            start(strips[i], first + i * kStrip, lesser(kStrip, count - i * kStrip));
        }
        const uint32_t columns = QuerySet::count_columns(set_.call());
        for (uint32_t column = 0; column < columns; column += kTileKeys) {
            tile_.start(set_, column, columns);
            bool is_seen = false;
            for (uint32_t i = 0; i < strip_count; ++i) {
                strips[i].visibility = tile_.look(strips[i].masks, strips[i].count);
                is_seen = is_seen || strips[i].visibility != Visibility::None;
            }
            if (is_seen) {
                tile_.load();
            }
            for (uint32_t i = 0; i < strip_count; ++i) {
                if (strips[i].visibility != Visibility::None) {
                    attend(strips[i]);
                }
            }
        }
        for (uint32_t i = 0; i < strip_count; ++i) {
            finish(strips[i], first + i * kStrip);
        }
    }

private:
    /// A short strip repeats its last query.
    void start(QueryStrip& strip, uint32_t first, uint32_t count) {
        strip.count = count;
        strip.queries = scratch_.take<float>(size_t{round_up(key_size_, kLanes)} * kStrip);
        strip.sums = scratch_.take<float>(size_t{round_up(value_size_, kLanes)} * kStrip);
        for (uint32_t lane = 0; lane < kStrip; ++lane) {
            const uint32_t query = first + lesser(lane, count - 1);
            set_.load_query(query, rows_ + size_t{lane} * kRowPitch);
            strip.masks[lane] = set_.mask_of(query);
            strip.slope[lane / kLanes][lane % kLanes] = set_.slope_of(query);
        }
        transpose_into_strip(rows_, key_size_, strip.queries);
        __builtin_memset(strip.sums, 0, size_t{value_size_} * kStrip * sizeof(float));
        strip.greatest[0] = strip.greatest[1] = splat(kNoLogit);
        strip.total[0] = strip.total[1] = Floats{};
    }

    /// Calls `body(half, place)` for each vector of an array of `rows` strips.
    template <class Body>
    NPU_INLINE static void for_each_half(uint32_t rows, Body body) {
        for (size_t place = 0; place < size_t{rows} * kStrip; place += kStrip) {
            body(0, place);
            body(1, place + kLanes);
        }
    }

    void make_logits(const QueryStrip& strip) {
        float* const scores = scores_;
        if (const float softcap = set_.call().parameters().logits.softcap; softcap != 0) {
            for_each_half(tile_.count(),
                          [&](uint32_t, size_t at) { store(scores + at, cap(load<Floats>(scores + at), softcap)); });
        }
        if (strip.visibility == Visibility::Some) {
            for (size_t lane = 0; lane < kStrip; ++lane) {
                tile_.load_mask(strip.masks[lane], rows_ + lane * kRowPitch);
            }
            transpose_into_strip(rows_, kTileKeys, masks_);
            for_each_half(tile_.count(), [&](uint32_t half, size_t at) {
                store(scores + at, add_mask(load<Floats>(scores + at), load<Floats>(masks_ + at), strip.slope[half]));
            });
        }
    }

    void attend(QueryStrip& strip) {
        float* const scores = scores_;
        float* const sums = strip.sums;
        multiply_by_rows(strip.queries, kStrip, key_size_, tile_.keys(), tile_.count(), {scores, kStrip, false});
        make_logits(strip);

        Floats greatest[2] = {strip.greatest[0], strip.greatest[1]};
        for_each_half(tile_.count(), [&](uint32_t half, size_t at) {
            greatest[half] = greater(load<Floats>(scores + at), greatest[half]);
        });
        Floats decay[2];
        Floats total[2];
        for (uint32_t half = 0; half < 2; ++half) {
            decay[half] = bounded_exponential(strip.greatest[half] - greatest[half]);
            total[half] = strip.total[half] * decay[half];
        }
        for_each_half(tile_.count(), [&](uint32_t half, size_t at) {
            const Floats weight = bounded_exponential(load<Floats>(scores + at) - greatest[half]);
            store(scores + at, weight);
            total[half] += weight;
        });
        for (uint32_t half = 0; half < 2; ++half) {
            strip.greatest[half] = greatest[half];
            strip.total[half] = total[half];
        }

        for_each_half(value_size_,
                      [&](uint32_t half, size_t at) { store(sums + at, load<Floats>(sums + at) * decay[half]); });
        multiply_by_columns(scores, tile_.count(), tile_.values(), value_size_, {sums, kStrip, true});
    }

    void finish(const QueryStrip& strip, uint32_t first) {
        transpose_from_strip(strip.sums, value_size_, rows_);
        for (uint32_t lane = 0; lane < strip.count; ++lane) {
            const RunningSoftMax softmax = {strip.greatest[lane / kLanes][lane % kLanes],
                                            strip.total[lane / kLanes][lane % kLanes]};
            finish_attention(set_.call(), set_.place(first + lane), softmax, rows_ + size_t{lane} * kRowPitch);
        }
    }

    const QuerySet& set_;
    uint32_t key_size_;
    uint32_t value_size_;
    Arena scratch_;
    KeyTile tile_;
    float* rows_;
    float* scores_;  // [key][query]
    float* masks_;   // likewise
};

}  // namespace

void attend_wide(Team& team, const QuerySet& queries, uint32_t first, uint32_t count) {
    WideAttention(team, queries).run(first, count);
}

}  // namespace npu::kernels::inline NPU_ISA
