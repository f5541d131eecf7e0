// Gives each command to the kernel that the planner chose.
#include "kernels/command_loop.h"
#include "targets/hexagon/device/kernels.h"

namespace npu::hexagon {
namespace {

/// The watchdog hears of every so many commands, since telling it costs a write to memory.
constexpr uint32_t kCommandsAReport = 4;

/// No portable kernel waits for another worker, so one worker can do the shares of many in turn.
[[gnu::noinline]] void run_in_slices(const Team& team, const Invocation& call) {
    constexpr uint32_t kSlices = 64;
    Team slice = team;
    slice.workers = team.workers * kSlices;
    for (slice.worker = team.worker; slice.worker < slice.workers; slice.worker += team.workers) {
        kernels::run_portable(slice, call);
        show_progress(slice);
    }
}

[[gnu::noinline]] void run_task(Team& team, const Image& image, const Task& task) {
    Invocation call;
    kernels::resolve(image, image.commands[team.command], call);
    switch (task.kernel) {
    case Kernel::Portable:
        if ((task.flags & task_flag::kIsLong) != 0) {
            run_in_slices(team, call);
        } else {
            kernels::run_portable(team, call);
        }
        break;
    case Kernel::Binary: binary(team, call); break;
    case Kernel::Glu: glu(team, call); break;
    case Kernel::Norm: norm(team, call); break;
    case Kernel::Rope: rope(team, call, task); break;
    case Kernel::PackedRows: get_packed_rows(team, call); break;
    case Kernel::MatMul: matmul(team, call, task); break;
    case Kernel::Attention: attention(team, call); break;
    }
}

}  // namespace

void run_tasks(Team& team, const Image& image, const Task* tasks) {
    const uint32_t workers = team.workers;
    for (uint32_t command = 0; command < image.command_count; ++command) {
        const Task& task = tasks[command];
        if ((task.flags & task_flag::kWaits) != 0) {
            team.barrier();
        }
        if (team.worker >= task.workers) {
            continue;
        }
        team.command = command;
        team.workers = kernels::lesser<uint32_t>(task.workers, workers);
        run_task(team, image, task);
        if (team.worker == 0 && (task.kernel == Kernel::Portable || command % kCommandsAReport == 0)) {
            show_progress(team);
        }
    }
    team.workers = workers;
    team.publish();
}

}  // namespace npu::hexagon
