// The kinds of wait in device code. An image lists where its waits are, so that a test can take those of one kind out.
#pragma once

#include <stdint.h>

namespace npu::tensix {

enum class Wait : uint32_t {
    Scalar,         // for a register that a configuration write is about to read
    Configuration,  // for that write
    Unpacker,
    Matrix,
    Vector,
    Packer,
    VectorSlot,  // the SFPNOP before the use of a result that takes two cycles
    Drain,       // of a RISC-V for its Tensix thread
    Fence,       // with which a Blackhole's RISC-V drops its cached lines of L1
    NocReady,    // for a command buffer
    NocReads,
    NocWrites,
    Barrier,
    Flag,   // for a count that another RISC-V raises
    Order,  // for the host's next launch or errand
    Crew,   // for a fork or a join
};
inline constexpr uint32_t kWaitKinds = static_cast<uint32_t>(Wait::Crew) + 1;

/// An entry of the section .waits. Without the instruction at this address, the wait is gone.
struct WaitMark {
    uint32_t address;
    Wait kind;
};

}  // namespace npu::tensix
