// Whether an operation's blocks fit the buffers that it lays out in SHRAM. A chip would give wrong results if not.
#pragma once

#include <cstdint>

#include "sim/ethosu/operation.h"

namespace npu::sim::ethosu {

/// A larger kernel is applied in parts of this height and width.
inline constexpr uint32_t kSubkernelSide = 8;

/// Throws a `Fault` that names the buffer.
void check_fit(const Operation& operation);

}  // namespace npu::sim::ethosu
