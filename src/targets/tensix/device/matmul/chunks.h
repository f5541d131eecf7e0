// Walks a core's patches of a product, a chunk of the depth at a time: where each lies, and how it is read.
#pragma once

#include "targets/tensix/device/matmul/fetch.h"
#include "targets/tensix/device/matmul/patch.h"
#include "targets/tensix/device/matmul/product.h"

namespace npu::tensix::device {

/// A patch's chunks come in order, those of the gate first.
class Chunk {
public:
    /// This core's first.
    Chunk(const Task& task, const MatMulPlan& plan);

    [[nodiscard]] bool exists() const { return item_ < items_; }
    [[nodiscard]] bool starts_sums() const { return first_ == 0; }
    [[nodiscard]] bool ends_sums() const { return first_ + plan_.depth >= depth_; }
    [[nodiscard]] bool ends_patch() const { return !is_gate_ && ends_sums(); }
    void advance();

    /// From 0, over all of the core's patches.
    [[nodiscard]] uint32_t number() const { return number_; }
    /// Of its reads. Tag 0 is left to the loads that wait at once.
    [[nodiscard]] uint32_t tag() const { return 1 + slot_; }
    [[nodiscard]] const Patch& patch() const { return patch_; }
    /// Else the patch above has left them in their slot.
    [[nodiscard]] bool needs_weights() const { return needs_weights_; }

    [[nodiscard]] Panel inputs() const;
    [[nodiscard]] Panel weights() const;
    [[nodiscard]] Product product() const;
    [[nodiscard]] uint32_t sums() const { return kArena + (is_gate_ ? plan_.gate_sums : 0); }

    // These start the reads of what is direct, for some rows or bands of the patch.
    void request_inputs(uint32_t first_row, uint32_t rows) const;
    void request_weights(uint32_t first_band, uint32_t bands) const;

    /// Loads what is not direct, and pads the inputs to a whole step. The leader calls it once the reads have ended.
    void complete() const;

private:
    void find_patch();
    [[nodiscard]] uint32_t length() const { return clip(first_, plan_.depth, depth_); }
    [[nodiscard]] const Operand& matrices() const;

    const Task& task_;
    const MatMulPlan& plan_;
    uint32_t depth_;
    uint32_t items_;
    uint32_t item_;
    uint32_t number_ = 0;
    uint32_t slot_ = 0, weight_slot_ = 0;
    uint32_t first_ = 0;  // along the depth
    bool is_gate_;
    bool needs_weights_ = true;
    Form form_ = Form::Rows;
    Patch patch_ = {};
    uint32_t weights_i2_ = 0, weights_i3_ = 0;
};

}  // namespace npu::tensix::device
