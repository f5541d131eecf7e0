// How each core's L1 is divided. It is the same on every core of both chips, and the host includes it too.
#pragma once

#include <stdint.h>

#include "program/inline.h"

namespace npu::tensix::device {

/// Code, constants and variables, from address 0, where BRISC starts. image.ld has the same limit.
inline constexpr uint32_t kImageBytes = 132 * 1024;
/// The words that the firmware shares with the host, with other cores and among its RISC-Vs: see control.h.
inline constexpr uint32_t kControl = kImageBytes;
inline constexpr uint32_t kControlBytes = 4 * 1024;
/// In L1, since a TRISC has only 2 or 4 KiB of its own. So the crew and the NoC can reach the leader's variables.
inline constexpr uint32_t kLeaderStack = kControl + kControlBytes;
inline constexpr uint32_t kLeaderStackBytes = 16 * 1024;
/// Two blocks of tasks: one runs while the next is fetched.
inline constexpr uint32_t kTaskBlocks = kLeaderStack + kLeaderStackBytes;
inline constexpr uint32_t kTaskBlockBytes = 8 * 1024;
/// Two buffers, likewise.
inline constexpr uint32_t kCourierBuffers = kTaskBlocks + 2 * kTaskBlockBytes;
inline constexpr uint32_t kCourierBufferBytes = 8 * 1024;
/// The kernels' own. It holds rubbish when a task starts.
inline constexpr uint32_t kArena = kCourierBuffers + 2 * kCourierBufferBytes;
inline constexpr uint32_t kArenaBytes = 1280 * 1024;

/// Wormhole's, which is the smaller (tt-isa-documentation, TensixTile/L1.md).
inline constexpr uint32_t kL1Bytes = 1464 * 1024;
static_assert(kArena + kArenaBytes == kL1Bytes && kArena % 2048 == 0);

/// What lies at an address of the calling RISC-V.
template <class T>
NPU_INLINE T* at(uint32_t address) {
    return reinterpret_cast<T*>(uintptr_t{address});  // NOLINT(performance-no-int-to-ptr)
}

NPU_INLINE uint32_t address_of(const volatile void* pointer) {
    return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pointer));
}

}  // namespace npu::tensix::device
