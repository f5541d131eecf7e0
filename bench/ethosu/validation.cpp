// How fast command streams are validated, at lengths from 4 KiB to the limit. The fit shows whether the time is linear.
#include <benchmark/benchmark.h>

#include "unit/ethosu/stream/samples.h"

namespace {

using namespace npu::ethosu;
using namespace npu::ethosu::samples;

struct Pattern {
    Stream start;
    Stream repeated;
};

/// Operations of every kind, each after its settings.
Pattern layers(const Chip& chip) {
    Stream repeated;
    for (const Stream& stream : all(chip)) {
        repeated.insert(repeated.end(), stream.begin(), stream.end() - kWordBytes);
    }
    return {{}, repeated};
}

/// The most work for each operation: every map has four tiles of bricks, and there is a table.
Writer costly_settings(const Chip& chip) {
    Writer writer = set_up(chip);
    load_table(writer, chip, 0, kTableSlotBytes).operation(Code::DmaWait);
    writer.set(Code::Activation,
               is_u85(chip) ? field::kFunction(u85::Function::Int8ToInt8) : field::kFunction(u65::Function::Table0));
    tile(tile(tile(kernel(writer, 3, 1), kIfm), kIfm2), kOfm);
    brick(brick(brick(writer, kIfm), kIfm2), kOfm, field::kGlobalScale(1));
    if (is_u85(chip)) {
        writer.set(Code::AccFormat, u85::kAccumulatorInput(u85::AccumulatorInput::Ifm2));
    }
    return writer;
}

/// An operation in every word, and no two alike in a row.
Pattern operations(const Chip& chip) {
    Writer repeated;
    repeated.operation(Code::Convolution).operation(Code::Elementwise, ElementwiseMode::Add).operation(Code::Depthwise);
    return {costly_settings(chip).bytes(), repeated.bytes()};
}

/// A new shape before every operation, so that nothing of the one before holds.
Pattern reshaped(const Chip& chip) {
    Writer repeated;
    repeated.set(Code::OfmHeightM1, 4).operation(Code::Convolution);
    repeated.set(Code::OfmHeightM1, 5).operation(Code::Elementwise, ElementwiseMode::Add);
    return {costly_settings(chip).bytes(), repeated.bytes()};
}

Pattern planar_transfers(const Chip& chip) {
    return {strided_transfer(chip, DmaMode::Planes, DmaMode::Planes).bytes(),
            Writer().operation(Code::DmaStart).bytes()};
}

/// As many whole repeats as fit, and at least one.
Stream stream_of(const Pattern& pattern, size_t bytes) {
    Stream stream = pattern.start;
    do {
        stream.insert(stream.end(), pattern.repeated.begin(), pattern.repeated.end());
    } while (stream.size() + pattern.repeated.size() + kWordBytes <= bytes);
    return Writer(stream).stop().bytes();
}

void validation(benchmark::State& state, Chip chip, Pattern (*pattern)(const Chip&)) {
    const Stream stream = stream_of(pattern(chip), state.range(0));
    while (state.KeepRunning()) {
        benchmark::DoNotOptimize(validate(stream, chip));
    }
    state.SetBytesProcessed(state.iterations() * std::ssize(stream));
    state.SetComplexityN(std::ssize(stream));
}

}  // namespace

int main(int argc, char** argv) try {
    for (const auto& [chip_name, chip] : {std::pair{"u65-512", kU65TwoCores}, {"u85-1024", kU85FourDecoders}}) {
        for (const auto& [name, pattern] : {std::pair{"layers", &layers},
                                            {"operations", &operations},
                                            {"reshaped", &reshaped},
                                            {"transfers", &planar_transfers}}) {
            benchmark::RegisterBenchmark(fmt::format("{}/{}", chip_name, name).c_str(), validation, chip, pattern)
                ->RangeMultiplier(16)
                ->Range(4096, kLongestStream)
                ->Complexity(benchmark::oN)
                ->Unit(benchmark::kMicrosecond);
        }
    }
    benchmark::Initialize(&argc, argv);
    return benchmark::ReportUnrecognizedArguments(argc, argv) || benchmark::RunSpecifiedBenchmarks() == 0 ? 1 : 0;
} catch (const std::exception& error) {
    npu::report(error.what());
    return 1;
}
