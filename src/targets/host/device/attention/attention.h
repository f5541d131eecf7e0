// The tuned attention, which works through the keys a tile at a time, for all the heads that share them.
#pragma once

#include "kernels/team.h"
#include "kernels/tensor.h"

namespace npu::kernels::inline NPU_ISA {

/// False for an indexed bias, a mask that is not dense F16, and very large heads.
bool has_tuned_attention(const Invocation& call);

uint64_t attention_staging_bytes(const Invocation& call, uint32_t workers);

void tuned_attention(Team& team, const Invocation& call);

}  // namespace npu::kernels::inline NPU_ISA
