// What the kernels of this folder share: their buffers, and the function that each runs on a tile.
#pragma once

#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/move/convert.h"
#include "targets/tensix/device/move/plan.h"
#include "targets/tensix/device/move/transfers.h"

namespace npu::tensix::device {

/// Each has room for a tile of the widest type, with its rows padded.
inline constexpr uint32_t kTileBytes = kMostTileElements * sizeof(uint64_t) + kMostTileRows * noc::kReadAlignment;
inline constexpr uint32_t kRawTile = kArena;
inline constexpr uint32_t kFloatTile = kRawTile + kTileBytes;
inline constexpr uint32_t kSpareTile = kFloatTile + kTileBytes;
static_assert(3 * kTileBytes <= kKernelArenaBytes);

NPU_INLINE LocalRows padded_rows(uint32_t buffer, Type type, uint32_t count) {
    return {buffer, round_up(bytes_of(type, count), noc::kReadAlignment)};
}

void get_rows(const Task& task, Block tile);
void set_rows(const Task& task, Block tile);
void im2col(const Task& task, Block tile);

}  // namespace npu::tensix::device
