// Gives each command to the kernel that the planner chose.
#include "kernels/command_loop.h"
#include "targets/hexagon/device/worker.h"

namespace npu::hexagon {

void run_tasks(kernels::Team& team, const Image& image, const Task* /*tasks*/) {
    kernels::run_commands(team, image, [](kernels::Team& own, const kernels::Invocation&) {
        if (own.worker == 0) {
            show_progress(own);
        }
        return false;
    });
}

}  // namespace npu::hexagon
