// What the parts of the firmware ask of each other. Kernels need none of it.
#pragma once

#include <stdint.h>

#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/firmware/registers.h"

namespace npu::tensix::device {

/// Private RAM starts with the NoC's bookkeeping. Then come a guard word and the stack, which grows down to it.
inline constexpr uint32_t kPrivateGuard = kPrivateRam + 508;

NPU_INLINE volatile uint32_t& word_at(uint32_t address) {
    return *at<volatile uint32_t>(address);
}

/// Has the stores so far reach L1 before any later one, and the NoC or another RISC-V see them.
NPU_INLINE void settle(const volatile uint32_t& last_stored) {
    // A load of the same word waits for the store, and using the result waits for the load (MemoryOrdering.md).
    asm volatile("" ::: "memory");
    asm volatile("addi zero, %0, 0" : : "r"(last_stored) : "memory");
}

void set_guard(uint32_t address);
/// Notes it in the core's status if the stack has grown over its guard.
void check_guard(uint32_t address);

[[noreturn]] void lead();
[[noreturn]] void serve(Role role);
[[noreturn]] void run_errands();

namespace noc {

/// The leader's only.
inline constexpr uint32_t kTaskTag = kTags;

enum class User : uint8_t { Leader, Feeder, Courier, Writer };

/// The feeder must come first, since it clears the counters.
void start(User user);
/// The NoC of the caller's writes.
uint32_t number();
void wait_for_increments();
/// For the leader and the writer, which take turns at one initiator: counts the answers to writes from here on.
void take_over_writes();

/// The quick requests of a barrier. A core's gatherer is the first of its row, and for those, core 0.
void increment_at_gatherer(uint32_t flag);
void tell_row(uint32_t slot);
void tell_column(uint32_t slot);

/// The courier's write to pinned memory. Nothing answers it, so it leaves the leader's count of answers alone, and such
/// writes arrive in order.
void post_to_host(uint32_t offset, uint32_t from, uint32_t bytes);
/// Waits until they have left L1.
void wait_for_posts();

}  // namespace noc
}  // namespace npu::tensix::device
