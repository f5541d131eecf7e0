// Attention for few queries, as in decoding. Memory is the limit, so each key and value is read once, where it lies,
// for all the queries that share it.
#include "targets/host/device/attention/key_tile.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace attention_slot;

/// Its elements follow it, padded with zeros to whole vectors.
struct alignas(kLineBytes) Query {
    const uint16_t* mask;
    float slope;

    static size_t bytes(const Invocation& call) {
        return sizeof(Query) + round_up(call.source[kKeys].shape[0] + kLanes, kLineFloats) * sizeof(float);
    }
    float* elements() { return reinterpret_cast<float*>(this + 1); }
};

/// A tile's keys or values.
struct Rows {
    const uint8_t* at[kTileKeys];
    uint32_t size;
    // The same share of the next tile, a row's worth at a time.
    const uint8_t* ahead;
    size_t step;
    size_t ahead_bytes;

    NPU_INLINE void prefetch(size_t key) const {
        for (size_t line = 0; line < ahead_bytes; line += kLineBytes) {
            __builtin_prefetch(ahead + key * step + line, 0, 2);
        }
    }
};

/// Lane i of the result is the sum of vector i.
template <int32_t kBit = 1>
NPU_INLINE Floats sum_each(Floats (&vectors)[kLanes]) {
#pragma GCC unroll 8
    for (uint32_t i = 0; i < kLanes; i += 2 * kBit) {
        swap_bit<kBit>(vectors[i], vectors[i + kBit]);
        vectors[i] += vectors[i + kBit];
    }
    if constexpr (2 * kBit < kLanes) {
        return sum_each<2 * kBit>(vectors);
    } else {
        return vectors[0];
    }
}

/// scores[query][key], for kQueries that are `pitch` floats apart.
template <class Elements, uint32_t kQueries>
void score(const Rows& keys, uint32_t count, const float* queries, size_t pitch, float* __restrict scores) {
    constexpr size_t kKeysAtOnce = kLanes / kQueries;
    for (size_t first = 0; first < count; first += kKeysAtOnce) {
        Floats sums[kLanes] = {};
        for (size_t key = 0; key < kKeysAtOnce; ++key) {
            keys.prefetch(first + key);
        }
        for (size_t k = 0; k < keys.size; k += kLanes) {
#pragma GCC unroll 16
            for (size_t key = 0; key < kKeysAtOnce; ++key) {
                const Floats elements = Elements::get(keys.at[first + key] + k * Elements::kBytes);
#pragma GCC unroll 4
                for (size_t query = 0; query < kQueries; ++query) {
                    sums[query * kKeysAtOnce + key] += elements * load<Floats>(queries + query * pitch + k);
                }
            }
        }
        float lanes[kLanes];
        store(lanes, sum_each(sums));
#pragma GCC unroll 4
        for (size_t query = 0; query < kQueries; ++query) {
            __builtin_memcpy(scores + query * kTileKeys + first, lanes + query * kKeysAtOnce,
                             kKeysAtOnce * sizeof(float));
        }
    }
}

/// Adds the weighted values to each query's sums, from element `first` on.
template <class Elements, uint32_t kQueries, uint32_t kVectors = kLanes / 4>
void add_values(const Rows& values, uint32_t count, const float* weights, float* sums, size_t pitch, size_t first = 0) {
    for (; first + size_t{kVectors - 1} * kLanes < values.size; first += size_t{kVectors} * kLanes) {
        Floats totals[kQueries * kVectors];
        const auto place = [&](size_t i) { return sums + i / kVectors * pitch + first + i % kVectors * kLanes; };
#pragma GCC unroll 16
        for (size_t i = 0; i < size_t{kQueries} * kVectors; ++i) {
            totals[i] = load<Floats>(place(i));
        }
        for (size_t key = 0; key < count; ++key) {
            if (first == 0) {
                values.prefetch(key);
            }
#pragma GCC unroll 4
            for (size_t vector = 0; vector < kVectors; ++vector) {
                const Floats elements = Elements::get(values.at[key] + (first + vector * kLanes) * Elements::kBytes);
#pragma GCC unroll 4
                for (size_t query = 0; query < kQueries; ++query) {
                    totals[query * kVectors + vector] += elements * weights[query * kTileKeys + key];
                }
            }
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < size_t{kQueries} * kVectors; ++i) {
            store(place(i), totals[i]);
        }
    }
    if constexpr (kVectors > 1) {
        add_values<Elements, kQueries, 1>(values, count, weights, sums, pitch, first);
    }
}

class NarrowAttention {
public:
    NarrowAttention(Team& team, const Invocation& call, Range sets, Arena& scratch, uint8_t* results)
        : call_(call),
          sets_(sets),
          count_(QuerySet(call, 0).size()),
          query_bytes_(Query::bytes(call)),
          result_bytes_(PartialResult::bytes(call)),
          tile_(team, call, scratch),
          scores_(scratch.take<float>(size_t{4} * kTileKeys)),
          mask_(scratch.take<float>(kTileKeys)),
          queries_(scratch.take<uint8_t>(size_t{sets.end - sets.begin} * count_ * query_bytes_)),
          results_(results) {
        __builtin_memset(results, 0, size_t{sets.end - sets.begin} * count_ * result_bytes_);
        for (uint32_t set = sets.begin, number = 0; set < sets.end; ++set) {
            const QuerySet queries(call, set);
            for (uint32_t i = 0; i < count_; ++i, ++number) {
                query(number) = {queries.mask_of(i), queries.slope_of(i)};
                queries.load_query(i, query(number).elements());
                store(query(number).elements() + call.source[kKeys].shape[0], Floats{});
                result(number).greatest = kNoLogit;
            }
        }
    }

    void run(Range columns) {
        for (uint32_t column = columns.begin; column < columns.end; column += kTileKeys) {
            for (uint32_t set = sets_.begin; set < sets_.end; ++set) {
                attend(set, column, columns.end);
            }
        }
    }

private:
    Query& query(size_t number) { return *reinterpret_cast<Query*>(queries_ + number * query_bytes_); }
    PartialResult& result(size_t number) {
        return *reinterpret_cast<PartialResult*>(results_ + number * result_bytes_);
    }

    /// Where a token's heads lie side by side, the sets fetch the next tile between them, in order.
    void look_ahead(Rows& rows, const QuerySet& queries, const Tensor& tensor, uint32_t set, uint32_t column) const {
        const uint32_t sets = sets_.end - sets_.begin;
        const size_t row_bytes = size_t{tensor.shape[0]} * sizeof(uint16_t);
        const bool is_one_stream = tensor.stride[2] == row_bytes && tensor.stride[1] == sets * row_bytes;
        rows.size = tensor.shape[0];
        rows.ahead = queries.first_row(tensor).data + (size_t{column} + kTileKeys) * tensor.stride[1] +
                     (is_one_stream ? size_t{set - sets_.begin} * (kTileKeys - 1) * row_bytes : 0);
        rows.step = is_one_stream ? row_bytes : tensor.stride[1];
        rows.ahead_bytes = tile_.is_in_place() ? row_bytes : 0;
    }

    void attend(uint32_t set, uint32_t column, uint32_t end) {
        const QuerySet queries(call_, set);
        const uint32_t first = (set - sets_.begin) * count_;
        const uint16_t* masks[kMostNarrowQueries];
        for (uint32_t i = 0; i < count_; ++i) {
            masks[i] = query(first + i).mask;
        }
        tile_.start(queries, column, end);
        const Visibility visibility = tile_.look(masks, count_);
        if (visibility == Visibility::None) {
            return;
        }
        is_masked_ = visibility == Visibility::Some || tile_.count() < kTileKeys;
        for (seen_ = tile_.count(); !tile_.is_seen(seen_ - 1);) {
            --seen_;
        }
        tile_.locate(keys_.at, values_.at);
        look_ahead(keys_, queries, call_.source[kKeys], set, column);
        look_ahead(values_, queries, call_.source[kValues], set, column);
        tile_.is_in_place() ? attend_all<F16Elements>(first, first + count_)
                            : attend_all<F32Elements>(first, first + count_);
    }

    template <class Elements, uint32_t kQueries = 4>
    void attend_all(uint32_t first, uint32_t end) {
        for (; first + kQueries <= end; first += kQueries) {
            score<Elements, kQueries>(keys_, seen_, query(first).elements(), query_bytes_ / sizeof(float), scores_);
            for (uint32_t i = 0; i < kQueries; ++i) {
                if (is_masked_ && (i == 0 || query(first + i).mask != query(first + i - 1).mask)) {
                    tile_.load_mask(query(first + i).mask, mask_);
                }
                weigh(scores_ + size_t{i} * kTileKeys, query(first + i).slope, result(first + i));
            }
            add_values<Elements, kQueries>(values_, seen_, scores_, result(first).sums(),
                                           result_bytes_ / sizeof(float));
            keys_.ahead_bytes = values_.ahead_bytes = 0;
        }
        if constexpr (kQueries > 1) {
            attend_all<Elements, kQueries / 2>(first, end);
        }
    }

    /// Turns one query's scores into weights, and brings its sums so far to the same footing.
    [[gnu::noinline]] void weigh(float* scores, float slope, PartialResult& so_far) const {
        const float softcap = call_.parameters().logits.softcap;
        Floats greatest_lanes = splat(so_far.greatest);
        for (size_t key = 0; key < seen_; key += kLanes) {
            Floats logits = cap(load<Floats>(scores + key), softcap);
            logits = is_masked_ ? add_mask(logits, load<Floats>(mask_ + key), splat(slope)) : logits;
            store(scores + key, logits);
            greatest_lanes = greater(logits, greatest_lanes);
        }
        const float greatest = greatest_lane(greatest_lanes);
        Floats total = so_far.total;
        if (greatest != so_far.greatest) {
            const Floats decay = bounded_exponential(splat(so_far.greatest - greatest));
            for (size_t i = 0; i < values_.size; i += kLanes) {
                store(so_far.sums() + i, load<Floats>(so_far.sums() + i) * decay);
            }
            total *= decay;
            so_far.greatest = greatest;
        }
        for (size_t key = 0; key < seen_; key += kLanes) {
            const Floats weights = bounded_exponential(load<Floats>(scores + key) - greatest);
            store(scores + key, weights);
            total += weights;
        }
        so_far.total = total;
    }

    const Invocation& call_;
    Range sets_;
    uint32_t count_;  // of each set's queries
    size_t query_bytes_;
    size_t result_bytes_;
    KeyTile tile_;
    float* scores_;
    float* mask_;
    uint8_t* queries_;
    uint8_t* results_;
    Rows keys_ = {};
    Rows values_ = {};
    uint32_t seen_ = 0;  // no query sees the tile's keys from here on
    bool is_masked_ = false;
};

}  // namespace

size_t narrow_set_bytes(const Invocation& call) {
    return QuerySet(call, 0).size() * Query::bytes(call);
}

void attend_narrow(Team& team, const Invocation& call, Range sets, Range columns, Arena scratch, uint8_t* results) {
    NarrowAttention(team, call, sets, scratch, results).run(columns);
}

}  // namespace npu::kernels::inline NPU_ISA
