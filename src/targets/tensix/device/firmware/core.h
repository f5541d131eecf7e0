// What the firmware offers a kernel on its own core: its place in the grid, flags, faults, barriers and the crew.
//
// The arena is in l1.h. Device code may have variables, one copy a core, but no constructors run.
#pragma once

#include <stdint.h>

#include "program/command.h"
#include "program/inline.h"
#include "targets/tensix/device/firmware/control.h"

namespace npu::tensix::device {

NPU_INLINE volatile Control& control() {
    return *at<volatile Control>(kControl);
}

NPU_INLINE const Setup& setup() {
    return at<const Control>(kControl)->setup;
}

NPU_INLINE const Core& core() {
    return setup().core;
}

/// The L1 address of one of kFlags words, each with 16 bytes to itself. They are zero at boot, and after that only
/// kernels change them.
NPU_INLINE constexpr uint32_t flag_address(uint32_t index) {
    return kControl + offsetof(Control, flags) + index * sizeof(Slot);
}

/// Fails the graph and blames the current task's command. It returns: the kernel skips the access and goes on.
void fault(Fault kind);

/// Shows the watchdog that a long kernel moves. Never call it from a polling loop.
NPU_INLINE void heartbeat() {
    control().status.heartbeat = control().status.heartbeat + 1;
}

/// Waits for the caller's NoC writes, and then until the same RISC-V of every core has called it. The leaders meet
/// apart from the feeders.
void barrier();

/// Has a member of the crew call `function(argument)`. Only the leader forks, and it joins before its task ends. The
/// argument may lie on the leader's stack. The crew's stacks are private RAM, which nothing else reaches: 1.5 KiB
/// for a TRISC, and 3.5 KiB for the feeder.
void fork(Role role, void (*function)(const void*), const void* argument);

/// Waits until the function has returned, and the feeder's NoC writes have arrived. It does not drain a Tensix thread.
void join(Role role);

}  // namespace npu::tensix::device
