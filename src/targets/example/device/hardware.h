// What the hardware gives the firmware. On a real chip each of these is an instruction or a register.
#pragma once

#include "program/image.h"

namespace npu::example {

inline constexpr uint32_t kCores = 2;

struct Hardware {
    virtual ~Hardware() = default;
    virtual void meet_other_cores() = 0;
    /// Tells the host that this core moves. Returns false if the host wants it to stop.
    virtual bool beat() = 0;
    virtual void flag_bad_index(uint32_t command) = 0;
};

/// Where each core starts.
void firmware(Hardware& hardware, uint32_t core, const Image& image);

}  // namespace npu::example
