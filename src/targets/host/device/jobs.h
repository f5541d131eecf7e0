// Shares a loop among the workers. Each starts on a stretch of its own, which keeps its reads in order, and then takes
// what its neighbours have not reached, so that a slow core holds nobody up.
#pragma once

#include "kernels/share.h"
#include "targets/host/device/interface.h"

namespace npu::kernels::inline NPU_ISA {

NPU_INLINE host::Worker& worker_of(const Team& team) {
    return *static_cast<host::Worker*>(team.context);
}

/// Carves arrays out of some memory, each on a line of its own.
class Arena {
public:
    explicit Arena(void* memory) : next_(static_cast<uint8_t*>(memory)) {}

    template <class T>
    T* take(size_t count) {
        T* const array = reinterpret_cast<T*>(next_);
        next_ += round_up<size_t>(count * sizeof(T), kLineBytes);
        return array;
    }

private:
    uint8_t* next_;
};

/// Calls `body(Range)` on some worker for each stretch of `count` jobs. Every worker calls this, with the same count.
/// A stretch has at most `longest` jobs, and they get shorter towards the end, so that all workers finish together.
///
/// A cursor holds the number of its owner's loop, and then the next job. Workers with no barrier between them may be in
/// different loops, and take only from those that are in the same one.
template <class Body>
NPU_INLINE void for_each_stretch(Team& team, uint32_t count, uint32_t longest, Body body) {
    constexpr uint32_t kNeighbours = 8;
    host::Worker& worker = worker_of(team);
    const uint64_t loop = uint64_t{++worker.loops} << 32;
    __atomic_store_n(&worker.cursors[team.worker].word, loop | even_cut(count, team.worker, team.workers),
                     __ATOMIC_RELAXED);
    for (uint32_t distance = 0; distance < lesser(team.workers, kNeighbours); ++distance) {
        const uint32_t owner = (team.worker + distance) % team.workers;
        uint64_t* const cursor = &worker.cursors[owner].word;
        const uint32_t end = even_cut(count, owner + 1, team.workers);
        for (uint64_t word = __atomic_load_n(cursor, __ATOMIC_RELAXED); word - loop < end;) {
            const auto first = static_cast<uint32_t>(word);
            const uint32_t length = lesser(longest, team.workers == 1 ? end - first : divide_up(end - first, 2U));
            if (__atomic_compare_exchange_n(cursor, &word, word + length, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
                body(Range{first, first + length});
                word += length;
            }
        }
    }
}

template <class Body>
NPU_INLINE void for_each_job(Team& team, uint32_t count, Body body) {
    for_each_stretch(team, count, 1, [&](Range jobs) { body(jobs.begin); });
}

}  // namespace npu::kernels::inline NPU_ISA
