// The ARC, of which only its telemetry is modelled: two pointers, a table of tags and a table of values.
#pragma once

#include <cstdint>

#include "sim/tensix/chip/grid.h"

namespace npu::sim::tensix {

/// The aligned word at an address of the ARC's tile. Refuses any other.
uint32_t read_arc(const Architecture& architecture, const Options& options, const Grid& grid, uint64_t address);

}  // namespace npu::sim::tensix
