// How a product is divided among the cores, and laid out in their arenas. The host's planner includes it too.
#pragma once

#include "targets/tensix/device/matmul/panel.h"

namespace npu::tensix::device {

/// Chunks of the depth that a core reads at once. Each has a tag of the NoC's.
inline constexpr uint32_t kMostSlots = 5;

struct MatMulPlan {
    enum class Way : uint8_t {
        Apart,      // each core takes patches of the result, and reads all that they need
        Broadcast,  // one core reads the few inputs for all, and each streams its own bands of the weights
        Together,   // the grid takes a patch a core at once, and its lines share what they read
    };

    Way way;
    bool is_turned;                      // Together: a column of the grid shares its inputs, and not a row
    Format input_format, weight_format;  // in L1
    // Whether the NoC can move rows as they are. The others are converted or rearranged on the way.
    bool are_inputs_direct, are_weights_direct, is_result_direct;
    /// Together: a patch's weights have a slot for each chunk, and stay there for the patches below.
    bool keeps_weights;
    uint32_t slots, weight_slots;
    uint32_t face_bands;  // of each matrix of weights, the first so many are faces in DRAM

    // Of a patch. Only one that is Apart may be larger than Dst.
    uint32_t rows;  // a multiple of 8
    uint32_t bands;
    uint32_t depth;  // of a chunk: a multiple of 64, and of the blocks of a type that is not direct

    // Patches in a matrix of the result, or for Together, passes of the grid
    uint32_t down, across;
    uint32_t first_band;  // Broadcast: the first core's. A task has one patch a core.

    // Offsets in the arena. The sums start it.
    uint32_t gate_sums, addends, inputs, weights;
    uint32_t input_slot_bytes, weight_slot_bytes;
};

}  // namespace npu::tensix::device
