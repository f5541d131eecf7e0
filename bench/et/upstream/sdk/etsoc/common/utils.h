// Stands in for the vendor's SDK: all that upstream's kernels need here of it, and the ET mnemonics.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

__asm__(".include \"mnemonics.inc\"");

enum { SHIRE_MASTER = 32, THREAD_0 = 0, THREAD_1 = 1, FCC_0 = 0, FCC_1 = 1, SHIRE_OWN = 0xff };

static inline unsigned get_hart_id(void) {
    uint64_t id;
    __asm__("csrr %0, 0xcd0" : "=r"(id));
    return (unsigned)id;
}

static inline unsigned get_minion_id(void) {
    return get_hart_id() / 2;
}

static inline unsigned get_shire_id(void) {
    return get_hart_id() / 64;
}

static inline void fcc_send(uint64_t shire, uint64_t thread, uint64_t counter, uint64_t minions) {
    *(volatile uint64_t*)(0x1003400c0 + (shire << 22) + 16 * thread + 8 * counter) = minions;
}

static inline void fcc_consume(uint64_t counter) {
    __asm__ volatile("csrw 0x821, %0" : : "r"(counter) : "memory");
}

static inline uint64_t flbarrier(uint64_t barrier, uint64_t limit) {
    uint64_t last;
    __asm__ volatile("csrrw %0, 0x820, %1" : "=r"(last) : "r"(limit << 5 | barrier) : "memory");
    return last;
}

static inline uint64_t shire_barrier(uint64_t barrier, uint64_t counter, uint64_t harts, uint64_t first,
                                     uint64_t second) {
    const uint64_t last = flbarrier(barrier, harts - 1);
    for (uint64_t thread = 0; last != 0 && thread < 2; ++thread) {
        fcc_send(SHIRE_OWN, thread, counter, thread == 0 ? first : second);
    }
    fcc_consume(counter);
    return last;
}

// Named by an inline function that nothing calls.
int64_t cache_ops_priv_evict_sw(uint64_t masked, uint64_t level, uint64_t way, uint64_t set, uint64_t lines);
