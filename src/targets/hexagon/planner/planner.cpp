// Walks a program, and sizes its workspace.
#include "targets/hexagon/planner/planner.h"

namespace npu::hexagon {

Plan plan_program(std::span<const Command> commands, std::span<const View> /*views*/) {
    return {std::vector<Task>(commands.size())};
}

bool can_plan(const Command& command, std::span<const View> /*views*/) {
    return (command.flags & command_flag::kOverwritesInput) == 0;
}

}  // namespace npu::hexagon
