// The workers' loop, and what the kernels ask of their team.
#include "targets/hexagon/device/service/crew.h"

namespace npu::hexagon {
namespace {

Crew& crew_of(const kernels::Team& team) {
    return *static_cast<Seat*>(static_cast<Worker*>(team.context))->crew;
}

void work(void* argument) {
    Seat& seat = *static_cast<Seat*>(argument);
    Crew& crew = *seat.crew;
    for (;;) {
        qurt_barrier_wait(&crew.with_caller);
        if (crew.step != nullptr) {
            take_share(*crew.step, seat.team.worker, seat.team.workers);
        } else if (crew.tasks != nullptr) {
            seat.workspace = crew.workspace;
            run_tasks(seat.team, crew.image, crew.tasks);
        } else {
            break;
        }
        release_vector_unit();
        qurt_barrier_wait(&crew.with_caller);
    }
    qurt_thread_exit(0);
}

}  // namespace

Refusal Crew::start(volatile Status* shared_status) {
    const uint32_t units = static_cast<uint32_t>(qurt_hvx_get_units()) >> 8 & 0xff;
    const uint32_t count = units < kMaxWorkers ? units : kMaxWorkers;
    if (count == 0) {
        return Refusal::NoVectorUnit;
    }
    status = shared_status;
    scratch =
        static_cast<float*>(memalign(kVectorBytes, count * kernels::kScratchFloats * sizeof(float) + kOverreadBytes));
    if (scratch == nullptr || !tiles.acquire(count * kTileMemoryBytes + kOverreadBytes)) {
        return Refusal::NoMemory;
    }
    qurt_barrier_init(&among_workers, count);
    qurt_barrier_init(&with_caller, count + 1);
    for (uint32_t index = 0; index < count; ++index) {
        Seat& seat = seats[index];
        seat.tiles = tiles.data() + index * kTileMemoryBytes;
        seat.crew = this;
        seat.team = {index, count, true, scratch + index * kernels::kScratchFloats, 0, static_cast<Worker*>(&seat)};
        if (!seat.thread.start(work, &seat, kStackBytes)) {
            return Refusal::NoThreads;
        }
    }
    workers = count;
    return Refusal::None;
}

uint32_t Crew::run() {
    bad_index = kAbsent;
    qurt_barrier_wait(&with_caller);
    qurt_barrier_wait(&with_caller);
    return bad_index;
}

void Crew::stop() {
    if (workers == 0) {
        return;
    }
    tasks = nullptr;
    qurt_barrier_wait(&with_caller);
    for (uint32_t index = 0; index < workers; ++index) {
        seats[index].thread.join();
    }
    workers = 0;
    qurt_barrier_destroy(&among_workers);
    qurt_barrier_destroy(&with_caller);
    tiles.release();
    free(scratch);
}

// Workers that call this at once may lose a count, and the number changes all the same.
void show_progress(kernels::Team& team) {
    volatile Status* const status = crew_of(team).status;
    status->progress = status->progress + 1;
    qurt_mem_cache_clean(status, sizeof(Status), CacheOperation::Flush, kDataCache);
}

}  // namespace npu::hexagon

namespace npu::kernels {

// NOLINTBEGIN(readability-make-member-function-const)
void Team::barrier() {
    qurt_barrier_wait(&npu::hexagon::crew_of(*this).among_workers);
}

// The threads of one DSP share its caches.
void Team::publish() {}
void Team::acquire() {}

void Team::fault(Fault /*cause*/) {
    uint32_t* const first = &npu::hexagon::crew_of(*this).bad_index;
    uint32_t seen = kAbsent;
    while (command < seen &&
           !__atomic_compare_exchange_n(first, &seen, command, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}
// NOLINTEND(readability-make-member-function-const)

}  // namespace npu::kernels
