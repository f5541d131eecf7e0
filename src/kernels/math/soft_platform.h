// A platform header (see platform.h) that asks nothing of the processor. A new target starts with it.
#pragma once

#include "kernels/math/soft_float.h"

namespace npu::kernels::inline NPU_ISA {

using soft::divide;
using soft::narrow_half;
using soft::narrow_halves;
using soft::square_root;
using soft::widen_half;
using soft::widen_halves;

}  // namespace npu::kernels::inline NPU_ISA
