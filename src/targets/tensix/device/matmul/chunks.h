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
    NPU_INLINE void advance() {
        ++number_;
        slot_ = slot_ + 1 == plan_.slots ? 0 : slot_ + 1;
        weight_slot_ = weight_slot_ + 1 == plan_.weight_slots ? 0 : weight_slot_ + 1;
        first_ += plan_.depth;
        if (first_ >= depth_) {
            start_next_sums();
        }
    }

    /// From 0, over all of the core's patches.
    [[nodiscard]] uint32_t number() const { return number_; }
    /// Of its reads. Tag 0 is left to the loads that wait at once.
    [[nodiscard]] uint32_t tag() const { return 1 + slot_; }
    [[nodiscard]] const Patch& patch() const { return patch_; }
    /// Else the patch above has left them in their slot.
    [[nodiscard]] bool needs_weights() const { return needs_weights_; }

    [[nodiscard]] NPU_INLINE Panel inputs() const {
        return {kArena + plan_.inputs + slot_ * plan_.input_slot_bytes, plan_.input_format, Form::Rows, plan_.depth, 0};
    }
    [[nodiscard]] NPU_INLINE Panel weights() const {
        return {kArena + plan_.weights + weight_slot_ * plan_.weight_slot_bytes, plan_.weight_format, form_,
                plan_.depth, patch_.bands()};
    }
    [[nodiscard]] NPU_INLINE Product product() const {
        return {inputs(), weights(), true, patch_.rows, patch_.bands(), divide_up(length(), kFaceSide)};
    }
    [[nodiscard]] uint32_t sums() const { return kArena + (is_gate_ ? plan_.gate_sums : 0); }

    // These start the reads of what is direct, for some rows or bands of the patch.
    void request_inputs(uint32_t first_row, uint32_t rows) const;
    void request_weights(uint32_t first_band, uint32_t bands) const;

    /// Loads what is not direct, and pads the inputs to a whole step. The leader calls it once the reads have ended.
    void complete() const;

private:
    void start_next_sums();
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
