// The engine's inner loops. A is the staged input and B the weights, so a row of the result is a column's 16 sums.
// While one product runs, the operands of the next load into the other half of the L1 scratchpad.
#include "targets/et/device/isa/engine.h"
#include "targets/et/device/lanes.h"
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

using engine::Elements;
using engine::Product;

constexpr uint32_t kCodeSums = 16;  // the first register of the sums. The engine's results take those below.

NPU_INLINE void add_results() {
    unroll<kCodeSums>(NPU_STEP(I) { add(v<kCodeSums + I>, v<kCodeSums + I>, v<I>); });
}

/// The offsets times the input's sums over each group are a product of their own, in F32.
void add_offsets(const Job& job, const ChunkProduct& product, uint32_t rows) {
    constexpr uint32_t kSumLines = 0;
    constexpr uint32_t kOffsetLines = 16;
    const PanelFormat format = job.plan.format.expanded();
    const uint64_t group_bytes = uint64_t{format.group_lines()} * kLineBytes;
    const Address sums = product.staged + PanelFormat::staged_code_bytes(job.plan.tiles);
    Address offsets = product.chunk + group_bytes - kLineBytes;
    const uint32_t end = (product.first + product.tiles) * format.tile_groups();
    for (uint32_t group = product.first * format.tile_groups(); group < end;) {
        const uint32_t count = lesser(end - group, kLineFloats - group % kLineFloats);
        engine::load(Event::FirstLoad, kSumLines, rows, sums + uint64_t{group / kLineFloats} * kLineBytes,
                     format.staged_sum_bytes(job.plan.tiles));
        engine::load(Event::SecondLoad, kOffsetLines, count, offsets, group_bytes);
        wait(Event::FirstLoad);
        wait(Event::SecondLoad);
        Product(Elements::F32, rows, count).start(kSumLines, kOffsetLines, true, group % kLineFloats);
        wait(Event::Multiply);
        add_results();
        group += count;
        offsets += count * group_bytes;
    }
}

/// Takes two tiles at a time, which share their lines of the input.
template <uint32_t Group>
void multiply_groups(const ChunkProduct& product, uint32_t rows, uint64_t group_bytes) {
    constexpr uint32_t kPairLines = PanelFormat::kStagedPairLines;
    constexpr uint32_t kWords = Group / 4;
    constexpr uint32_t kGroupsAPair = 2 * kTileDepth / Group;
    constexpr uint32_t kWeightLines[2] = {2 * kPairLines, 2 * kPairLines + 1 + kWords};
    const Product multiplication(Elements::Int8, rows, kWords);
    Address input = product.staged + uint64_t{product.first / 2} * kPairLines * kLineBytes;
    Address weights = product.chunk;
    uint32_t input_lines = 0;
    engine::load(Event::FirstLoad, input_lines, kPairLines, input);
    engine::load(Event::SecondLoad, kWeightLines[0], 1 + kWords, weights);
    uint32_t left = product.tiles * kTileDepth / Group;
    while (left > 0) {
        wait(Event::FirstLoad);
        unroll<kGroupsAPair>(NPU_STEP(I) {
            if (left == 0) {
                return;
            }
            wait(Event::SecondLoad);
            multiplication.start(input_lines, kWeightLines[I % 2] + 1, true, I * kWords);
            if (--left > 0) {
                engine::load(Event::SecondLoad, kWeightLines[1 - I % 2], 1 + kWords, weights += group_bytes);
            }
            if (I == 0 && left >= kGroupsAPair) {
                engine::load(Event::FirstLoad, kPairLines - input_lines, kPairLines,
                             input += uint64_t{kPairLines} * kLineBytes);
            }
            engine::rescale(rows, kWeightLines[I % 2], engine::kToFloat, engine::kTimesColumnFactors);
            engine::rescale(rows, input_lines + 8 + I * Group / kTileDepth, engine::kTimesRowFactors);
            wait(Event::Rescale);
            add_results();
        });
        input_lines = kPairLines - input_lines;
    }
}

/// Undoes the powers of two by which the weights and the input were divided.
void apply_factors(PanelFormat format, const Unit& unit, const ChunkProduct& product, uint32_t rows) {
    if (format.bits == 32) {
        return;
    }
    engine::load(Event::FirstLoad, 0, 1, product.staged);
    if (format.is_packed) {
        engine::load(Event::SecondLoad, 1, 1, unit.weights);
        wait(Event::SecondLoad);
    }
    wait(Event::FirstLoad);
    engine::rescale(rows, 0, engine::kTimesRowFactors, format.is_packed ? engine::kTimesColumnFactors : 0);
    wait(Event::Rescale);
}

}  // namespace

void multiply_codes(const Job& job, const Unit& unit, const ChunkProduct& product) {
    const PanelFormat format = job.plan.format.expanded();
    const uint32_t rows = engine_rows(product.columns);
    const uint64_t group_bytes = uint64_t{format.group_lines()} * kLineBytes;
    if (product.first == unit.begin) {
        unroll<32 - kCodeSums>(NPU_STEP(I) { clear(v<kCodeSums + I>); });
    } else if (product.loads_sums) {
        engine::load_rows<kCodeSums>(product.columns, product.sums, kLineBytes);
    }
    format.group == 16 ? multiply_groups<16>(product, rows, group_bytes)
                       : multiply_groups<32>(product, rows, group_bytes);
    if (format.has_offsets) {
        add_offsets(job, product, rows);
    }
    if (product.stores_sums) {
        engine::store_rows<kCodeSums>(product.columns, product.sums, kLineBytes);
    }
}

void multiply_floats(const Job& job, const Unit& unit, const ChunkProduct& product) {
    constexpr uint32_t kWeightLines = 2 * kMostLines;
    const PanelFormat format = job.plan.format;
    const uint32_t rows = engine_rows(product.columns);
    const uint32_t steps_a_tile = format.bits / 16;
    const uint32_t steps = product.tiles * steps_a_tile;
    const Product multiplication(format.bits == 16 ? Elements::F16 : Elements::F32, rows);
    const bool is_first = product.first == unit.begin;
    Address input = product.staged + kLineBytes + uint64_t{product.first} * steps_a_tile * kStepBytes;
    engine::load(Event::FirstLoad, 0, rows, input);
    if (product.loads_sums) {
        engine::load_rows(product.columns, product.sums, kLineBytes);
    }
    for (uint32_t step = 0; step < steps; ++step) {
        const Address weights = product.chunk + step * kStepBytes;
        if (format.is_packed) {
            engine::stream(weights);
        } else {
            wait(Event::Multiply);
            engine::load(Event::SecondLoad, kWeightLines, kMostLines, weights, kLineBytes,
                         engine::Transform::TransposeWords);
            wait(Event::SecondLoad);
        }
        wait(Event::FirstLoad);
        multiplication.start(step % 2 * kMostLines, format.is_packed ? engine::kStreamed : kWeightLines,
                             is_first && step == 0);
        if (step + 1 < steps) {
            engine::load(Event::FirstLoad, (step + 1) % 2 * kMostLines, rows, input += kStepBytes);
        }
    }
    wait(Event::Multiply);
    if (product.first + product.tiles == unit.end) {
        apply_factors(format, unit, product, rows);
    }
    if (product.stores_sums) {
        engine::store_rows(product.columns, product.sums, kLineBytes);
    }
}

}  // namespace npu::et
