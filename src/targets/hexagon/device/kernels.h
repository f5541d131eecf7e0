// The HVX kernels. Every worker calls one with the same command, which the planner has found it fit for.
#pragma once

#include "kernels/share.h"
#include "targets/hexagon/device/worker.h"

namespace npu::hexagon {

using kernels::Invocation;
using kernels::Row;
using kernels::RowIndex;
using kernels::Team;
using kernels::Tensor;

NPU_INLINE const Worker& worker_of(const Team& team) {
    return *static_cast<const Worker*>(team.context);
}

/// Calls `body(RowIndex, number)` for the rows of a tensor, which the workers take in turns. That needs no division.
template <class Body>
NPU_INLINE void for_my_rows(const Team& team, const Tensor& tensor, Body body) {
    uint32_t i1 = team.worker;
    uint32_t before = 0;
    for (uint32_t i3 = 0; i3 < tensor.shape[3]; ++i3) {
        for (uint32_t i2 = 0; i2 < tensor.shape[2]; ++i2, i1 -= tensor.shape[1], before += tensor.shape[1]) {
            for (; i1 < tensor.shape[1]; i1 += team.workers) {
                body(RowIndex{i1, i2, i3}, before + i1);
            }
        }
    }
}

/// The DSP has no divider, and most quotients here are by one.
NPU_INLINE uint32_t quick_quotient(uint32_t dividend, uint32_t divisor) {
    return divisor == 1 ? dividend : dividend / divisor;
}

void binary(Team& team, const Invocation& call);
void glu(Team& team, const Invocation& call);
void norm(Team& team, const Invocation& call);
void rope(Team& team, const Invocation& call, const Task& task);
void get_packed_rows(Team& team, const Invocation& call);
void matmul(Team& team, const Invocation& call, const Task& task);
void attention(Team& team, const Invocation& call);

}  // namespace npu::hexagon
