// The tuned matrix product. It takes every valid MatMul, and one that overwrites its input.
#pragma once

#include "kernels/team.h"
#include "kernels/tensor.h"

namespace npu::kernels::inline NPU_ISA {

uint64_t matmul_staging_bytes(const Invocation& call);

void tuned_matmul(Team& team, const Invocation& call);

}  // namespace npu::kernels::inline NPU_ISA
