// Packs quantised weights into the faces that device/plan.h describes. The original stays on the card, and serves
// reads and GetRows.
#pragma once

#include <array>
#include <span>

#include "runtime/target.h"
#include "targets/tensix/device/plan.h"

namespace npu::tensix {

/// Of dense, quantised weights.
uint64_t packed_bytes(const View& weights);

/// For `Target::packing`.
Packing packing_for(const Command& command, uint32_t slot, std::span<const View> views);

/// For `Target::pack`. It throws if a weight is not finite, and the tensor then stays plain.
void pack_weights(const View& weights, const Memory& original, Memory& packed);

/// A row of a face of BFP8.
struct BlockFloats {
    std::array<uint8_t, kFaceSide> codes;
    uint8_t exponent;
};

/// Of finite values: the one with the least squared error.
BlockFloats to_block_floats(std::span<const float, kFaceSide> values);

}  // namespace npu::tensix
