// The addresses of a product's chunks, in DRAM and in the arena.
#include "targets/tensix/device/matmul/chunks.h"

#include "targets/tensix/device/firmware/core.h"

namespace npu::tensix::device {
namespace {

using namespace matmul_slot;
using Way = MatMulPlan::Way;

static_assert(kMostSlots < noc::kTags);

}  // namespace

Chunk::Chunk(const Task& task, const MatMulPlan& plan)
    : task_(task),
      plan_(plan),
      depth_(task.source[kInput].shape[0]),
      items_(plan.down * plan.across * task.destination.shape[2] * task.destination.shape[3]),
      item_(plan.way == Way::Together ? 0 : core().index),
      is_gate_(task.source[kGate].present()) {
    find_patch();
}

void Chunk::start_next_sums() {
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
    const uint32_t line = item_ / plan_.down;
    uint32_t down = item_ - line * plan_.down;
    uint32_t across = line;
    if (line >= plan_.across) {  // a division takes up to 33 cycles
        const Operand& weights = task_.source[kWeights];
        const uint32_t matrix = line / plan_.across;
        across = line - matrix * plan_.across;
        patch_.i3 = matrix / result.shape[2];
        patch_.i2 = matrix - patch_.i3 * result.shape[2];
        weights_i2_ = patch_.i2 / (result.shape[2] / weights.shape[2]);
        weights_i3_ = patch_.i3 / (result.shape[3] / weights.shape[3]);
    }
    needs_weights_ = !plan_.keeps_weights || down == 0;
    if (plan_.way == Way::Together) {
        const Core& self = core();
        down = plan_.is_turned ? down * self.columns + self.column : down * self.rows + self.row;
        across = plan_.is_turned ? across * self.rows + self.row : across * self.columns + self.column;
    }
    patch_.first_row = down * plan_.rows;
    patch_.rows = clip(patch_.first_row, plan_.rows, result.shape[1]);
    patch_.first_column = across * plan_.bands * kFaceSide;
    patch_.columns = clip(patch_.first_column, plan_.bands * kFaceSide, result.shape[0]);
    form_ = across * plan_.bands + patch_.bands() <= plan_.face_bands ? Form::Faces : Form::Rows;
}

const Operand& Chunk::matrices() const {
    return task_.source[is_gate_ ? kGate : kWeights];
}

void Chunk::request_inputs(uint32_t first_row, uint32_t rows) const {
    if (plan_.are_inputs_direct) {
        const Operand& from = task_.source[kInput];
        const uint32_t size = bytes_of(plan_.input_format);
        request_rows(inputs(),
                     from.address + from.offset_of(patch_.first_row, patch_.i2, patch_.i3) + uint64_t{first_} * size,
                     from.stride[1], first_row, rows, length() * size, tag());
    }
}

void Chunk::request_weights(uint32_t first_band, uint32_t bands) const {
    const Operand& from = matrices();
    if (form_ == Form::Faces) {
        request_faces(weights(), 0, faces_of(from, patch_.first_column / kFaceSide, weights_i2_, weights_i3_), first_,
                      first_band, bands, round_up(length(), kFaceSide), tag());
    } else if (plan_.are_weights_direct) {
        const uint32_t size = bytes_of(plan_.weight_format);
        const uint32_t first_row = first_band * kFaceSide;
        request_rows(
            weights(),
            from.address + from.offset_of(patch_.first_column, weights_i2_, weights_i3_) + uint64_t{first_} * size,
            from.stride[1], first_row, clip(first_row, bands * kFaceSide, patch_.columns), length() * size, tag());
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

}  // namespace npu::tensix::device
