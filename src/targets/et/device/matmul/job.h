// What the parts of a product share: a shire's job, its units, and where their operands lie.
#pragma once

#include "targets/et/device/hart.h"
#include "targets/et/device/lanes.h"

namespace npu::et {

/// One operand of one product of floats on the engine.
inline constexpr uint64_t kStepBytes = uint64_t{kMostLines} * kLineBytes;

/// A column's coordinates in the input, the result and the addends.
struct Position {
    uint32_t i1, i2, i3;

    [[nodiscard]] NPU_INLINE Address in(const Operand& operand) const { return operand.row(i1, i2, i3); }
};

struct Job {
    const MatMulPlan& plan;
    uint64_t matrix = 0;  // bytes into the weights

    // The block.
    uint32_t columns = 0;
    Position origin = {};
    Address list = 0;  // for an expert's columns, in place of the origin

    // The round.
    uint32_t first_panel = 0;
    uint32_t panels = 0;
    Address sums = 0;

    /// Overwrites temporaries.
    [[nodiscard]] NPU_INLINE Position position(uint32_t column) const {
        if (list == 0) {
            return {origin.i1 + column, origin.i2, origin.i3};
        }
        const uint32_t entry = read_word<Scope::Shire>(list + column * sizeof(uint32_t));
        return {entry & 0xffff, entry >> 16, 0};
    }

    [[nodiscard]] NPU_INLINE uint32_t units() const { return panels * plan.matrices * plan.splits; }

    /// A unit's sums are a line a column. A panel's units follow each other: its splits, and then the gate's.
    [[nodiscard]] NPU_INLINE Address sums_of(uint32_t unit) const {
        return sums + uint64_t{unit} * plan.block_columns * kLineBytes;
    }
};

struct Unit {
    NPU_INLINE Unit(const Job& job, uint32_t number)
        : begin(number % job.plan.splits * job.plan.split_tiles),
          end(lesser(begin + job.plan.split_tiles, job.plan.tiles)),
          sums(job.sums_of(number)) {
        const uint32_t panel = number / job.plan.splits;
        const uint32_t gated = job.plan.matrices - 1;
        first_row = (job.first_panel + (panel >> gated)) * kPanelRows;
        weights = job.plan.weights[panel & gated] + job.matrix + first_row * job.plan.row_stride;
    }

    /// In packed weights.
    [[nodiscard]] NPU_INLINE Address tile(const MatMulPlan& plan, uint32_t number) const {
        return weights + plan.format.head_bytes() + uint64_t{number} * plan.tile_bytes;
    }

    uint32_t begin, end;  // tiles
    uint32_t first_row;
    Address weights;  // the panel
    Address sums;
};

/// Every hart of the task calls this. Lists the columns that name an expert, and returns how many they are.
uint32_t list_columns(Hart& hart, const MatMulPlan& plan, uint32_t expert);

/// Every hart of the task calls one of these pairs. The first puts the block's input in the scratchpad, and the second
/// leaves the sums of a round there. With `awaits_input` it meets the shire first, once it has asked for weights.
void stage_for_vectors(const Hart& hart, const Job& job);
void multiply_on_vectors(const Hart& hart, const Job& job, bool awaits_input);

void stage_for_engine(const Hart& hart, const Job& job);
void multiply_on_engine(const Hart& hart, const Job& job, bool awaits_input);

/// Has the second harts ask for the first chunks of a round, which then travel while the harts do something else.
void prefetch_for_engine(const Hart& hart, const Job& job);

/// The tiles that fit a chunk. Two tiles share a line of the staged input, so the number is even.
NPU_INLINE uint32_t tiles_in_chunk(PanelFormat format) {
    return matmul_layout::kChunkBytes / format.expanded().tile_bytes() & ~1U;
}

/// Puts some tiles of a unit in a chunk, as the engine takes them. Plain weights stay in rows, 16 lines to a step.
void fill_chunk(const MatMulPlan& plan, const Unit& unit, uint32_t first, uint32_t tiles, Address chunk);

/// The same, for a convolution.
void gather_patches(const MatMulPlan& plan, const Unit& unit, uint32_t first, uint32_t tiles, Address chunk);

/// These two multiply a chunk by one tile of staged columns, and add that to their sums.
struct ChunkProduct {
    Address chunk;
    Address staged;
    Address sums;
    uint32_t columns;
    uint32_t first, tiles;
    bool loads_sums, stores_sums;
};
void multiply_codes(const Job& job, const Unit& unit, const ChunkProduct& product);
void multiply_floats(const Job& job, const Unit& unit, const ChunkProduct& product);

}  // namespace npu::et
