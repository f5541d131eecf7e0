// NPU_OP_POOL: the maximum or the average of a window, or the sum over depth.
#pragma once

#include "sim/ethosu/context.h"
#include "sim/ethosu/operation.h"

namespace npu::sim::ethosu {

void pool(const Operation& operation, Context& context);

}  // namespace npu::sim::ethosu
