// What runs on each core: the chip's Team, one hot kernel, and the command loop.
#include "kernels/command_loop.h"
#include "kernels/math/platform.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"
#include "targets/example/device/hardware.h"

namespace npu::kernels {

// NOLINTBEGIN(readability-make-member-function-const): the declarations serve every target
void Team::barrier() {
    static_cast<example::Hardware*>(context)->meet_other_cores();
}
void Team::fault(Fault /*cause*/) {
    static_cast<example::Hardware*>(context)->flag_bad_index(command);
}
void Team::publish() {}  // Without coherent caches, this would write them back,
void Team::acquire() {}  // and this would drop them.
// NOLINTEND(readability-make-member-function-const)

namespace {

float dot_q8_0(Row weights, const float* input, uint32_t depth) {
    float sum = 0;
    for (uint32_t first = 0; first < depth; first += 32) {
        const uint8_t* block = weights.at(first);  // a scale in F16, and 32 signed bytes
        float products[32];
        for (uint32_t i = 0; i < 32; ++i) {
            products[i] = static_cast<float>(load<int8_t>(block + 2 + i)) * input[first + i];
        }
        sum += widen_half(load<uint16_t>(block)) * fold(products, [](float a, float b) { return a + b; });
    }
    return sum;
}

/// Takes the products of one Q8_0 matrix by F32 columns, and leaves every other command to the portable kernels.
bool run_hot(Team& team, const Invocation& call) {
    const Tensor& weights = call.source[matmul_slot::kWeights];
    const Tensor& input = call.source[matmul_slot::kInput];
    const Tensor& gate = call.source[matmul_slot::kGate];  // if present, it is like the weights
    if (call.command->op != Op::MatMul || weights.type != Type::Q8_0 || weights.rows() != weights.shape[1] ||
        has(*call.command, matmul_slot::kExperts) || !input.row({}).is_dense_f32()) {
        return false;
    }
    for_each_span(team, call.destination, kLineFloats, [&](RowIndex at, uint32_t first, uint32_t count) {
        float products[kLineFloats];
        float gates[kLineFloats];
        for (uint32_t i = 0; i < count; ++i) {
            products[i] = dot_q8_0(weights.row({first + i, 0, 0}), input.floats(at), weights.shape[0]);
            gates[i] = gate.present() ? dot_q8_0(gate.row({first + i, 0, 0}), input.floats(at), gate.shape[0]) : 0;
        }
        finish_matmul(call, at, first, count, products, gates, team.scratch);  // adds what was fused, and stores
    });
    return true;
}

}  // namespace
}  // namespace npu::kernels

void npu::example::firmware(Hardware& hardware, uint32_t core, const Image& image) {
    alignas(128) float scratch[kernels::kScratchFloats];
    kernels::Team team = {core, kCores, true, scratch, 0, &hardware};
    // A core that is told to stop skips the work but not the barriers, so that no other waits for it.
    run_commands(team, image,
                 [&](auto&, const auto& call) { return !hardware.beat() || kernels::run_hot(team, call); });
}
