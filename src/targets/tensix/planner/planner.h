// Turns commands into tasks for a grid of cores.
#pragma once

#include <span>
#include <vector>

#include "targets/tensix/device/plan.h"

namespace npu::tensix {

/// The cores that run tasks. Core i is in column i % columns of row i / columns.
struct GridSize {
    uint32_t columns = 0;
    uint32_t rows = 0;

    [[nodiscard]] uint32_t cores() const { return columns * rows; }
};

struct PlannedProgram {
    std::vector<Task> tasks;
    uint64_t workspace_bytes = 0;  // does not depend on where the workspace is
};

/// Of a valid command.
bool can_plan(const Command& command, std::span<const View> views);

/// `operands` has one for each view. `workspace` is the address of DRAM that tasks may use as they like: never tiled,
/// and a multiple of 128.
PlannedProgram plan_program(std::span<const Command> commands, std::span<const Operand> operands, GridSize grid,
                            uint64_t workspace);

}  // namespace npu::tensix
