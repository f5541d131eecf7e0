// Chooses how a product's operands are read, and the way and the patches that a rough count of cycles favours.
#include <algorithm>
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
constexpr uint32_t kMostRows = 256;
constexpr uint32_t kLargestBroadcast = 256 * 1024;

// Cycles and bytes, near enough for both chips.
constexpr double kDramBytesPerCycle = 300;
constexpr double kCyclesPerChunk = 700, kCyclesPerPatch = 1500, kCyclesPerPass = 5000;

Type type_of(Format format) {
    return format == Format::Fp16 ? Type::F16 : (format == Format::Bf16 ? Type::BF16 : Type::F32);
}

/// Whether the NoC can read its rows into a panel of this format.
bool is_direct(const Operand& operand, Format format) {
    bool is_aligned = operand.address % noc::kReadAlignment == 0;
    for (uint32_t dimension = 1; dimension < kDimensions; ++dimension) {
        is_aligned =
            is_aligned && (operand.shape[dimension] == 1 || operand.stride[dimension] % noc::kReadAlignment == 0);
    }
    return is_aligned && operand.layout == kPlain && operand.tiling.bands == 0 && operand.type == type_of(format) &&
           operand.stride[0] == bytes_of(format);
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
        return weights.layout == kHalfFaces ? Format::Fp16 : Format::Bfp8;
    }
    // Fp16 flushes inputs below 2^-14. What is multiplied by anything but weights may be probabilities, which need
    // more.
    if (weights.type == Type::F16 && (weights.constant != 0 || input.type == Type::F16)) {
        return Format::Fp16;
    }
    return weights.type == Type::BF16 ? Format::Bf16 : Format::Fp32;
}

MatMulPlan choose_access(const Task& task) {
    const Operand& weights = task.source[kWeights];
    const Operand& gate = task.source[kGate].present() ? task.source[kGate] : weights;
    const Operand& input = task.source[kInput];
    MatMulPlan plan = {};
    plan.weight_format = format_of_weights(weights, input);
    plan.input_format = plan.weight_format == Format::Fp16 && input.type == Type::F16 ? Format::Fp16 : Format::Fp32;
    plan.are_inputs_direct = is_direct(input, plan.input_format);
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
        const bool is_all_direct = access_.are_inputs_direct && depth_ % kFaceSide == 0 &&
                                   (access_.are_weights_direct || access_.face_bands == bands_);
        for (uint32_t bands = 1; bands <= std::min(bands_, kMostBands); ++bands) {
            for (uint32_t rows = kRowsAtOnce; rows < std::min(rows_, kMostRows) + kRowsAtOnce; rows += kRowsAtOnce) {
                try_apart(rows, bands);
                if (is_all_direct && rows_ > kRowsAtOnce) {
                    try_together(rows, bands, false);
                    try_together(rows, bands, true);
                }
            }
        }
        return best_;
    }

private:
    [[nodiscard]] uint64_t shared_bytes() const {
        return uint64_t{rows_} * round_up(depth_, 64U) * bytes_of(access_.input_format);
    }

    bool lay_out(MatMulPlan& plan) const {
        const uint64_t sums = uint64_t{plan.rows} * plan.bands * kFaceSide * sizeof(float);
        Arena arena;
        arena.take(sums);
        plan.gate_sums = arena.take(sides_ == 2 ? sums : 0);
        plan.addends = arena.take(task_.source[kBias].present() || task_.source[kResidual].present() ? sums : 0);
        plan.input_slot_bytes = plan.rows * plan.depth * bytes_of(plan.input_format);
        plan.weight_slot_bytes = Panel{0, plan.weight_format, Form::Faces, plan.depth, plan.bands}.bytes();
        plan.inputs =
            arena.take(plan.way == Way::Broadcast ? shared_bytes() : uint64_t{plan.slots} * plan.input_slot_bytes);
        plan.weights = arena.take(uint64_t{plan.slots} * plan.weight_slot_bytes);
        return arena.fits();
    }

    /// Of a patch's steps. The unpackers and the matrix unit overlap only with the crew.
    [[nodiscard]] double compute_cycles(const MatMulPlan& plan) const {
        const bool has_crew = plan.way == Way::Together;
        const uint32_t block = std::min(plan.rows, rows_of_block(plan.bands, has_crew ? kDstRows / 2 : kDstRows));
        const auto step = [&](uint32_t rows) {
            const double matrix = std::max(rows * plan.bands / 2, 20 * divide_up(plan.bands, 4U));
            const double unpackers = 2 * std::min(rows, rows_) + (plan.face_bands != 0 ? 10 : 32) * plan.bands + 24;
            return rows == 0 ? 0 : (has_crew ? std::max(matrix, unpackers) : matrix + unpackers);
        };
        const uint32_t blocks = plan.rows / block;
        return sides_ * divide_up(depth_, kFaceSide) * (blocks * step(block) + step(plan.rows % block));
    }

    [[nodiscard]] double dram_cycles(const MatMulPlan& plan) const {
        const double inputs = plan.way == Way::Broadcast ? 0 : 1.0 * rows_ * bytes_of(plan.input_format) * plan.across;
        const double weights = 1.0 * bands_ * kFaceSide * bytes_of(plan.weight_format) * plan.down;
        return (inputs + weights) * depth_ * sides_ * matrices_ / kDramBytesPerCycle;
    }

    void consider(MatMulPlan plan, double cycles) {
        if (cycles < least_cycles_ && lay_out(plan)) {
            least_cycles_ = cycles;
            best_ = plan;
        }
    }

    void try_apart(uint32_t rows, uint32_t bands) {
        MatMulPlan plan = access_;
        plan.rows = rows;
        plan.bands = bands;
        plan.down = divide_up(rows_, rows);
        plan.across = divide_up(bands_, bands);
        const bool can_share = plan.are_inputs_direct && matrices_ == 1 && plan.down == 1 &&
                               plan.across >= grid_.rows && shared_bytes() <= kLargestBroadcast &&
                               depth_ <= UINT16_MAX - 64;
        plan.way = can_share ? Way::Broadcast : Way::Apart;
        plan.depth = kLargestBlock;
        plan.slots = rows <= 32 ? kMostSlots : 2;
        const auto rounds =
            static_cast<double>(divide_up<uint64_t>(uint64_t{plan.down} * plan.across * matrices_, grid_.cores()));
        const double chunks = sides_ * divide_up(depth_, plan.depth);
        const double own = rounds * (compute_cycles(plan) + chunks * kCyclesPerChunk + kCyclesPerPatch);
        // The last chunk is multiplied after DRAM has done its part.
        consider(plan, std::max(own, dram_cycles(plan)) + own / rounds / chunks);
    }

    void try_together(uint32_t rows, uint32_t bands, bool is_turned) {
        MatMulPlan plan = access_;
        plan.way = Way::Together;
        plan.is_turned = is_turned;
        plan.rows = rows;
        plan.bands = bands;
        plan.down = divide_up(rows_, rows * (is_turned ? grid_.columns : grid_.rows));
        plan.across = divide_up(bands_, bands * (is_turned ? grid_.rows : grid_.columns));
        plan.depth = 128;
        plan.slots = 3;
        const double passes = 1.0 * plan.down * plan.across * matrices_;
        const double feeding = 2 * kCyclesPerChunk * sides_ * divide_up(depth_, plan.depth);
        consider(plan, std::max(passes * std::max(compute_cycles(plan), feeding), dram_cycles(plan)) +
                           passes * kCyclesPerPass);
    }

    const Task& task_;
    GridSize grid_;
    MatMulPlan access_;
    uint32_t rows_, bands_, depth_, matrices_, sides_;
    MatMulPlan best_ = {};
    double least_cycles_ = std::numeric_limits<double>::infinity();
};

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
        // Only one of them could be packed, so each has a product of its own.
        const Operand& result = task.destination;
        Task half = {.op = Op::MatMul};
        Task glu = {.op = Op::Glu, .destination = result};
        glu.parameters.activation = task.parameters.matmul.activation;
        half.source[kInput] = task.source[kInput];
        for (const uint32_t side : {0, 1}) {
            half.source[kWeights] = task.source[side == 0 ? kGate : kWeights];
            half.destination = glu.source[side] = builder.borrow(Type::F32, std::to_array(result.shape));
            plan_matmul(builder, half);
        }
        builder.barrier();
        plan_rows(builder, glu);
        return;
    }
    const MatMulPlan plan = Search(task, builder.grid()).run();
    const uint64_t patches = uint64_t{plan.down} * plan.across * task.destination.shape[2] * task.destination.shape[3];
    const uint32_t cores = builder.grid().cores();
    task.family = Family::MatMul;
    task.workers = plan.way == Way::Apart ? static_cast<uint32_t>(std::min<uint64_t>(patches, cores)) : cores;
    task.set_plan(plan);
    if (plan.way == Way::Broadcast) {
        builder.barrier();  // it writes into the other cores' arenas
    }
    builder.add(task);
}

}  // namespace npu::tensix
