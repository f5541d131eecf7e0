// Runs them as a host's would be: through a device and a queue.
#include "targets/host/tuning/trial.h"

#include <chrono>

#include "runtime/error.h"

namespace npu::host {
namespace {

constexpr uint32_t kRows = 2048;
constexpr uint64_t kWeightBytes = uint64_t{128} << 20;

/// Repeated, a small and normal number in every float type.
constexpr std::byte kFiller{0x31};

}  // namespace

Trial::Trial(const InstructionSet& set, const Settings& settings, Type type, uint32_t depth)
    : depth_(depth),
      tuning_(set.tuning),
      device_(std::make_shared<Device>(std::make_unique<HostTarget>("HOST0", set), settings)),
      queue_(device_) {
    for (uint64_t bytes = 0; bytes < kWeightBytes;) {
        bytes += extent_of(add_view(weights_, type, depth, kRows)).size();
        weights_.views.back().constant = 1;
    }
}

View Trial::add_view(Draft& draft, Type type, uint32_t inner, uint32_t outer) {
    View view = {.buffer = static_cast<uint32_t>(draft.buffers.size()), .type = type, .shape = {inner, outer, 1, 1}};
    make_dense(view);
    const auto buffer = std::make_shared<Buffer>(device_, extent_of(view).size());
    buffer->fill({0, buffer->size()}, kFiller);
    draft.buffers.push_back(buffer);
    draft.views.push_back(view);
    return view;
}

Trial::Run Trial::prepare(uint32_t columns) {
    Draft draft = weights_;
    const auto matrices = static_cast<uint32_t>(draft.views.size());
    add_view(draft, Type::F32, kRows, columns);
    add_view(draft, Type::F32, depth_, columns);
    // With many columns the arithmetic hides where the weights come from.
    const uint32_t used = divide_up(matrices, 1 + columns / 32);
    for (uint32_t matrix = 0; matrix < used; ++matrix) {
        Command command = {.op = Op::MatMul, .destination = matrices};
        command.source[matmul_slot::kInput] = matrices + 1;
        command.source[matmul_slot::kWeights] = matrix;
        draft.steps.push_back({"MUL_MAT", command});
    }
    Run run = {build_program(device_, draft), uint64_t{used} * kRows * depth_ * columns,
               used * extent_of(draft.views[0]).size(), draft.buffers};
    seconds(run, tuning_);
    return run;
}

double Trial::seconds(const Run& run, const Tuning& tuning) {
    dynamic_cast<HostTarget&>(device_->target()).retune(tuning);
    const auto start = std::chrono::steady_clock::now();
    if (queue_.submit(run.program).wait() != FenceState::Done) {
        throw Error("a trial product failed");
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace npu::host
