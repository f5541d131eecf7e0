// One hart's place in the crew of a task, and the kernels that it can run.
#pragma once

#include "kernels/math/vector.h"
#include "targets/et/device/isa/memory.h"
#include "targets/et/device/plan.h"

namespace npu::et {

using kernels::greater;
using kernels::lesser;

struct Hart {
    uint32_t shire;  // among those of the launch
    uint32_t slot;   // in the shire: the first harts of all minions, and then the second ones
    const Task* task;
    const Arguments* arguments;
    bool has_failed;

    [[nodiscard]] NPU_INLINE uint32_t worker() const { return slot * task->crew.shires + shire; }
    [[nodiscard]] NPU_INLINE uint32_t workers() const { return uint32_t{task->crew.harts} * task->crew.shires; }
    [[nodiscard]] NPU_INLINE Status& status() const { return *pointer_to<Status>(arguments->status); }

    /// Waits for the task's harts in this shire, and for what they stored or evicted.
    void meet_shire() const;

    /// Tells the watchdog that a long task moves.
    void report_progress() const;

    /// Fails the program, once all harts have ended.
    void report_bad_index();

    /// Returns false for an index that is out of range, which is reported unless it is -1 and `may_be_absent`.
    bool read_index(const Indices& indices, uint32_t i0, uint32_t i1, uint32_t& index, bool may_be_absent = false);
};

struct RowIndex {
    NPU_INLINE RowIndex(const Rows& rows, uint32_t row)
        : i1(row % rows.shape[0]), i2(row / rows.shape[0] % rows.shape[1]), i3(row / rows.shape[0] / rows.shape[1]) {}

    [[nodiscard]] NPU_INLINE Address in(const Operand& operand) const { return operand.row(i1, i2, i3); }

    uint32_t i1, i2, i3;
};

void run_portable(Hart& hart, const PortablePlan& plan);
void run_map(Hart& hart, const MapPlan& plan);
void run_norm(const Hart& hart, const NormPlan& plan);
void run_rope(Hart& hart, const RopePlan& plan);
void run_matmul(Hart& hart, const MatMulPlan& plan);
void run_attention(const Hart& hart, const AttentionPlan& plan);

}  // namespace npu::et
