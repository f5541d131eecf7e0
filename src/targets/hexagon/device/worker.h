// The boundary between the DSP's service, which owns threads and memory, and the kernels.
#pragma once

#include "kernels/team.h"
#include "program/image.h"
#include "targets/hexagon/device/plan.h"

namespace npu::hexagon {

inline constexpr uint32_t kTileMemoryBytes = 128 << 10;
inline constexpr uint32_t kStackBytes = 32 << 10;

/// What `Team::context` points to. Each part is aligned to 128 bytes.
struct Worker {
    uint8_t* tiles;      // kTileMemoryBytes after those of the worker before, in VTCM if there is any. For vectors.
    uint8_t* workspace;  // shared, and as large as the plan asks. In cached memory, since scalar loads read it.
};

/// Every worker calls this. There is one task for each command.
void run_tasks(kernels::Team& team, const Image& image, const Task* tasks);

/// Tells the host's watchdog that the DSP moves. The service defines it.
void show_progress(kernels::Team& team);

}  // namespace npu::hexagon
