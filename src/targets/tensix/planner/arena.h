// Lays out a kernel's buffers in a core's arena.
#pragma once

#include "targets/tensix/device/move/access.h"

namespace npu::tensix {

class Arena {
public:
    /// The buffer's offset. It is padded for the vector unit's stores, which write groups of 64 floats.
    uint32_t take(uint64_t bytes) {
        const uint64_t offset = used_;
        used_ += round_up<uint64_t>(bytes, 256);
        return static_cast<uint32_t>(offset);
    }

    [[nodiscard]] bool fits() const { return used_ <= device::kKernelArenaBytes; }

private:
    uint64_t used_ = 0;
};

}  // namespace npu::tensix
