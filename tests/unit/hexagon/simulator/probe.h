// The methods of the tests' DSP library. Each but Reverse takes four words and gives one.
#pragma once

#include <stdint.h>

namespace npu::test {

enum class Probe : uint32_t {
    Reverse = 2,   // the bytes of its input, into its output
    Fail,          // with the code in word 0
    Count,         // its calls so far, from 40, which a constructor sets
    Handle,        // its own
    Weak,          // bit 0: an unknown import is there; bit 1: dspqueue is; bit 2: VTCM is
    Load,          // (address)
    Store,         // (address, value)
    Get,           // (fd): the address, or 0
    Put,           // (fd)
    MapDelayed,    // (fd, bytes)
    UnmapDelayed,  // (address)
    Clean,         // (address, bytes, operation)
    TakeVtcm,      // (bytes): the address, or 0
    Spin,          // (turns), of one packet each
    Team,          // (turns): four threads spin and meet, three times. Gives the sum of what they saw.
    SetCounter,    // (value), of QEMU's packets
    Sleep,         // (microseconds)
    Down,
    Up,
    Recurse,  // (kilobytes)
    Serve,    // (queue, with a callback): answers each word with the next, and adds 1 to a buffer's first word
    StopServing,
};

}  // namespace npu::test
