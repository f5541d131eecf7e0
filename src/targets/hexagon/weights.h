// Packs quantised weights into panels where they lie, since part of a shared buffer can't be released.
#pragma once

#include "runtime/target.h"

namespace npu::hexagon {

Packing choose_packing(const Command& command, uint32_t slot, std::span<const View> views);

/// `data` is where the weight starts.
void pack_weights(const View& weights, std::byte* data);
void read_packed_weights(const View& weights, const std::byte* data, uint64_t offset, Bytes out);

}  // namespace npu::hexagon
