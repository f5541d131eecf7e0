// A product on the leaders alone, which read ahead while they multiply. It takes any operands, and is bound by DRAM
// when the inputs are few.
#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/isa/waits.h"
#include "targets/tensix/device/matmul/chunks.h"
#include "targets/tensix/device/matmul/flags.h"
#include "targets/tensix/device/tasks.h"

namespace npu::tensix::device {
namespace {

/// Every core takes part in each, so all agree.
uint32_t broadcasts = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// Tag 0 is left to the loads that wait at once.
NPU_INLINE uint32_t tag_of(const Chunk& chunk) {
    static_assert(kMostSlots < noc::kTags);
    return 1 + chunk.slot();
}

/// The task's barrier has freed every core's arena.
void broadcast_inputs(const Task& task, const MatMulPlan& plan) {
    const Operand& from = task.source[matmul_slot::kInput];
    const Panel panel = shared_inputs(task, plan);
    const noc::Rectangle all = {0, 0, core().columns - 1, core().rows - 1};
    for (uint32_t row = 0; row < from.shape[1]; ++row) {
        noc::read(panel.address + row * panel.row_bytes(), from.address + row * from.stride[1],
                  from.shape[0] * bytes_of(panel.format));
    }
    flag(Flag::Broadcasts) = broadcasts;
    noc::wait_for_reads();
    noc::multicast(all, panel.address, from.shape[1] * panel.row_bytes());
    noc::wait_for_writes();
    noc::multicast(all, address_of(&flag(Flag::Broadcasts)), sizeof(Slot));
    noc::wait_for_writes();
}

}  // namespace

void multiply_apart(const Task& task, const MatMulPlan& plan) {
    const bool is_broadcast = plan.way == MatMulPlan::Way::Broadcast;
    broadcasts += is_broadcast ? 1 : 0;
    if (is_broadcast && core().index == 0) {  // no other may multicast to the whole grid
        broadcast_inputs(task, plan);
    }
    Chunk chunk(task, plan);
    Chunk ahead = chunk;
    const auto read_ahead = [&] {
        for (; ahead.exists() && ahead.number() < chunk.number() + plan.slots; ahead.advance()) {
            ahead.request_weights(0, ahead.bands(), tag_of(ahead));
            ahead.request_inputs(0, ahead.patch().rows, tag_of(ahead));
        }
    };
    read_ahead();
    if (is_broadcast) {
        wait_for_count<Wait::Flag>(flag(Flag::Broadcasts), broadcasts);
    }
    while (chunk.exists()) {
        const Product product = chunk.product();
        noc::wait_for_reads(tag_of(chunk));
        chunk.complete();
        multiply(product);
        if (chunk.ends_patch()) {
            chunk.finish_patch();
        }
        heartbeat();
        chunk.advance();
        read_ahead();
    }
}

void run_matmul(const Task& task) {
    const auto plan = task.get_plan<MatMulPlan>();
    if (plan.way == MatMulPlan::Way::Together) {
        multiply_together(task, plan);
    } else {
        multiply_apart(task, plan);
    }
}

}  // namespace npu::tensix::device
