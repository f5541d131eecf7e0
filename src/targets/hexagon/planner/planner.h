// Chooses a kernel for each command.
#pragma once

#include <span>
#include <vector>

#include "program/command.h"
#include "program/view.h"
#include "targets/hexagon/device/plan.h"

namespace npu::hexagon {

struct Plan {
    std::vector<Task> tasks;  // one for each command
    uint64_t workspace_bytes = 0;
};

Plan plan_program(std::span<const Command> commands, std::span<const View> views);

/// As `Target::supports`.
bool can_plan(const Command& command, std::span<const View> views);

}  // namespace npu::hexagon
