// Plans a whole program: a task for each command, in stages.
#pragma once

#include <vector>

#include "targets/et/planner/scene.h"

namespace npu::et {

struct Schedule {
    std::vector<Task> tasks;
    std::vector<Stage> stages;
    uint32_t shires = 1;  // that any stage needs
};

/// A task depends on its own command alone, so a result is the same in whatever program it is computed.
Task plan_task(const Scene& scene, const Command& command);

Schedule plan_program(const Scene& scene, std::span<const Command> commands);

}  // namespace npu::et
