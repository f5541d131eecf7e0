// What the host's planner tells the DSP about each command. Both sides read these bytes.
#pragma once

#include <stdint.h>

namespace npu::hexagon {

enum class Kernel : uint8_t { Portable };

struct Task {
    Kernel kernel = Kernel::Portable;
    uint8_t reuses = 0;
    uint16_t headroom = 0;
};
static_assert(sizeof(Task) == 4, "the DSP reads the same bytes");

/// Vector loads may pass the end of a tensor by this much, so every mapping is that much longer than its buffer.
inline constexpr uint32_t kOverreadBytes = 256;

}  // namespace npu::hexagon
