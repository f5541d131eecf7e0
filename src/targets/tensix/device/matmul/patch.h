// The part of a product's result that a core works on, and what becomes of its sums.
#pragma once

#include "targets/tensix/device/matmul/plan.h"

namespace npu::tensix::device {

/// At the grid's edge it may have no rows or no columns. Its sums start the arena, in rows of whole bands.
struct Patch {
    uint32_t i2, i3;
    uint32_t first_row, rows;
    uint32_t first_column, columns;

    [[nodiscard]] NPU_INLINE uint32_t bands() const { return divide_up(columns, kFaceSide); }
    [[nodiscard]] NPU_INLINE uint32_t pitch() const { return bands() * kFaceSide; }
};

/// Adds the bias and the residual, and applies the activation or the gate.
void finish_sums(const Task& task, const MatMulPlan& plan, const Patch& patch);

/// Returns when they are in DRAM. Only the leader can store a result that is not direct.
void store_sums(const Task& task, const MatMulPlan& plan, const Patch& patch);

// The three ways.
void multiply_apart(const Task& task, const MatMulPlan& plan);
void multiply_by_broadcast(const Task& task, const MatMulPlan& plan);
void multiply_together(const Task& task, const MatMulPlan& plan);

}  // namespace npu::tensix::device
