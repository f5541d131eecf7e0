// Plans the element-wise ops, Norm, SumRows, SoftMax and Rope: cuts each into blocks, and picks how many cores work.
#include <algorithm>

#include "targets/tensix/device/rows/plan.h"
#include "targets/tensix/device/vector/vector.h"
#include "targets/tensix/planner/families.h"

namespace npu::tensix {
namespace {

using device::kMostBlockRows;
using device::kRowBufferFloats;
using device::RowsPlan;
using device::vector::kGroup;

/// With less than this, a core would wait longer for DRAM than it works.
constexpr uint64_t kLeastBlockFloats = 1024;
/// More would gain nothing, and leave the last cores working alone for longer.
constexpr uint64_t kAmpleBlockFloats = uint64_t{32} * 1024;

bool is_elementwise(Op op) {
    return op != Op::Norm && op != Op::SumRows && op != Op::SoftMax && op != Op::Rope;
}

/// The parts of a head that are rotated or copied are stored apart, so each must be whole blocks of the type.
bool can_plan_rope(const RopeParameters& rope, Type type) {
    const uint32_t block = traits(type).elements;
    return rope.first % block == 0 && (rope.mode == RopeMode::Adjacent ? 2 * rope.pairs : rope.pairs) % block == 0;
}

/// Joins each row to the next while they lie end to end in all operands, so that short rows make long transfers.
void join_rows(Task& task) {
    const auto operands = {&task.destination, &task.source[0], &task.source[1]};
    for (uint32_t round = 1; round < kDimensions; ++round) {
        const uint32_t length = task.destination.shape[0];
        const uint32_t rows = task.destination.shape[1];
        const auto can_join = [&](const Operand* operand) {
            const bool is_whole = operand->shape[0] == length && operand->shape[1] == rows &&
                                  (rows == 1 || operand->stride[1] == length * operand->stride[0]);
            const bool is_one_element = operand->shape[0] == 1 && operand->shape[1] == 1;
            return !operand->present() || is_whole || is_one_element;
        };
        if (uint64_t{length} * rows > kMaxExtent || !std::ranges::all_of(operands, can_join)) {
            return;
        }
        for (Operand* operand : operands) {
            operand->shape[0] *= operand->shape[1];
            std::shift_left(operand->shape + 1, std::end(operand->shape), 1);
            std::shift_left(operand->stride + 1, std::end(operand->stride), 1);
            operand->shape[kDimensions - 1] = 1;
        }
    }
}

/// The floats of a block, such that all cores get the same number of blocks.
uint32_t block_floats(uint64_t total, uint32_t cores) {
    const uint64_t share = std::max(divide_up<uint64_t>(total, cores), kLeastBlockFloats);
    return static_cast<uint32_t>(divide_up(share, divide_up(share, kAmpleBlockFloats)));
}

RowsPlan cut_into_blocks(const Task& task, uint32_t cores) {
    const uint32_t length = task.source[0].shape[0];
    // Rows that start on lines go between DRAM and L1 without a copy, and folding a row takes whole groups.
    uint32_t pitch = round_up(length, is_elementwise(task.op) ? kLineFloats : kGroup);
    const uint32_t floats = block_floats(uint64_t{pitch} * task.source[0].rows(), cores);
    uint32_t columns = task.destination.shape[0];
    if (is_elementwise(task.op) && pitch > floats) {
        columns = pitch = round_up(divide_up(length, divide_up(length, floats)), kLineFloats);
    } else if (task.op == Op::SumRows) {
        pitch = std::min(pitch, kRowBufferFloats);
    }
    return {std::min(divide_up(floats, pitch), kMostBlockRows), columns, pitch};
}

}  // namespace

bool can_plan_rows(const Command& command, std::span<const View> views) {
    const View& destination = views[command.destination];
    if (command.op == Op::Norm || command.op == Op::SoftMax) {
        const bool has_second = has(command, 1) || (command.op == Op::Norm && has(command, norm_slot::kBias));
        return destination.shape[0] <= (has_second ? 1 : 2) * kRowBufferFloats;
    }
    return command.op != Op::Rope || can_plan_rope(command.parameters.rope, destination.type);
}

void plan_rows(Builder& builder, Task task) {
    const uint32_t cores = builder.grid().cores();
    const Operand& input = task.source[0];
    if (is_elementwise(task.op)) {
        join_rows(task);
    }
    task.family = Family::Rows;
    if (task.op == Op::Rope) {
        const uint32_t pitch = round_up(input.shape[0], kGroup);
        task.set_plan(RowsPlan{std::min(kRowBufferFloats / pitch, kMostBlockRows), input.shape[0], pitch});
        task.workers = std::min(cores, input.shape[2] * input.shape[3]);
    } else {
        const RowsPlan plan = cut_into_blocks(task, cores);
        const uint64_t blocks =
            uint64_t{divide_up(input.rows(), plan.rows)} * divide_up(task.destination.shape[0], plan.columns);
        task.set_plan(plan);
        task.workers = static_cast<uint32_t>(std::min<uint64_t>(cores, blocks));
    }
    builder.add(task);
}

}  // namespace npu::tensix
