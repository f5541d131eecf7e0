// Which commands the HVX kernels can take.
#pragma once

#include <span>

#include "program/command.h"
#include "program/view.h"
#include "targets/hexagon/device/plan.h"

namespace npu::hexagon {

/// Of a quantised type: whether its rows could be packed.
bool has_whole_units(const View& weights);

bool has_hvx_product(const Command& command, std::span<const View> views);

/// The command's task, as far as it does not depend on the commands around it.
Task choose_kernel(const Command& command, std::span<const View> views);

/// The bytes of a product's rounded input, or of RoPE's rotations.
uint64_t workspace_of(const Command& command, std::span<const View> views);

}  // namespace npu::hexagon
