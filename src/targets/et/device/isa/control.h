// The minion's control registers, the counters with which harts wait for each other, and the firmware's calls.
#pragma once

#include <stdint.h>

#include "targets/et/device/hardware.h"

namespace npu::et {

enum class Register : uint32_t {
    Multiply = 0x801,
    Rescale = 0x806,
    EngineErrors = 0x808,
    Prefetch = 0x81f,
    Barrier = 0x820,
    Credit = 0x821,
    Wait = 0x830,
    Load = 0x83f,
    LoadToScratchpad = 0x85f,
    Evict = 0x89f,
    HartId = 0xcd0,
};

template <Register R>
NPU_INLINE uint64_t get() {
    uint64_t value;  // NOLINT(cppcoreguidelines-init-variables)
    asm volatile("csrr %0, %1" : "=r"(value) : "n"(static_cast<uint32_t>(R)));
    return value;
}

template <Register R>
NPU_INLINE void set(uint64_t value) {
    asm volatile("csrw %0, %1" ::"n"(static_cast<uint32_t>(R)), "rK"(value) : "memory");
}

/// Starts an operation on lines. Its stride travels in x31, whose lowest bit says which of two waits will end it.
template <Register R>
NPU_INLINE void start(uint64_t control, uint64_t stride) {
    register const uint64_t x31 asm("x31") = stride;
    asm volatile("csrw %0, %1" ::"n"(static_cast<uint32_t>(R)), "r"(control), "r"(x31) : "memory");
}

enum class Event : uint32_t {
    FirstLoad = 0,
    SecondLoad = 1,
    LoadToScratchpad = 2,
    Prefetch = 4,
    CacheOperations = 6,
    Multiply = 7,
    Rescale = 10,
};

NPU_INLINE void wait(Event event) {
    set<Register::Wait>(static_cast<uint32_t>(event));
}

/// Waits for this hart's loads and stores.
NPU_INLINE void fence() {
    asm volatile("fence" ::: "memory");
}

/// Counts this hart at one of the shire's barriers, without waiting. Returns whether it is the last of `harts`.
NPU_INLINE bool arrive(uint32_t barrier, uint32_t harts) {
    uint64_t is_last;  // NOLINT(cppcoreguidelines-init-variables)
    asm volatile("csrrw %0, %1, %2"
                 : "=r"(is_last)
                 : "n"(static_cast<uint32_t>(Register::Barrier)), "r"(uint64_t{harts - 1} << 5 | barrier)
                 : "memory");
    return is_last != 0;
}

/// Each hart has two counters of credits.
enum class Credit : uint32_t { Chunk = 0, Barrier = 1 };

inline constexpr uint32_t kOwnShire = 0xff;

/// Gives a credit to the first or the second hart of each minion in the mask.
NPU_INLINE void give(Credit credit, uint32_t shire, uint32_t thread, uint64_t minions) {
    const Address counters = 0x1003400c0 + (Address{shire} << 22) + (2 * thread + static_cast<uint32_t>(credit)) * 8ULL;
    asm volatile("sd %0, 0(%1)" ::"r"(minions), "r"(counters) : "memory");
}

/// Sleeps until this hart has a credit.
NPU_INLINE void take(Credit credit) {
    set<Register::Credit>(static_cast<uint32_t>(credit));
}

/// From the firmware's syscall.h.
enum class Service : uint64_t { EvictL1 = 6, Return = 8, EvictL1AndL2 = 11 };

NPU_INLINE void call_firmware(Service service, int64_t first = 0, int64_t second = 0) {
    register auto a0 asm("a0") = static_cast<uint64_t>(service);
    register int64_t a1 asm("a1") = first;
    register int64_t a2 asm("a2") = second;
    register int64_t a3 asm("a3") = 0;
    asm volatile("ecall" : "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3)::"memory");
}

template <class T>
NPU_INLINE T* pointer_to(Address address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

NPU_INLINE Address address_of(const void* pointer) {
    return reinterpret_cast<Address>(pointer);
}

}  // namespace npu::et
