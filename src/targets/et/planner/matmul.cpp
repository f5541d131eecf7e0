// Cuts a product into jobs for the shires, and units for their harts or minions. Where both the vector units and the
// engine could run it, the number of columns alone decides. Rough costs in cycles pick the rest, and affect only speed.
#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/memory/range.h"
#include "targets/et/device/activation.h"
#include "targets/et/planner/scene.h"
#include "targets/et/weights.h"

namespace npu::et {
namespace {

using namespace matmul_slot;
using namespace matmul_layout;

/// The vector units read the weights again for each column, and gain nothing from larger blocks.
constexpr uint32_t kMostVectorColumns = 8;

/// Of a shire's round on the vector units. All shires' longer rounds would push the harts' stacks out of the L3.
constexpr uint32_t kRoundBytes = 300 << 10;

/// Of a split. With fewer, a worker would spend more on finding its tiles than on them.
constexpr uint32_t kFewestTiles = 4;

/// What it costs to start and end a unit, and to add one more split to a line of results.
constexpr double kUnitCycles = 1500, kSplitCycles = 100;
constexpr double kStagingCyclesATile = 250;
constexpr double kShireBytesACycle = 50;  // from the L3

uint32_t tiles_of(const MatMulPlan& plan) {
    return divide_up(plan.depth, kTileDepth);
}

uint64_t jobs_of(const MatMulPlan& plan) {
    return uint64_t{plan.ranges} * plan.blocks * plan.batches[0] * plan.batches[1];
}

uint32_t workers_of(const MatMulPlan& plan) {
    return plan.on_engine != 0 ? kMinions : kHarts;
}

/// One worker's time for a tile of weights and a block's columns. The engine shares the scratchpad's banks with the
/// filling of its chunks, and nibbles take long to widen.
double tile_cycles(const MatMulPlan& plan) {
    const double lines = static_cast<double>(plan.format.expanded().tile_bytes()) / kLineBytes;
    if (plan.on_engine == 0) {
        return lines * 50 + plan.block_columns * 500.0;
    }
    const double product = plan.block_columns * (plan.format.bits == 32 ? 68.0 : 34.0) + lines * 32;
    return std::max(product, plan.format.bits == 4 ? lines * 110 : 0);
}

uint64_t staged_bytes(const MatMulPlan& plan, uint32_t columns) {
    const uint64_t tiles = tiles_of(plan);
    return plan.on_engine != 0
               ? divide_up<uint64_t>(columns, plan.format.tile_columns()) * plan.format.staged_bytes(tiles)
               : columns * tiles * kTileDepth * sizeof(float);
}

/// Sets the splits and the rounds. Returns the cycles of a job's rounds.
double choose_splits(MatMulPlan& plan) {
    const uint32_t tiles = tiles_of(plan);
    const uint32_t workers = workers_of(plan);
    const uint32_t most_units = kSumBytes / kLineBytes / plan.block_columns;
    const uint32_t most_panels = plan.on_engine != 0
                                     ? plan.range_panels
                                     : std::max(kRoundBytes / (tiles * plan.format.tile_bytes() * plan.matrices), 1U);
    double least = std::numeric_limits<double>::infinity();
    // A split starts at an even tile, which the staged codes need.
    for (uint32_t wanted = 1; wanted <= workers && wanted * plan.matrices <= most_units; ++wanted) {
        const auto split_tiles =
            std::max(static_cast<uint32_t>(divide_up<uint64_t>(tiles, uint64_t{2} * wanted) * 2), kFewestTiles);
        const auto splits = divide_up(tiles, split_tiles);
        const uint32_t panel_units = splits * plan.matrices;
        const uint32_t round_panels = std::min({plan.range_panels, most_panels, most_units / panel_units});
        const auto round_cycles = [&](uint64_t panels) {
            return static_cast<double>(divide_up<uint64_t>(panels * panel_units, workers)) *
                       (split_tiles * tile_cycles(plan) + kUnitCycles) +
                   static_cast<double>(divide_up<uint64_t>(panels * plan.block_columns, kHarts) * panel_units) *
                       kSplitCycles;
        };
        const uint32_t whole_rounds = plan.range_panels / round_panels;
        const double cycles =
            whole_rounds * round_cycles(round_panels) + round_cycles(plan.range_panels % round_panels);
        if (cycles < least) {
            least = cycles;
            plan.split_tiles = split_tiles;
            plan.splits = splits;
            plan.round_panels = round_panels;
        }
    }
    return least;
}

/// Returns the cycles of the whole product with blocks of at most `columns`.
double cut_into_jobs(MatMulPlan& plan, uint32_t columns, uint32_t shires) {
    const uint32_t unit = plan.on_engine != 0 ? plan.format.tile_columns() : 1;
    const auto panels = divide_up<uint64_t>(plan.rows, kPanelRows);
    const uint64_t even = divide_up<uint64_t>(plan.columns, divide_up<uint64_t>(plan.columns, columns) * unit) * unit;
    plan.block_columns = static_cast<uint32_t>(std::min<uint64_t>(even, plan.columns));
    const auto blocks = divide_up(plan.columns, plan.block_columns);
    plan.blocks = plan.expert_slots != 0 ? 1 : blocks;  // an expert's job has all its blocks
    plan.ranges = 1;
    plan.range_panels =
        static_cast<uint32_t>(divide_up<uint64_t>(panels, std::max<uint64_t>(shires / jobs_of(plan), 1)));
    plan.ranges = static_cast<uint32_t>(divide_up<uint64_t>(panels, plan.range_panels));
    const double tiles = tiles_of(plan);
    const double bytes = tiles * plan.format.tile_bytes() * plan.range_panels * plan.matrices;
    const double staging = tiles * plan.block_columns / kHarts * kStagingCyclesATile;
    const uint64_t blocks_a_shire = divide_up<uint64_t>(jobs_of(plan), shires) * blocks / plan.blocks;
    return static_cast<double>(blocks_a_shire) * (staging + std::max(choose_splits(plan), bytes / kShireBytesACycle));
}

/// Fails if not even the smallest block's input fits the scratchpad.
bool choose_blocks(MatMulPlan& plan, uint32_t shires) {
    const MatMulPlan bare = plan;
    double least = std::numeric_limits<double>::infinity();
    const uint32_t most = plan.on_engine != 0 ? kMostColumns : kMostVectorColumns;
    const uint32_t step = plan.on_engine != 0 ? plan.format.tile_columns() : 1;
    for (uint32_t columns = step; columns <= most && columns < plan.columns + step; columns += step) {
        if (plan.depth > kStagedBytes || staged_bytes(bare, columns) > kStagedBytes) {
            break;
        }
        MatMulPlan candidate = bare;
        if (const double cycles = cut_into_jobs(candidate, columns, shires); cycles < least) {
            least = cycles;
            plan = candidate;
        }
    }
    return plan.blocks != 0;
}

/// Where an expert has enough columns on average, they are multiplied together. Else each column is a batch.
bool set_experts(const Scene& scene, const Command& command, bool engine_may, MatMulPlan& plan) {
    const View& weights = scene.source(command, kWeights);
    const uint32_t slots = scene.views[command.destination].shape[1];
    const uint32_t tokens = scene.views[command.destination].shape[2];
    const uint32_t columns = slots * tokens;
    const uint32_t mean = columns / weights.shape[2];
    plan.experts = scene.indices(scene.source(command, kExperts), weights.shape[2]);
    std::ranges::fill(plan.repeats, 1);
    if (engine_may && mean >= scene.tuning.crossover[static_cast<uint32_t>(weights.type)] && columns <= kMostListed) {
        plan.expert_slots = slots;
        plan.tokens = tokens;
        plan.columns = std::min({2 * mean, columns, kMostColumns});
        plan.batches[0] = weights.shape[2] + 1;
        plan.batches[1] = 1;
    } else {
        plan.columns = 1;
        plan.batches[0] = slots;
        plan.batches[1] = tokens;
        for (Operand* operand : {&plan.input, &plan.output, &plan.addends[0], &plan.addends[1]}) {
            operand->stride[2] = std::exchange(operand->stride[1], operand->stride[0]);
        }
    }
    const uint32_t inputs = scene.source(command, kInput).shape[1];
    return inputs == 1 || inputs == slots;
}

std::optional<Task> make_task(MatMulPlan plan, uint32_t shires) {
    if (!choose_blocks(plan, shires) || jobs_of(plan) > kMaxExtent) {
        return std::nullopt;
    }
    plan.panels = divide_up(plan.rows, kPanelRows);
    plan.tiles = tiles_of(plan);
    plan.tile_bytes = plan.format.tile_bytes();
    plan.jobs = static_cast<uint32_t>(jobs_of(plan));
    const uint64_t units = uint64_t{plan.round_panels} * plan.matrices * plan.splits;
    const Crew crew = {static_cast<uint8_t>(std::min(plan.jobs, shires)),
                       static_cast<uint8_t>(plan.on_engine != 0 ? kHarts : std::min<uint64_t>(units, kHarts))};
    return Task{.kernel = Kernel::MatMul, .crew = crew, .matmul = plan};
}

bool place_weights(const Scene& scene, const Command& command, bool is_packed, MatMulPlan& plan) {
    const View& weights = scene.source(command, kWeights);
    const View& gate = has(command, kGate) ? scene.source(command, kGate) : weights;
    plan.matrices = has(command, kGate) ? 2 : 1;
    if (is_packed) {
        const PackedShape shape(weights);
        plan.format = shape.format;
        plan.weights[0] = scene.packed(weights);
        plan.weights[1] = scene.packed(gate);
        plan.row_stride = shape.panel_bytes / kPanelRows;
        plan.matrix_stride[0] = shape.matrix_bytes;
        plan.matrix_stride[1] = shape.matrix_bytes * weights.shape[2];
        return true;
    }
    plan.format = {static_cast<uint8_t>(8 * traits(weights.type).bytes), 0, false, false};
    plan.weights[0] = scene.plain(weights);
    plan.weights[1] = scene.plain(gate);
    plan.row_stride = weights.stride[1];
    std::copy_n(weights.stride + 2, 2, plan.matrix_stride);
    return (weights.type == Type::F32 || weights.type == Type::F16) && has_dense_rows(weights) &&
           std::ranges::equal(weights.stride, gate.stride);
}

bool set_finish(const Scene& scene, const Command& command, MatMulPlan& plan) {
    plan.activation = command.parameters.matmul.activation;
    return is_vectorised(plan.activation) && scene.repeating(command, kBias, plan.addends[0]) &&
           scene.repeating(command, kResidual, plan.addends[1]);
}

}  // namespace

bool finishes_matmul(const Scene& scene, const Command& command) {
    MatMulPlan plan = {};
    return set_finish(scene, command, plan);
}

std::optional<Task> plan_matmul(const Scene& scene, const Command& command, bool is_packed) {
    const View& weights = scene.source(command, kWeights);
    const View& input = scene.source(command, kInput);
    const std::optional<Operand> x = scene.operand(input);
    const std::optional<Operand> output = scene.operand(scene.views[command.destination]);
    MatMulPlan plan = {};
    if (!x || !output || !place_weights(scene, command, is_packed, plan) || !set_finish(scene, command, plan)) {
        return std::nullopt;
    }
    plan.input = *x;
    plan.output = *output;
    plan.depth = weights.shape[0];
    plan.rows = weights.shape[1];
    plan.columns = input.shape[1];
    for (uint32_t d = 0; d < 2; ++d) {
        plan.batches[d] = input.shape[2 + d];
        plan.repeats[d] = input.shape[2 + d] / weights.shape[2 + d];
    }
    const bool engine_may =
        has_dense_rows(input) && (command.parameters.matmul.exact_input == 0 || plan.format.bits == 32);
    if (has(command, kExperts) && !set_experts(scene, command, engine_may, plan)) {
        return std::nullopt;
    }
    const bool is_batch =
        plan.expert_slots != 0 || plan.columns >= scene.tuning.crossover[static_cast<uint32_t>(weights.type)];
    plan.on_engine = 1;
    const std::optional<Task> task =
        engine_may && (is_batch || !is_packed) ? make_task(plan, scene.shires) : std::nullopt;
    if (task || !is_packed || plan.expert_slots != 0) {
        return task;
    }
    plan.on_engine = 0;
    return make_task(plan, scene.shires);
}

std::optional<Task> plan_convolution(const Scene& scene, const Command& command) {
    const View& kernels = scene.source(command, 0);
    const View& image = scene.source(command, 1);
    const View& result = scene.views[command.destination];
    const std::optional<Operand> x = scene.operand(kernels);
    const std::optional<Operand> output = scene.operand(result);
    const uint64_t depth = uint64_t{kernels.shape[0]} * kernels.shape[1] * kernels.shape[2];
    const uint64_t pixels = uint64_t{result.shape[0]} * result.shape[1];
    if (!x || !output || !is_dense(kernels) || !is_dense(result) ||
        std::max({depth, pixels, extent_of(image).size()}) > kMaxExtent) {
        return std::nullopt;
    }
    MatMulPlan plan = {};
    plan.format = {32, 0, false, false};
    plan.on_engine = 1;
    plan.rows = static_cast<uint32_t>(pixels);
    plan.depth = static_cast<uint32_t>(depth);
    plan.columns = kernels.shape[3];
    plan.batches[0] = image.shape[3];
    plan.batches[1] = plan.repeats[0] = plan.repeats[1] = plan.matrices = 1;
    plan.weights[0] = scene.plain(image);
    plan.matrix_stride[0] = image.stride[3];
    plan.input = {x->address, {x->stride[2], 0, 0}, x->step, x->is_half};
    plan.output = {output->address, {output->stride[1], output->stride[2], 0}, output->step, output->is_half};
    plan.patches = {command.parameters.convolution,
                    {kernels.shape[0], kernels.shape[1]},
                    {image.shape[0], image.shape[1]},
                    result.shape[0],
                    {}};
    std::copy_n(image.stride, 3, plan.patches.stride);  // those that matter are below the image's size
    return make_task(plan, scene.shires);
}

}  // namespace npu::et
