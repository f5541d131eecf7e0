// Times the host target's two ways of multiplying, for each type of weights and number of columns. The crossovers in
// src/targets/host/tuning/defaults.cpp are where `expanded` overtakes `streamed`.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "runtime/error.h"
#include "targets/host/tuning/trial.h"

namespace npu {
namespace {

void multiply(benchmark::State& state, Type type, bool expands) {
    const Settings settings = settings_from_environment();
    host::InstructionSet set = host::choose_instruction_set(settings.host_isa);
    std::ranges::fill(set.tuning.crossover, expands ? 0 : kMaxExtent);
    host::Trial trial(set, settings, type, static_cast<uint32_t>(state.range(1)));
    const host::Trial::Run run = trial.prepare(static_cast<uint32_t>(state.range(0)));
    while (state.KeepRunning()) {
        trial.seconds(run, set.tuning);
    }
    const auto rate = [](uint64_t count) {
        return benchmark::Counter(static_cast<double>(count), benchmark::Counter::kIsIterationInvariantRate);
    };
    state.counters["MAC"] = rate(run.multiply_adds);
    state.counters["bytes"] = rate(run.bytes);
}

}  // namespace
}  // namespace npu

int main(int argc, char** argv) try {
    using namespace npu;
    for (uint32_t number = 0; number < kTypeCount; ++number) {
        for (const bool expands : {false, true}) {
            const auto type = static_cast<Type>(number);
            if (!host::has_panels(type)) {
                continue;
            }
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
