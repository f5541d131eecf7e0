// QuRT's barriers, semaphores, futexes and sleeps, on Linux futexes. Each object fits in the 16 bytes of QuRT's own.
#include "sim/hexagon/guest/threads.h"

namespace npu::sim::hexagon::guest {
namespace {

struct Barrier {
    uint32_t threads, arrived, round;
};

int barrier_init(Barrier* barrier, uint32_t threads) {
    *barrier = {threads, 0, 0};
    return QurtOk;
}

int barrier_destroy(Barrier* /*barrier*/) {
    return QurtOk;
}

/// Returns 1 to the last thread, and 0 to the others.
int barrier_wait(Barrier* barrier) {
    const Waiting waiting;
    const uint32_t round = __atomic_load_n(&barrier->round, __ATOMIC_ACQUIRE);
    if (__atomic_add_fetch(&barrier->arrived, 1, __ATOMIC_ACQ_REL) == barrier->threads) {
        __atomic_store_n(&barrier->arrived, 0, __ATOMIC_RELAXED);
        __atomic_store_n(&barrier->round, round + 1, __ATOMIC_RELEASE);
        futex_wake(&barrier->round);
        return 1;
    }
    while (__atomic_load_n(&barrier->round, __ATOMIC_ACQUIRE) == round) {
        futex_wait(&barrier->round, round);
    }
    return 0;
}

struct Semaphore {
    uint32_t value;
};

void semaphore_init_value(Semaphore* semaphore, uint16_t value) {
    semaphore->value = value;
}

void semaphore_init(Semaphore* semaphore) {
    semaphore->value = 1;
}

void semaphore_destroy(Semaphore* /*semaphore*/) {}

int semaphore_add(Semaphore* semaphore, uint32_t amount) {
    __atomic_fetch_add(&semaphore->value, amount, __ATOMIC_RELEASE);
    futex_wake(&semaphore->value, amount);
    return QurtOk;
}

int semaphore_try_down(Semaphore* semaphore) {
    uint32_t value = __atomic_load_n(&semaphore->value, __ATOMIC_RELAXED);
    while (value > 0) {
        if (__atomic_compare_exchange_n(&semaphore->value, &value, value - 1, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED)) {
            return QurtOk;
        }
    }
    return QurtFatal;
}

int semaphore_down(Semaphore* semaphore) {
    const Waiting waiting;
    while (semaphore_try_down(semaphore) != QurtOk) {
        futex_wait(&semaphore->value, 0);
    }
    return QurtOk;
}

int wait_on_word(uint32_t* word, uint32_t expected) {
    const Waiting waiting;
    return futex_wait(word, expected) == 0 ? QurtOk : QurtFatal;
}

int sleep_for(uint64_t microseconds) {
    if (microseconds > UINT32_MAX) {
        return QurtInvalid;
    }
    const Waiting waiting;
    const Duration duration(microseconds);
    call_linux(Call::Sleep, &duration);
    return QurtOk;
}

}  // namespace

void* find_synchronisation_function(const char* name) {
    const Export exports[] = {
        offer("qurt_barrier_init", barrier_init),
        offer("qurt_barrier_destroy", barrier_destroy),
        offer("qurt_barrier_wait", barrier_wait),
        offer("qurt_sem_init", semaphore_init),
        offer("qurt_sem_init_val", semaphore_init_value),
        offer("qurt_sem_destroy", semaphore_destroy),
        offer("qurt_sem_add", semaphore_add),
        offer("qurt_sem_down", semaphore_down),
        offer("qurt_sem_try_down", semaphore_try_down),
        offer("qurt_futex_wait", wait_on_word),
        offer("qurt_futex_wake", futex_wake),
        offer("qurt_timer_sleep", sleep_for),
        offer("qurt_sleep", sleep_for),
    };
    return find_export(name, exports);
}

}  // namespace npu::sim::hexagon::guest
