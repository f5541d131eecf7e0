// The kernels for a CPU that has no tuned ones.
#include "kernels/command_loop.h"
#include "targets/host/device/interface.h"

namespace npu::host {
namespace {

void run(kernels::Team& team, const Image& image) {
    const Worker& worker = *static_cast<Worker*>(team.context);
    kernels::run_commands(team, image,
                          [&](kernels::Team&, const kernels::Invocation&) { return !worker.begin(team.command); });
}

}  // namespace

const Kernels NPU_KERNELS = {run, nullptr, 0, nullptr, nullptr};

}  // namespace npu::host
