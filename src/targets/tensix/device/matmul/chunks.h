// Walks a core's share of a product, a chunk of the depth at a time: where each lies, how it is read, and what becomes
// of a patch's sums.
#pragma once

#include "targets/tensix/device/matmul/plan.h"
#include "targets/tensix/device/matmul/product.h"

namespace npu::tensix::device {

/// A part of a matrix of the result. At the grid's edge it may have no rows or no columns.
struct Patch {
    uint32_t i2, i3;
    uint32_t first_row, rows;
    uint32_t first_column, columns;
};

/// A patch's chunks come in order, those of the gate first.
class Chunk {
public:
    /// This core's first.
    Chunk(const Task& task, const MatMulPlan& plan);

    [[nodiscard]] bool exists() const { return item_ < items_; }
    [[nodiscard]] bool ends_patch() const { return !is_gate_ && first_ + plan_.depth >= depth_; }
    void advance();

    /// From 0, over all of the core's patches.
    [[nodiscard]] uint32_t number() const { return number_; }
    [[nodiscard]] uint32_t slot() const { return slot_; }
    [[nodiscard]] const Patch& patch() const { return patch_; }
    [[nodiscard]] uint32_t bands() const { return divide_up(patch_.columns, kFaceSide); }

    [[nodiscard]] Panel inputs() const;
    [[nodiscard]] Panel weights() const;
    [[nodiscard]] Product product() const;

    // These start the reads of what is direct, for some rows or bands of the patch.
    void request_inputs(uint32_t first_row, uint32_t rows, uint32_t tag) const;
    void request_weights(uint32_t first_band, uint32_t bands, uint32_t tag) const;

    /// Loads what is not direct, and pads the inputs to a whole step. The leader calls it once the reads have ended.
    void complete() const;

    /// Adds, activates and stores the patch's sums.
    void finish_patch() const;

private:
    void find_patch();
    [[nodiscard]] uint32_t length() const { return depth_ - first_ < plan_.depth ? depth_ - first_ : plan_.depth; }
    [[nodiscard]] const Operand& matrices() const;
    void add(const Operand& addend, float* sums) const;

    const Task& task_;
    const MatMulPlan& plan_;
    uint32_t depth_;
    uint32_t items_;
    uint32_t item_;
    uint32_t number_ = 0;
    uint32_t slot_ = 0;
    uint32_t first_ = 0;  // along the depth
    bool is_gate_;
    Patch patch_ = {};
    uint32_t weights_i2_ = 0, weights_i3_ = 0;
    Form form_ = Form::Rows;
};

/// All the inputs of a Broadcast.
Panel shared_inputs(const Task& task, const MatMulPlan& plan);

void multiply_apart(const Task& task, const MatMulPlan& plan);
void multiply_together(const Task& task, const MatMulPlan& plan);

}  // namespace npu::tensix::device
