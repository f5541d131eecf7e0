// Hands each command to the family that can run it.
#include "targets/tensix/planner/planner.h"

#include <algorithm>

#include "targets/tensix/planner/families.h"

namespace npu::tensix {
namespace {

struct FamilyPlanner {
    bool (*can_plan)(const Command&, std::span<const View>);
    void (*plan)(Builder&, Task);
};

FamilyPlanner planner_of(Op op) {
    switch (op) {
    case Op::Copy:
    case Op::Fill:
    case Op::GetRows:
    case Op::SetRows:
    case Op::Im2col: return {can_plan_move, plan_move};
    case Op::Binary:
    case Op::Unary:
    case Op::Scale:
    case Op::Clamp:
    case Op::Glu:
    case Op::Norm:
    case Op::SumRows:
    case Op::SoftMax:
    case Op::Rope: return {can_plan_rows, plan_rows};
    case Op::MatMul: return {can_plan_matmul, plan_matmul};
    case Op::Attention: return {can_plan_attention, plan_attention};
    default: return {};
    }
}

}  // namespace

bool can_plan(const Command& command, std::span<const View> views) {
    const FamilyPlanner planner = planner_of(command.op);
    const auto is_absent = [](uint32_t source) { return source == kAbsent; };
    return planner.can_plan != nullptr &&
           std::ranges::all_of(std::span(command.source).subspan(kTaskSources), is_absent) &&
           planner.can_plan(command, views);
}

PlannedProgram plan_program(std::span<const Command> commands, std::span<const Operand> operands, GridSize grid,
                            uint64_t workspace) {
    Builder builder(grid, workspace);
    for (uint32_t index = 0; index < commands.size(); ++index) {
        const Command& command = commands[index];
        Task task = {.op = command.op, .parameters = command.parameters, .destination = operands[command.destination]};
        for (uint32_t slot = 0; slot < kTaskSources; ++slot) {
            task.source[slot] = has(command, slot) ? operands[command.source[slot]] : Operand{};
        }
        builder.start_command(index);
        if ((command.flags & command_flag::kBarrier) != 0) {
            builder.barrier();
        }
        planner_of(command.op).plan(builder, task);
    }
    return std::move(builder).finish();
}

}  // namespace npu::tensix
