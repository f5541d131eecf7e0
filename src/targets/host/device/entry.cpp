// Gives the tuned kernels their chance at each command.
#include "kernels/command_loop.h"
#include "targets/host/device/attention/attention.h"
#include "targets/host/device/jobs.h"
#include "targets/host/device/matmul/columns.h"
#include "targets/host/device/matmul/matmul.h"
#include "targets/host/device/matmul/panels.h"

namespace npu::host {
namespace {

using namespace kernels;

/// A large command is run as if by many more workers, whose shares the real ones take as they come free.
void run_portable_in_shares(Team& team, const Invocation& call) {
    constexpr uint64_t kLeastShare = 16 << 10;  // elements
    constexpr uint32_t kSharesAWorker = 8;
    const Tensor& measure =
        call.command->op == Op::SetRows || call.command->op == Op::Rope ? call.source[0] : call.destination;
    const auto shares = static_cast<uint32_t>(
        lesser(uint64_t{measure.rows()} * measure.shape[0] / kLeastShare, uint64_t{kSharesAWorker} * team.workers));
    if (team.workers == 1 || shares <= team.workers) {
        run_portable(team, call);
        return;
    }
    for_each_job(team, shares, [&](uint32_t share) {
        Team wider = team;
        wider.worker = share;
        wider.workers = shares;
        run_portable(wider, call);
    });
}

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
        run_portable_in_shares(team, call);
    }
    forget_overwritten_input(team, *call.command);
    return true;
}

void run(Team& team, const Image& image) {
    worker_of(team).image = &image;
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
