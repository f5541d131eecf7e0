// One worker's handle on the team that runs a program. Each target defines the member functions.
#pragma once

#include <stdint.h>

#include "program/command.h"
#include "program/sizes.h"

namespace npu::kernels {

/// The least private memory that a target gives each worker.
inline constexpr uint32_t kScratchFloats = 8192;

struct Team {
    uint32_t worker;
    uint32_t workers;
    bool coherent;     // two workers may write to one line
    float* scratch;    // private, aligned to 128 bytes
    uint32_t command;  // the one that this worker is at
    void* context;     // the target's own

    /// Returns when every worker has called it.
    void barrier();
    /// Makes what this worker wrote visible to the others.
    void publish();
    /// Drops this worker's copies of what the others may have written.
    void acquire();
    /// Fails the program. The worker carries on without the bad access, so that the team stays in step.
    void fault(Fault cause);
};

}  // namespace npu::kernels
