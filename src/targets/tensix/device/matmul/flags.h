// The products' counts in L1.
#pragma once

#include "targets/tensix/device/firmware/core.h"

namespace npu::tensix::device {

enum class Flag : uint32_t {
    Broadcasts,  // of inputs, since boot
    Arrived,     // chunks of this task that are whole in L1
    Unpacked,    // those whose slot is free again
};

NPU_INLINE volatile uint32_t& flag(Flag which) {
    return *at<volatile uint32_t>(flag_address(static_cast<uint32_t>(which)));
}

}  // namespace npu::tensix::device
