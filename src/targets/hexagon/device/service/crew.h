// The worker threads, one for each vector unit, which sleep between programs.
#pragma once

#include "targets/hexagon/device/hvx/vector.h"
#include "targets/hexagon/device/service/protocol.h"
#include "targets/hexagon/device/service/reduction.h"
#include "targets/hexagon/device/service/resources.h"
#include "targets/hexagon/device/service/system.h"
#include "targets/hexagon/device/worker.h"

namespace npu::hexagon {

inline constexpr uint32_t kMaxWorkers = 8;

struct Crew;

struct alignas(kVectorBytes) Seat : Worker {
    Crew* crew;
    kernels::Team team;
    Thread thread;
};

/// It starts as zeros. The thread that calls `run` only waits, since FastRPC's own have small stacks.
struct Crew {
    /// After a refusal, only the end of the process frees what was taken.
    Refusal start(volatile Status* shared_status);
    /// Returns the first command that met a bad index, or kAbsent.
    uint32_t run();
    void stop();

    // The caller of `run` sets these three.
    Image image;
    const Task* tasks;
    uint8_t* workspace;
    const ReductionStep* step;  // or else this

    uint32_t workers;  // 0 unless all have started
    uint32_t bad_index;
    volatile Status* status;
    Barrier among_workers;
    Barrier with_caller;  // passed before a program and after it
    FastMemory tiles;
    float* scratch;
    Seat seats[kMaxWorkers];
};

}  // namespace npu::hexagon
