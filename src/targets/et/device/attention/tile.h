// What the parts of attention share: a minion's tile of queries, and its part of the scratchpad.
//
// A row is one head of one token. The scores of a block of keys go from the engine to the scratchpad, become weights
// there in place, and go back to the engine to meet the values. Logits are in units of log2.
#pragma once

#include "targets/et/device/hart.h"

namespace npu::et {

/// The state of a row's softmax is a line: its greatest logit in each lane, and then eight parts of its total.
inline constexpr uint32_t kGreatestOffset = 0, kTotalOffset = kVector;

/// The weight of the greatest logit. With 1, those under 2^-14 would vanish in F16, and a long context has many.
inline constexpr float kWeightScale = 0x1p14F;

struct Tile {
    NPU_INLINE Tile(const AttentionPlan& plan, uint32_t number, uint32_t minion)
        : plan(plan),
          first_row(number % plan.tiles * plan.tile_rows),
          rows(lesser(plan.tile_rows, plan.tokens * plan.group - first_row)),
          shared_head(number / plan.tiles % (plan.heads / plan.group)),
          batch(number / plan.tiles / (plan.heads / plan.group)),
          query_bytes(AttentionLayout::head_bytes(plan.key.size)),
          row_bytes(query_bytes + AttentionLayout::head_bytes(plan.value.size)),
          memory(kScratchpad + uint64_t{minion} * AttentionLayout::kMinionBytes) {}

    [[nodiscard]] NPU_INLINE uint32_t token(uint32_t row) const { return (first_row + row) / plan.group; }
    [[nodiscard]] NPU_INLINE uint32_t head(uint32_t row) const {
        return shared_head * plan.group + (first_row + row) % plan.group;
    }

    [[nodiscard]] NPU_INLINE Address mask(uint32_t row) const {
        return plan.mask.row(token(row), head(row) % plan.mask_shape[0], batch % plan.mask_shape[1]);
    }

    [[nodiscard]] NPU_INLINE Address piece() const { return memory + AttentionLayout::kPiece; }
    [[nodiscard]] NPU_INLINE Address decays() const { return memory + AttentionLayout::kDecays; }
    [[nodiscard]] NPU_INLINE Address scores(uint32_t row) const {
        return memory + AttentionLayout::kScores + uint64_t{row} * AttentionLayout::kScoreStride;
    }
    [[nodiscard]] NPU_INLINE Address state(uint32_t row) const {
        return memory + AttentionLayout::kStates + uint64_t{row} * kLineBytes;
    }
    [[nodiscard]] NPU_INLINE Address query(uint32_t row) const {
        return memory + AttentionLayout::kRows + uint64_t{row} * row_bytes;
    }
    [[nodiscard]] NPU_INLINE Address sums(uint32_t row) const { return query(row) + query_bytes; }

    const AttentionPlan& plan;
    uint32_t first_row, rows;
    uint32_t shared_head, batch;
    uint32_t query_bytes, row_bytes;
    Address memory;
};

/// Up to kAttentionBlock keys.
struct Block {
    uint32_t first, count;
};

void score_keys(const Tile& tile, Block block);

/// Turns a row's scores into weights, updates its state, and notes by how much its earlier sums shrink.
void weigh_scores(const Tile& tile, Block block, uint32_t row);

void add_values(const Tile& tile, Block block, bool is_first);

}  // namespace npu::et
