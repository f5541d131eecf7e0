// NPU_OP_ELEMENTWISE: arithmetic on one feature map or two, of which the second may be broadcast or be a scalar.
#pragma once

#include "sim/ethosu/context.h"
#include "sim/ethosu/operation.h"

namespace npu::sim::ethosu {

void elementwise(const Operation& operation, Context& context);

}  // namespace npu::sim::ethosu
