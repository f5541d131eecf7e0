// NPU_OP_CONV and NPU_OP_DEPTHWISE.
#pragma once

#include "sim/ethosu/context.h"
#include "sim/ethosu/operation.h"
#include "sim/ethosu/operations/weight_cache.h"

namespace npu::sim::ethosu {

void convolve(const Operation& operation, WeightCache& cache, Context& context);

}  // namespace npu::sim::ethosu
