// Walks a minion's tiles and their blocks of keys, and merges the splits of a tile into its results.
#include "targets/et/device/activation.h"
#include "targets/et/device/attention/tile.h"
#include "targets/et/device/lanes.h"

namespace npu::et {
namespace {

void stage_queries(const Tile& tile) {
    constexpr uint32_t kLow = 0;
    constexpr uint32_t kHigh = 2;
    const AttentionPlan& plan = tile.plan;
    for (uint32_t row = 0; row < tile.rows; ++row) {
        const Address from = plan.queries.row(tile.token(row), tile.head(row), tile.batch);
        Address to = tile.query(row);
        for (uint32_t first = 0; first < plan.key.size; first += kAttentionPiece, to += kLineBytes) {
            const uint32_t count = plan.key.size - first;
            read<kLow>(plan.queries, from, first, count);
            read<kHigh>(plan.queries, from, first + kLineFloats, count - lesser(count, kLineFloats));
            if (plan.is_wide != 0) {
                store_line<kLow>(to);
                store_line<kHigh>(to += kLineBytes);
            } else {
                narrow_pair<kLow>();
                narrow_pair<kHigh>();
                store<Scope::Shire>(v<kLow>, to);
                store<Scope::Shire>(v<kHigh>, to + kVector);
            }
        }
        publish(tile.query(row), (to - tile.query(row)) / kLineBytes);
    }
}

/// The decays follow the states.
void publish_states(const Tile& tile) {
    publish(tile.state(0), kMostLines + 1);
    wait(Event::CacheOperations);
}

void start_states(const Tile& tile) {
    splat(v<0>, -kernels::kInfinity);
    clear(v<1>);
    for (uint32_t row = 0; row < tile.rows; ++row) {
        store_line<0>(tile.state(row));
    }
    publish_states(tile);
}

/// The number of these halves up to the last that is not minus infinity.
uint32_t visible_length(Address mask, uint32_t count, uint32_t at_least) {
    constexpr uint16_t kMasked = 0xfc00;
    const auto* const halves = pointer_to<const uint16_t>(mask);
    using Four [[gnu::may_alias]] = uint64_t;
    while (count > at_least) {
        const bool has_four = count >= 4 && address_of(halves + count) % sizeof(Four) == 0;
        if (has_four && reinterpret_cast<const Four*>(halves + count)[-1] == kMasked * uint64_t{0x0001000100010001}) {
            count -= 4;
        } else if (halves[count - 1] == kMasked) {
            --count;
        } else {
            break;
        }
    }
    return greater(count, at_least);
}

/// Drops the keys at a block's end that every row masks, which in a causal mask or a padded cache are many.
/// The engine would multiply their values by zero, and a NaN among them would spread.
Block trim(const Tile& tile, Block block) {
    if (!tile.plan.mask.present()) {
        return block;
    }
    uint32_t visible = 0;
    Address last = 0;
    for (uint32_t row = tile.rows; row-- > 0 && visible < block.count;) {
        const Address mask = tile.mask(row) + uint64_t{block.first} * 2;
        if (mask != last) {
            visible = visible_length(mask, block.count, visible);
            evict(Level::L3, mask, uint64_t{block.count} * 2);
            last = mask;
        }
    }
    wait(Event::CacheOperations);
    return {block.first, visible};
}

void attend(const Tile& tile, uint32_t begin, uint32_t end) {
    bool is_first = true;
    for (uint32_t first = begin; first < end; first += kAttentionBlock) {
        const Block block = trim(tile, {first, lesser(kAttentionBlock, end - first)});
        if (block.count == 0) {
            continue;
        }
        if (is_first) {
            stage_queries(tile);
            start_states(tile);
        }
        score_keys(tile, block);
        for (uint32_t row = 0; row < tile.rows; ++row) {
            weigh_scores(tile, block, row);
        }
        publish_states(tile);
        add_values(tile, block, is_first);
        is_first = false;
    }
    if (is_first) {
        start_states(tile);
    }
}

constexpr uint32_t kSums = 0, kTerm = 2;
constexpr auto kGreatest = v<4>;
constexpr auto kTotal = v<5>;
constexpr auto kWeight = v<6>;

NPU_INLINE Address in_split(Address address, uint32_t split) {
    return address + uint64_t{split} * AttentionLayout::kMinionBytes;
}

/// Calls `body(split)` for each split that had a block, with its share of the softmax in `kWeight`.
template <class Body>
NPU_INLINE void for_each_split(const Tile& tile, uint32_t row, uint64_t seen, Body body) {
    for (uint32_t split = 0; seen >> split != 0; ++split) {
        if ((seen >> split & 1) != 0) {
            load<Scope::Shire>(kWeight, in_split(tile.state(row), split) + kGreatestOffset);
            subtract(kWeight, kWeight, kGreatest);
            exp2(kWeight, kWeight);
            body(split);
        }
    }
}

/// Leaves the row's greatest logit, and the reciprocal of its total. Returns a bit for each split that had a block.
uint64_t merge_states(const Tile& tile, uint32_t row) {
    const AttentionPlan& plan = tile.plan;
    uint64_t seen = 0;
    splat(kGreatest, -kernels::kInfinity);
    for (uint32_t split = 0; split < plan.splits; ++split) {
        load<Scope::Shire>(kWeight, in_split(tile.state(row), split) + kGreatestOffset);
        maximum(kGreatest, kGreatest, kWeight);
        seen |= static_cast<uint64_t>(lane<0>(kWeight) != bits_of(-kernels::kInfinity)) << split;
    }
    clear(kTotal);
    for_each_split(tile, row, seen, [&](uint32_t split) {
        load<Scope::Shire>(v<kTerm>, in_split(tile.state(row), split) + kTotalOffset);
        multiply_add(kTotal, v<kTerm>, kWeight, kTotal);
    });
    fold_lanes(kTotal, add);
    if (plan.sinks.present()) {
        splat(kWeight, read_word(plan.sinks.address + uint64_t{tile.head(row)} * plan.sinks.step));
        splat(v<kTerm>, kLog2E);
        multiply(kWeight, kWeight, v<kTerm>);
        subtract(kWeight, kWeight, kGreatest);
        exp2(kWeight, kWeight);
        splat(v<kTerm>, kWeightScale);
        multiply_add(kTotal, kWeight, v<kTerm>, kTotal);
    }
    clear(v<kTerm>);
    is_equal(kWeight, kTotal, v<kTerm>);
    reciprocal(kTotal, kTotal);
    replace_where(kTotal, kWeight, v<kTerm>);  // a query with every key masked gives zeros
    return seen;
}

/// `tile` lies in the first split's memory. Each split's minion takes a part of its lines.
void merge(const Tile& tile, uint32_t part) {
    const AttentionPlan& plan = tile.plan;
    const uint32_t lines_a_row = divide_up(plan.value.size, kLineFloats);
    const uint32_t lines = tile.rows * lines_a_row;
    const uint32_t end = (part + 1) * lines / plan.splits;
    for (uint32_t line = part * lines / plan.splits; line < end;) {
        const uint32_t row = line / lines_a_row;
        const uint64_t seen = merge_states(tile, row);
        const Address output = plan.output.row(tile.head(row), tile.token(row), tile.batch);
        for (uint32_t first = line % lines_a_row * kLineFloats; first < plan.value.size && line < end;
             first += kLineFloats, ++line) {
            pairwise<kSums>([](auto sum) { clear(sum); });
            for_each_split(tile, row, seen, [&](uint32_t split) {
                load_line<kTerm>(in_split(tile.sums(row), split) + first * sizeof(float));
                pairwise<kSums, kTerm>([](auto sum, auto term) { multiply_add(sum, term, kWeight, sum); });
            });
            pairwise<kSums>([](auto sum) { multiply(sum, sum, kTotal); });
            write<kSums>(plan.output, output, first, plan.value.size - first);
        }
    }
}

}  // namespace

void run_attention(const Hart& hart, const AttentionPlan& plan) {
    const uint32_t tiles = plan.tiles * (plan.heads / plan.group) * plan.batches;
    if (plan.splits == 1) {
        for (uint32_t number = hart.worker(); number < tiles; number += hart.workers()) {
            const Tile tile(plan, number, hart.slot);
            attend(tile, 0, plan.keys);
            merge(tile, 0);
            hart.report_progress();
        }
        return;
    }
    const uint32_t number = hart.slot / plan.splits * hart.task->crew.shires + hart.shire;
    const uint32_t split = hart.slot % plan.splits;
    Tile tile(plan, number, hart.slot);
    if (number < tiles) {
        attend(tile, split * plan.split_keys, lesser((split + 1) * plan.split_keys, plan.keys));
    }
    hart.meet_shire();
    if (number < tiles) {
        tile.memory -= uint64_t{split} * AttentionLayout::kMinionBytes;
        merge(tile, split);
    }
}

}  // namespace npu::et
