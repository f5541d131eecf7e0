// The device code, which the build compiles and embeds for each chip.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "targets/tensix/card/floorplan.h"
#include "targets/tensix/device/isa/wait_kinds.h"

namespace npu::tensix {

/// What belongs at the start of each core's L1. Tests may have all waits of one kind replaced by no-ops.
std::vector<std::byte> device_image(Chip chip, std::optional<Wait> without = {});

std::vector<WaitMark> wait_marks(Chip chip);

}  // namespace npu::tensix
