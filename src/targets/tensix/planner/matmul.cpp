// Chooses how a product's operands are read, and the way and the patches that a rough count of cycles favours.
#include <algorithm>
#include <bit>
#include <limits>

#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/matmul/plan.h"
#include "targets/tensix/planner/arena.h"
#include "targets/tensix/planner/families.h"

namespace npu::tensix {
namespace {

using namespace matmul_slot;
using namespace device;
using Way = MatMulPlan::Way;

constexpr uint32_t kMostBands = 16;
constexpr uint32_t kMostRows = 128;

// Cycles and bytes, near enough for both chips.
constexpr double kDramBytesPerCycle = 300, kBroadcastBytesPerCycle = 16;
constexpr double kCyclesPerRead = 80, kCyclesPerChunk = 1500, kCyclesPerPatch = 2000;
constexpr double kCyclesPerAccumulatedRow = 20, kCyclesPerFeed = 3500, kCyclesPerPass = 4000;

/// Whether the NoC can move its rows to or from a panel of this format.
bool is_direct(const Operand& operand, Format format, uint32_t alignment = noc::kReadAlignment) {
    bool is_aligned = operand.address % alignment == 0;
    for (uint32_t dimension = 1; dimension < kDimensions; ++dimension) {
        is_aligned = is_aligned && (operand.shape[dimension] == 1 || operand.stride[dimension] % alignment == 0);
    }
    return is_aligned && operand.layout == kPlain &&
           (operand.tiling.bands == 0 || operand.address >= operand.tiling.end()) && is_float(operand.type) &&
           format_of(operand.type) == format && operand.stride[0] == bytes_of(format);
}

/// How many bands at the start of each matrix lie in DRAM as faces.
uint32_t count_face_bands(const Operand& weights) {
    const uint32_t all = divide_up(weights.shape[1], kFaceSide);
    const Tiling& tiling = weights.tiling;
    const uint64_t band_bytes = uint64_t{kFaceSide} * tiling.pitch;
    if (weights.layout != kPlain) {
        return all;
    }
    if (tiling.bands == 0 || weights.type != Type::F16 || weights.stride[0] != 2 || weights.stride[1] != tiling.pitch ||
        2 * uint64_t{weights.shape[0]} > tiling.pitch || weights.address < tiling.begin ||
        (weights.address - tiling.begin) % band_bytes != 0) {
        return 0;
    }
    for (uint32_t dimension = 2; dimension < kDimensions; ++dimension) {
        if (weights.shape[dimension] > 1 && weights.stride[dimension] % band_bytes != 0) {
            return 0;
        }
    }
    const uint64_t last = weights.address + weights.offset_of(0, weights.shape[2] - 1, weights.shape[3] - 1);
    return last >= tiling.end() ? 0
                                : static_cast<uint32_t>(std::min<uint64_t>(all, (tiling.end() - last) / band_bytes));
}

Format format_of_weights(const Operand& weights, const Operand& input) {
    if (weights.layout != kPlain) {
        return Format::Bfp8;
    }
    // Fp16 flushes inputs below 2^-14. What is multiplied by anything but weights may be probabilities, which need
    // more.
    if (weights.type == Type::F16 && (weights.constant != 0 || input.type == Type::F16)) {
        return Format::Fp16;
    }
    return weights.type == Type::F16 ? Format::Fp32 : format_of(weights.type);
}

MatMulPlan choose_access(const Task& task) {
    const Operand& weights = task.source[kWeights];
    const Operand& gate = task.source[kGate].present() ? task.source[kGate] : weights;
    const Operand& input = task.source[kInput];
    MatMulPlan plan = {};
    plan.weight_format = format_of_weights(weights, input);
    plan.input_format = plan.weight_format == Format::Fp16 && input.type == Type::F16 ? Format::Fp16 : Format::Fp32;
    plan.are_inputs_direct = is_direct(input, plan.input_format);
    plan.is_result_direct = is_direct(task.destination, Format::Fp32, noc::kWriteAlignment);
    plan.are_weights_direct = is_direct(weights, plan.weight_format) && is_direct(gate, plan.weight_format);
    if (plan.weight_format == Format::Fp16 || plan.weight_format == Format::Bfp8) {
        plan.face_bands = std::min(count_face_bands(weights), count_face_bands(gate));
    }
    return plan;
}

class Search {
public:
    Search(const Task& task, GridSize grid)
        : task_(task),
          grid_(grid),
          access_(choose_access(task)),
          rows_(task.destination.shape[1]),
          bands_(divide_up(task.destination.shape[0], kFaceSide)),
          depth_(task.source[kInput].shape[0]),
          matrices_(task.destination.shape[2] * task.destination.shape[3]),
          sides_(task.source[kGate].present() ? 2 : 1) {}

    MatMulPlan run() {
        const bool streams_inputs = access_.are_inputs_direct && depth_ % kFaceSide == 0;
        const bool is_all_faces = access_.face_bands == bands_;
        if (streams_inputs && is_all_faces && matrices_ == 1) {
            try_broadcast();
        }
        const bool can_share =
            streams_inputs && access_.is_result_direct && (access_.are_weights_direct || is_all_faces);
        for (uint32_t bands = 1; bands <= std::min(bands_, kMostBands); ++bands) {
            for (uint32_t rows = kRowsAtOnce; rows < std::min(rows_, kMostRows) + kRowsAtOnce; rows += kRowsAtOnce) {
                try_apart(rows, bands);
                if (can_share && rows_ > kRowsAtOnce && rows <= rows_of_block(bands)) {
                    try_together(rows, bands, false);
                    try_together(rows, bands, true);
                }
            }
        }
        return best_;
    }

private:
    [[nodiscard]] MatMulPlan with_patches(Way way, uint32_t rows, uint32_t bands, uint32_t depth,
                                          uint32_t slots) const {
        MatMulPlan plan = access_;
        plan.way = way;
        plan.rows = rows;
        plan.bands = bands;
        plan.depth = depth;
        plan.slots = plan.weight_slots = slots;
        plan.down = divide_up(rows_, rows);
        plan.across = divide_up(bands_, bands);
        return plan;
    }

    bool lay_out(MatMulPlan& plan) const {
        const uint64_t sums = uint64_t{plan.rows} * plan.bands * kFaceSide * sizeof(float);
        Arena arena;
        arena.take(sums);
        plan.gate_sums = arena.take(sides_ == 2 ? sums : 0);
        plan.addends = arena.take(task_.source[kBias].present() || task_.source[kResidual].present() ? sums : 0);
        plan.input_slot_bytes = plan.rows * plan.depth * bytes_of(plan.input_format);
        plan.weight_slot_bytes = Panel{0, plan.weight_format, Form::Faces, plan.depth, plan.bands}.bytes();
        plan.inputs = arena.take(plan.way == Way::Broadcast ? uint64_t{rows_} * round_up(depth_, kPackedDepthUnit) *
                                                                  bytes_of(plan.input_format)
                                                            : uint64_t{plan.slots} * plan.input_slot_bytes);
        plan.weights = arena.take(uint64_t{plan.weight_slots} * plan.weight_slot_bytes);
        return arena.fits();
    }

    [[nodiscard]] uint32_t chunks(const MatMulPlan& plan) const { return sides_ * divide_up(depth_, plan.depth); }

    /// Of a patch's steps. The unpackers and the matrix unit overlap only with the crew.
    [[nodiscard]] double compute_cycles(const MatMulPlan& plan) const {
        const uint32_t block = std::min(plan.rows, rows_of_block(plan.bands));
        const double matrix = block * plan.bands / 2.0;
        const double unpackers = 3.0 * std::min(block, rows_) + (plan.face_bands != 0 ? 16.0 : 48.0) * plan.bands + 40;
        const double step = plan.way == Way::Together ? std::max(matrix, unpackers) : matrix + unpackers;
        return step * sides_ * divide_up(depth_, kFaceSide) * divide_up(plan.rows, block);
    }

    /// For reading each operand so many times.
    [[nodiscard]] double dram_cycles(uint32_t inputs, uint32_t weights) const {
        const double bytes = 1.0 * inputs * rows_ * bytes_of(access_.input_format) +
                             1.0 * weights * bands_ * kFaceSide * bytes_of(access_.weight_format);
        return bytes * depth_ * sides_ * matrices_ / kDramBytesPerCycle;
    }

    void consider(MatMulPlan plan, double cycles) {
        if (cycles < least_cycles_ && lay_out(plan)) {
            least_cycles_ = cycles;
            best_ = plan;
        }
    }

    void try_apart(uint32_t rows, uint32_t bands) {
        const MatMulPlan plan = with_patches(Way::Apart, rows, bands, kLargestBlock, 2);
        const auto rounds =
            static_cast<double>(divide_up<uint64_t>(uint64_t{plan.down} * plan.across * matrices_, grid_.cores()));
        const uint32_t real_rows = std::min(rows, rows_);
        const uint32_t reads = real_rows + bands * (plan.face_bands != 0 ? 4 : kFaceSide);
        const double chunk = kCyclesPerChunk + kCyclesPerRead * reads + kCyclesPerAccumulatedRow * real_rows * bands;
        const double own = rounds * (compute_cycles(plan) + chunks(plan) * chunk + kCyclesPerPatch);
        consider(plan, std::max(own, dram_cycles(plan.across, plan.down)) + kCyclesPerPatch);
    }

    void try_broadcast() {
        if (rows_ > kSourceRows || depth_ > UINT16_MAX - kPackedDepthUnit) {
            return;
        }
        const uint32_t rounds = divide_up(bands_, kDstRows / round_up(rows_, kRowsAtOnce) * grid_.cores());
        const uint32_t bands = divide_up(bands_, rounds * grid_.cores());
        // A chunk is a few pages, so that the first comes soon and the last takes little time.
        const uint32_t row_bytes = std::clamp(2048 / std::bit_ceil(bands), 128U, 512U);
        const uint32_t depth = row_bytes / bytes_of(access_.weight_format);
        const MatMulPlan plan = with_patches(Way::Broadcast, round_up(rows_, kRowsAtOnce), bands, depth, kMostSlots);
        const double sending = 1.0 * rows_ * depth_ * bytes_of(plan.input_format) / kBroadcastBytesPerCycle;
        consider(plan,
                 std::max(rounds * (sending + compute_cycles(plan)), dram_cycles(1, 1)) + rounds * kCyclesPerPatch);
    }

    void try_together(uint32_t rows, uint32_t bands, bool is_turned) {
        MatMulPlan plan = with_patches(Way::Together, rows, bands, 256, 4);
        plan.is_turned = is_turned;
        plan.down = divide_up(plan.down, is_turned ? grid_.columns : grid_.rows);
        plan.across = divide_up(plan.across, is_turned ? grid_.rows : grid_.columns);
        MatMulPlan keeping = plan;
        keeping.keeps_weights = true;
        keeping.weight_slots = chunks(plan);
        // Where the weights are too deep to stay, the start matters less than the barrier after each chunk.
        MatMulPlan deep = plan;
        deep.depth = 640;
        deep.slots = deep.weight_slots = 3;
        if (chunks(plan) >= plan.slots) {
            plan = lay_out(keeping) ? keeping : deep;
        }
        const double passes = 1.0 * plan.down * plan.across * matrices_;
        const double pass = std::max(compute_cycles(plan), chunks(plan) * kCyclesPerFeed) + kCyclesPerPass;
        // The two overlap, but neither hides the other entirely.
        const double dram = dram_cycles(plan.across, plan.keeps_weights ? 1 : plan.down);
        consider(plan, std::max(passes * pass, dram) + std::min(passes * pass, dram) / 4 + 2 * kCyclesPerFeed);
    }

    const Task& task_;
    GridSize grid_;
    MatMulPlan access_;
    uint32_t rows_, bands_, depth_, matrices_, sides_;
    MatMulPlan best_ = {};
    double least_cycles_ = std::numeric_limits<double>::infinity();
};

Task columns_of(Task task, uint32_t first, uint32_t count) {
    task.destination = slice(task.destination, 0, first, count);
    for (const uint32_t slot : {kWeights, kGate, kBias, kResidual}) {
        if (Operand& operand = task.source[slot]; operand.present()) {
            operand = slice(operand, slot < kBias ? 1 : 0, first, count);
        }
    }
    return task;
}

void plan_one_way(Builder& builder, Task task) {
    MatMulPlan plan = Search(task, builder.grid()).run();
    const uint64_t patches = uint64_t{plan.down} * plan.across * task.destination.shape[2] * task.destination.shape[3];
    const uint32_t cores = builder.grid().cores();
    task.family = Family::MatMul;
    task.workers = plan.way == Way::Apart ? static_cast<uint32_t>(std::min<uint64_t>(patches, cores)) : cores;
    const bool is_broadcast = plan.way == Way::Broadcast;
    for (uint32_t patch = 0; patch < (is_broadcast ? plan.across : 1); patch += cores) {
        plan.first_band = patch * plan.bands;
        task.set_plan(plan);
        if (is_broadcast && !builder.may_be_writing(task.source[kWeights]) &&
            !builder.may_be_writing(task.source[kGate])) {
            builder.skip_barrier();
        }
        builder.add(task);
    }
}

/// The last rows of tiled weights are plain, and would keep the rest from the fast ways.
void plan_product(Builder& builder, const Task& task) {
    const uint32_t columns = task.destination.shape[0];
    if (const uint32_t tiled = choose_access(task).face_bands * kFaceSide; tiled != 0 && tiled < columns) {
        plan_one_way(builder, columns_of(task, 0, tiled));
        plan_one_way(builder, columns_of(task, tiled, columns - tiled));
    } else {
        plan_one_way(builder, task);
    }
}

/// Only one of the gate and the weights could be packed, so each has a product of its own.
void plan_halves(Builder& builder, const Task& task) {
    Task half = {.op = Op::MatMul};
    Task glu = {.op = Op::Glu, .destination = task.destination};
    glu.parameters.activation = task.parameters.matmul.activation;
    half.source[kInput] = task.source[kInput];
    for (const uint32_t side : {0, 1}) {
        half.source[kWeights] = task.source[side == 0 ? kGate : kWeights];
        half.destination = glu.source[side] = builder.borrow(Type::F32, std::to_array(task.destination.shape));
        plan_product(builder, half);
    }
    builder.barrier();
    plan_rows(builder, glu);
}

}  // namespace

bool can_plan_matmul(const Command& command, std::span<const View> views) {
    const View& result = views[command.destination];
    const auto can_add = [&](uint32_t slot) {
        if (!has(command, slot)) {
            return true;
        }
        const View& addend = views[command.source[slot]];
        return addend.shape[0] == result.shape[0] && (addend.shape[1] == 1 || addend.shape[1] == result.shape[1]);
    };
    // The matrix unit keeps 11 bits of an input.
    return command.parameters.matmul.exact_input == 0 && !has(command, kExperts) &&
           (command.flags & command_flag::kOverwritesInput) == 0 && can_add(kBias) && can_add(kResidual);
}

void plan_matmul(Builder& builder, Task task) {
    const Operand& gate = task.source[kGate];
    if (gate.present() && gate.layout != task.source[kWeights].layout) {
        plan_halves(builder, task);
    } else {
        plan_product(builder, task);
    }
}

}  // namespace npu::tensix
