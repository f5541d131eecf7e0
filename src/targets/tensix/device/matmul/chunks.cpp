// The addresses of a product's chunks, in DRAM and in the arena.
#include "targets/tensix/device/matmul/chunks.h"

#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/matmul/fetch.h"
#include "targets/tensix/device/move/access.h"
#include "targets/tensix/device/vector/vector.h"

namespace npu::tensix::device {
namespace {

using namespace matmul_slot;
using Way = MatMulPlan::Way;

/// How many of `total` there are from the `first`th on, up to `most`.
NPU_INLINE uint32_t clip(uint32_t first, uint32_t most, uint32_t total) {
    return first >= total ? 0 : (total - first < most ? total - first : most);
}

void request_rows(const Panel& to, uint32_t first_row, const Operand& from, uint64_t offset, uint32_t rows,
                  uint32_t bytes, uint32_t tag) {
    const uint64_t stride = from.stride[1];
    const uint32_t pitch = to.row_bytes();
    uint64_t source = from.address + offset + first_row * stride;
    for (uint32_t row = first_row; row < first_row + rows; ++row, source += stride) {
        noc::read(to.address + row * pitch, source, bytes, tag);
    }
}

}  // namespace

Panel shared_inputs(const Task& task, const MatMulPlan& plan) {
    return {kArena + plan.inputs, plan.input_format, Form::Rows, round_up(task.source[kInput].shape[0], 64U), 0};
}

Chunk::Chunk(const Task& task, const MatMulPlan& plan)
    : task_(task),
      plan_(plan),
      depth_(task.source[kInput].shape[0]),
      items_(plan.down * plan.across * task.destination.shape[2] * task.destination.shape[3]),
      item_(plan.way == Way::Together ? 0 : core().index),
      is_gate_(task.source[kGate].present()) {
    find_patch();
}

void Chunk::advance() {
    ++number_;
    slot_ = slot_ + 1 == plan_.slots ? 0 : slot_ + 1;
    first_ += plan_.depth;
    if (first_ < depth_) {
        return;
    }
    first_ = 0;
    if (is_gate_) {
        is_gate_ = false;
        return;
    }
    is_gate_ = task_.source[kGate].present();
    item_ += plan_.way == Way::Together ? 1 : task_.workers;
    find_patch();
}

void Chunk::find_patch() {
    if (!exists()) {
        return;
    }
    const Operand& result = task_.destination;
    uint32_t across = item_;
    uint32_t down = 0;
    if (item_ >= plan_.across) {  // a division takes up to 33 cycles
        const Operand& weights = task_.source[kWeights];
        const uint32_t line = item_ / plan_.across;
        const uint32_t matrix = line / plan_.down;
        across = item_ - line * plan_.across;
        down = line - matrix * plan_.down;
        patch_.i3 = matrix / result.shape[2];
        patch_.i2 = matrix - patch_.i3 * result.shape[2];
        weights_i2_ = patch_.i2 / (result.shape[2] / weights.shape[2]);
        weights_i3_ = patch_.i3 / (result.shape[3] / weights.shape[3]);
    }
    if (plan_.way == Way::Together) {
        const Core& me = core();
        down = plan_.is_turned ? down * me.columns + me.column : down * me.rows + me.row;
        across = plan_.is_turned ? across * me.rows + me.row : across * me.columns + me.column;
    }
    patch_.first_row = down * plan_.rows;
    patch_.rows = clip(patch_.first_row, plan_.rows, result.shape[1]);
    patch_.first_column = across * plan_.bands * kFaceSide;
    patch_.columns = clip(patch_.first_column, plan_.bands * kFaceSide, result.shape[0]);
    form_ = across * plan_.bands + bands() <= plan_.face_bands ? Form::Faces : Form::Rows;
}

const Operand& Chunk::matrices() const {
    return task_.source[is_gate_ ? kGate : kWeights];
}

Panel Chunk::inputs() const {
    if (plan_.way == Way::Broadcast) {
        Panel panel = shared_inputs(task_, plan_);
        panel.address += first_ * bytes_of(panel.format);
        return panel;
    }
    return {kArena + plan_.inputs + slot_ * plan_.input_slot_bytes, plan_.input_format, Form::Rows, plan_.depth, 0};
}

Panel Chunk::weights() const {
    return {kArena + plan_.weights + slot_ * plan_.weight_slot_bytes, plan_.weight_format, form_, plan_.depth, bands()};
}

Product Chunk::product() const {
    return {.inputs = inputs(),
            .weights = weights(),
            .transposes = true,
            .accumulates = first_ != 0,
            .rows = patch_.rows,
            .bands = bands(),
            .steps = divide_up(length(), kFaceSide),
            .sums = kArena + (is_gate_ ? plan_.gate_sums : 0)};
}

void Chunk::request_inputs(uint32_t first_row, uint32_t rows, uint32_t tag) const {
    if (plan_.are_inputs_direct && plan_.way != Way::Broadcast) {
        const Operand& from = task_.source[kInput];
        const uint32_t size = bytes_of(plan_.input_format);
        request_rows(inputs(), first_row, from, from.offset_of(patch_.first_row, patch_.i2, patch_.i3) + first_ * size,
                     rows, length() * size, tag);
    }
}

void Chunk::request_weights(uint32_t first_band, uint32_t bands, uint32_t tag) const {
    const Operand& from = matrices();
    const Panel to = weights();
    const uint32_t size = bytes_of(to.format);
    if (from.layout != kPlain) {
        const uint32_t width = round_up(depth_, kPackedDepthUnit);
        const uint32_t height = divide_up(from.shape[1], kFaceSide);
        const uint32_t band = (weights_i3_ * from.shape[2] + weights_i2_) * height + patch_.first_column / kFaceSide;
        const uint64_t columns_before = uint64_t{band} * width + first_;
        const uint64_t all_columns = uint64_t{from.shape[3] * from.shape[2] * height} * width;
        request_faces(to,
                      {from.address + columns_before * kFaceSide * size,
                       from.address + all_columns * kFaceSide + columns_before, width},
                      first_band, bands, round_up(length(), kPackedDepthUnit), tag);
        return;
    }
    const uint64_t offset = from.offset_of(patch_.first_column, weights_i2_, weights_i3_);
    if (form_ == Form::Faces) {
        request_faces(to, {from.address + offset + first_ * kFaceRowBytes, 0, from.tiling.pitch / 2}, first_band, bands,
                      round_up(length(), kFaceSide), tag);
    } else if (plan_.are_weights_direct) {
        const uint32_t first_row = first_band * kFaceSide;
        request_rows(to, first_row, from, offset + first_ * size, clip(first_row, bands * kFaceSide, patch_.columns),
                     length() * size, tag);
    }
}

void Chunk::complete() const {
    if (form_ == Form::Rows && !plan_.are_weights_direct) {
        const Operand& from = matrices();
        load_panel(weights(), from,
                   {from.row_number(patch_.first_column, weights_i2_, weights_i3_), patch_.columns, first_, length()});
    }
    if (!plan_.are_inputs_direct) {
        const Operand& from = task_.source[kInput];
        load_panel(inputs(), from,
                   {from.row_number(patch_.first_row, patch_.i2, patch_.i3), patch_.rows, first_, length()});
    }
    if (length() % kFaceSide != 0) {
        pad_with_zeros(inputs(), patch_.rows, length());
    }
}

void Chunk::add(const Operand& addend, float* sums) const {
    if (!addend.present()) {
        return;
    }
    const uint32_t pitch = bands() * kFaceSide;
    const uint32_t place = kArena + plan_.addends;
    const uint32_t count = patch_.rows * pitch;
    const bool repeats = addend.shape[1] == 1;
    const uint32_t first_row =
        addend.row_number(repeats ? 0 : patch_.first_row, patch_.i2 % addend.shape[2], patch_.i3 % addend.shape[3]);
    load_rows(addend, {first_row, repeats ? 1 : patch_.rows, patch_.first_column, patch_.columns}, at<float>(place),
              pitch);
    for (uint32_t done = pitch; repeats && done < count; done *= 2) {
        noc::copy(place + done * sizeof(float), place, clip(done, done, count) * sizeof(float));
        noc::wait_for_writes();
    }
    vector::combine(Arithmetic::Add, sums, at<float>(place), sums, count);
}

void Chunk::finish_patch() const {
    auto* const sums = at<float>(kArena);
    const uint32_t pitch = bands() * kFaceSide;
    const Activation activation = task_.parameters.matmul.activation;
    add(task_.source[kBias], sums);
    add(task_.source[kResidual], sums);
    if (task_.source[kGate].present()) {
        vector::activate(activation, at<float>(kArena + plan_.gate_sums), sums, sums, patch_.rows * pitch);
    } else if (activation != Activation::None) {
        vector::activate(activation, sums, nullptr, sums, patch_.rows * pitch);
    }
    const Operand& to = task_.destination;
    store_rows(
        sums, pitch, to,
        {to.row_number(patch_.first_row, patch_.i2, patch_.i3), patch_.rows, patch_.first_column, patch_.columns});
}

}  // namespace npu::tensix::device
