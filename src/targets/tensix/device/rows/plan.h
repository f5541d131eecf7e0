// How a task of rows is cut into blocks, and the limits that the arena sets. The host includes this too.
#pragma once

#include <stdint.h>

namespace npu::tensix::device {

/// The arena is two buffers of this many floats, and a little more. A row that has no second operand may fill both.
inline constexpr uint32_t kRowBufferFloats = 144 * 1024;

/// A block has at most this many rows.
inline constexpr uint32_t kMostBlockRows = 1024;

/// The blocks cover the destination, and the workers take turns. A block of a Rope is heads of one token.
struct RowsPlan {
    uint32_t rows;
    uint32_t columns;  // less than a row only for the ops that need no whole row at once
    uint32_t pitch;    // of a block's rows in L1, in floats
};

}  // namespace npu::tensix::device
