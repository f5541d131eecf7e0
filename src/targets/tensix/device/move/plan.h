// The plan of the kernels that move elements: Copy, Fill, GetRows, SetRows and Im2col.
#pragma once

#include <stdint.h>

#include "targets/tensix/device/plan.h"

namespace npu::tensix::device {

/// The rows of the destination, or for SetRows those of the source, are cut into tiles, which the workers take in turn.
/// The operands of a Copy have one shape.
struct MovePlan {
    uint32_t rows;     // of a tile
    uint32_t columns;  // of a tile: whole blocks of both types, and for Im2col whole lines of a patch
    uint32_t run;      // tiles start afresh after so many rows
};

// What a tile may have. Im2col may also read this many elements for one.
inline constexpr uint32_t kMostTileElements = 16 * 1024;
inline constexpr uint32_t kMostTileRows = 512;

}  // namespace npu::tensix::device
