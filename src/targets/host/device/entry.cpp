// Gives the tuned kernels their chance at each command.
#include "kernels/command_loop.h"
#include "targets/host/device/attention/attention.h"
#include "targets/host/device/jobs.h"
#include "targets/host/device/matmul/matmul.h"
#include "targets/host/device/matmul/panels.h"

namespace npu::host {
namespace {

using namespace kernels;

bool run_tuned(Team& team, const Invocation& call) {
    if (!worker_of(team).begin(team.command)) {
        return true;
    }
    if (call.command->op == Op::MatMul) {
        tuned_matmul(team, call);
    } else if (call.command->op == Op::Attention && has_tuned_attention(call)) {
        tuned_attention(team, call);
    } else if (call.command->op == Op::GetRows && call.source[0].layout != kPlain) {
        get_packed_rows(team, call);
    } else {
        return false;
    }
    return true;
}

void run(Team& team, const Image& image) {
    run_commands(team, image, run_tuned);
}

uint64_t staging_bytes(const Image& image, uint32_t workers) {
    uint64_t bytes = 0;
    Invocation call;
    for (uint32_t i = 0; i < image.command_count; ++i) {
        const Op op = image.commands[i].op;
        if (op == Op::MatMul || op == Op::Attention) {
            resolve(image, image.commands[i], call);
            bytes =
                greater(bytes, op == Op::MatMul ? matmul_staging_bytes(call) : attention_staging_bytes(call, workers));
        }
    }
    return bytes;
}

}  // namespace

extern const Kernels NPU_KERNELS = {run, staging_bytes, kStrip, pack_panel, unpack_row};

}  // namespace npu::host
