// How attention is divided among the cores, and laid out in their arenas. The host's planner includes it too.
#pragma once

#include "targets/tensix/device/matmul/panel.h"

namespace npu::tensix::device {

/// The rows of the values and the scores are padded to a multiple of this, for the vector unit. So are those of the
/// queries and keys, for the NoC.
inline constexpr uint32_t kAttentionUnit = 64;

/// A core takes some tokens of one head at a time. The task's destination has its heads and tokens swapped, like the
/// queries.
struct AttentionPlan {
    uint32_t tokens;                  // a multiple of 8
    uint32_t keys;                    // of a step: a multiple of kAttentionUnit
    Format key_format, value_format;  // in L1

    // Offsets in the arena. The queries start it.
    uint32_t key_panel, value_panel, scores, sums, mask, state, per_token;
};

}  // namespace npu::tensix::device
