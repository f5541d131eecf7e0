// The loop with which a device walks a program.
#pragma once

#include "kernels/team.h"
#include "kernels/tensor.h"
#include "program/image.h"

namespace npu::kernels::inline NPU_ISA {

void resolve(const Image& image, const Command& command, Invocation& call);

void run_portable(Team& team, const Invocation& call);

/// Every worker calls this. `run_hot(team, call)` is the target's chance at each command, and returns whether it took
/// it.
template <class Hot>
void run_commands(Team& team, const Image& image, Hot run_hot) {
    Invocation call;
    for (team.command = 0; team.command < image.command_count; ++team.command) {
        const Command& command = image.commands[team.command];
        resolve(image, command, call);
        if ((command.flags & command_flag::kBarrier) != 0) {
            team.publish();
            team.barrier();
            team.acquire();
        }
        if (!run_hot(team, call)) {
            run_portable(team, call);
        }
    }
    team.publish();
}

/// The loop of a target that has no kernel of its own.
void run_portable_commands(Team& team, const Image& image);

}  // namespace npu::kernels::inline NPU_ISA
