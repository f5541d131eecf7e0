// A product of any operands, on the leaders alone. Converting an operand may take Dst, so the sums gather in L1.
#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/matmul/chunks.h"

namespace npu::tensix::device {

void multiply_apart(const Task& task, const MatMulPlan& plan) {
    Chunk chunk(task, plan);
    for (Chunk ahead = chunk; chunk.exists(); chunk.advance()) {
        for (; ahead.exists() && ahead.number() < chunk.number() + plan.slots; ahead.advance()) {
            ahead.request_weights(0, ahead.patch().bands());
            ahead.request_inputs(0, ahead.patch().rows);
        }
        noc::wait_for_reads(chunk.tag());
        chunk.complete();
        multiply(chunk.product(), chunk.sums(), !chunk.starts_sums());
        if (chunk.ends_patch()) {
            finish_sums(task, plan, chunk.patch());
            store_sums(task, plan, chunk.patch());
        }
        heartbeat();
    }
}

}  // namespace npu::tensix::device
