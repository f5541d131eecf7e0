// The pass of each activation.
#pragma once

#include "targets/tensix/device/vector/pass.h"

namespace npu::tensix::device::vector {

/// It works in place on Stream::X. Null for Activation::None.
Pass pass_of(Activation activation);

}  // namespace npu::tensix::device::vector
