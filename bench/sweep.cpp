// Times the host target's two ways of multiplying, for each type of weights and number of columns. The crossovers in
// src/targets/host/tuning.cpp are where `expanded` overtakes `streamed`.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "runtime/error.h"
#include "runtime/execution/queue.h"
#include "targets/host/target.h"

namespace npu {
namespace {

constexpr uint32_t kRows = 2048;

/// The weights of a run are far larger than a cache, as a model's are.
constexpr uint64_t kWeightBytes = uint64_t{128} << 20;

/// Repeated, a small and normal number in every float type.
constexpr std::byte kFiller{0x31};

View add_view(Draft& draft, const std::shared_ptr<Device>& device, Type type, uint32_t inner, uint32_t outer) {
    View view = {.buffer = static_cast<uint32_t>(draft.buffers.size()), .type = type, .shape = {inner, outer, 1, 1}};
    make_dense(view);
    const auto buffer = std::make_shared<Buffer>(device, extent_of(view).size());
    buffer->fill({0, buffer->size()}, kFiller);
    draft.buffers.push_back(buffer);
    draft.views.push_back(view);
    return view;
}

void multiply(benchmark::State& state, Type type, bool expands) {
    const auto columns = static_cast<uint32_t>(state.range(0));
    const auto depth = static_cast<uint32_t>(state.range(1));
    const Settings settings = settings_from_environment();
    host::InstructionSet set = host::choose_instruction_set(settings.host_isa);
    std::ranges::fill(set.tuning.crossover, expands ? 0 : kMaxExtent);
    const auto device = std::make_shared<Device>(std::make_unique<host::HostTarget>("HOST0", set), settings);

    Draft draft;
    add_view(draft, device, Type::F32, kRows, columns);
    add_view(draft, device, Type::F32, depth, columns);
    uint64_t bytes = 0;
    // With many columns the arithmetic hides where the weights come from.
    while (bytes < kWeightBytes / (1 + columns / 32)) {
        Command command = {.op = Op::MatMul, .destination = 0};
        command.source[matmul_slot::kInput] = 1;
        command.source[matmul_slot::kWeights] = static_cast<uint32_t>(draft.views.size());
        bytes += extent_of(add_view(draft, device, type, depth, kRows)).size();
        draft.views.back().constant = 1;
        draft.steps.push_back({"MUL_MAT", command});
    }
    const auto program = build_program(device, draft);
    Queue queue(device);
    queue.submit(program).wait();  // packs the weights
    while (state.KeepRunning()) {
        if (queue.submit(program).wait() != FenceState::Done) {
            state.SkipWithError("the program failed");
        }
    }
    const auto rate = [](uint64_t count) {
        return benchmark::Counter(static_cast<double>(count), benchmark::Counter::kIsIterationInvariantRate);
    };
    state.counters["MAC"] = rate(draft.steps.size() * kRows * depth * columns);
    state.counters["bytes"] = rate(bytes);
}

}  // namespace
}  // namespace npu

int main(int argc, char** argv) try {
    using namespace npu;
    for (uint32_t number = 0; is_real(static_cast<Type>(number)); ++number) {
        for (const bool expands : {false, true}) {
            const auto type = static_cast<Type>(number);
            const std::string name = fmt::format("{}/{}", traits(type).name, expands ? "expanded" : "streamed");
            benchmark::RegisterBenchmark(name.c_str(), multiply, type, expands)
                ->ArgNames({"columns", "depth"})
                ->ArgsProduct({{1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 128, 512}, {512, 2048, 8192}})
                ->UseRealTime()
                ->Unit(benchmark::kMillisecond);
        }
    }
    benchmark::Initialize(&argc, argv);
    return benchmark::ReportUnrecognizedArguments(argc, argv) || benchmark::RunSpecifiedBenchmarks() == 0 ? 1 : 0;
} catch (const std::exception& error) {
    npu::report(error.what());
    return 1;
}
