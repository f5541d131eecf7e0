// The ends of a product: the choice of its way, and the work on a patch's sums.
#include "targets/tensix/device/matmul/patch.h"

#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/move/access.h"
#include "targets/tensix/device/tasks.h"
#include "targets/tensix/device/vector/vector.h"

namespace npu::tensix::device {
namespace {

using namespace matmul_slot;

void add(const Operand& addend, uint32_t place, const Patch& patch) {
    const uint32_t pitch = patch.pitch();
    const uint32_t count = patch.rows * pitch;
    const bool repeats = addend.shape[1] == 1;
    const uint32_t first_row =
        addend.row_number(repeats ? 0 : patch.first_row, patch.i2 % addend.shape[2], patch.i3 % addend.shape[3]);
    load_rows(addend, {first_row, repeats ? 1 : patch.rows, patch.first_column, patch.columns}, at<float>(place),
              pitch);
    for (uint32_t done = pitch; repeats && done < count; done *= 2) {
        noc::copy(place + done * sizeof(float), place, clip(done, done, count) * sizeof(float));
        noc::wait_for_writes();
    }
    vector::combine(Arithmetic::Add, at<float>(kArena), at<float>(place), at<float>(kArena), count);
}

}  // namespace

void finish_sums(const Task& task, const MatMulPlan& plan, const Patch& patch) {
    auto* const sums = at<float>(kArena);
    const Activation activation = task.parameters.matmul.activation;
    for (uint32_t slot = kBias; slot <= kResidual; ++slot) {
        if (task.source[slot].present()) {
            add(task.source[slot], kArena + plan.addends, patch);
        }
    }
    if (task.source[kGate].present()) {
        vector::activate(activation, at<float>(kArena + plan.gate_sums), sums, sums, patch.rows * patch.pitch());
    } else if (activation != Activation::None) {
        vector::activate(activation, sums, nullptr, sums, patch.rows * patch.pitch());
    }
}

void store_sums(const Task& task, const MatMulPlan& plan, const Patch& patch) {
    const Operand& result = task.destination;
    if (!plan.is_result_direct) {
        store_rows(
            at<float>(kArena), patch.pitch(), result,
            {result.row_number(patch.first_row, patch.i2, patch.i3), patch.rows, patch.first_column, patch.columns});
        return;
    }
    const uint64_t stride = result.stride[1];
    const uint32_t bytes = patch.columns * sizeof(float);
    const uint32_t pitch = patch.pitch() * sizeof(float);
    uint64_t to = result.address + result.offset_of(patch.first_row, patch.i2, patch.i3) +
                  uint64_t{patch.first_column} * sizeof(float);
    for (uint32_t from = kArena, end = from + patch.rows * pitch; from != end; from += pitch, to += stride) {
        noc::write(to, from, bytes);
    }
    noc::wait_for_writes();
}

void run_matmul(const Task& task) {
    const auto plan = task.get_plan<MatMulPlan>();
    switch (plan.way) {
    case MatMulPlan::Way::Apart: multiply_apart(task, plan); break;
    case MatMulPlan::Way::Broadcast: multiply_by_broadcast(task, plan); break;
    case MatMulPlan::Way::Together: multiply_together(task, plan); break;
    }
}

}  // namespace npu::tensix::device
