// Runs the trial on a target, and compares two targets' results.
#include "targets/hexagon/floats/check.h"

#include <cmath>

#include "runtime/error.h"
#include "runtime/memory/binding.h"
#include "targets/hexagon/floats/trial.h"

namespace npu::hexagon {
namespace {

using Results = std::vector<std::vector<float>>;

/// It goes around the queues, which would report a failure themselves.
Results run(const Trial& trial, std::unique_ptr<Target> target, const Settings& settings) {
    const auto device = std::make_shared<Device>(std::move(target), settings);
    const Buffers buffers = {std::make_shared<Buffer>(device, trial.bytes.size())};
    buffers[0]->write({0, trial.bytes.size()}, trial.bytes.data(), 0);
    Binding binding;
    const auto turn = device->take_turn();
    const Outcome outcome = device->run(binding.update(*device, trial.commands, trial.views, buffers), {});
    if (outcome.kind != Outcome::Kind::Done) {
        throw Error("{}", outcome.cause.empty() ? "it found an index out of range" : outcome.cause);
    }
    Results results;
    for (const Trial::Result& result : trial.results) {
        const Extent extent = extent_of(trial.views[result.view]);
        std::vector<float>& values = results.emplace_back(extent.size() / sizeof(float));
        buffers[0]->read({extent.begin, extent.size()}, reinterpret_cast<std::byte*>(values.data()), 0);
    }
    return results;
}

/// The mean size of the finite values.
double typical_size(const std::vector<float>& values) {
    double sum = 0;
    for (const float value : values) {
        sum += std::isfinite(value) ? std::abs(value) : 0;
    }
    return sum / static_cast<double>(values.size());
}

std::optional<std::string> compare(const Trial& trial, const Results& candidate, const Results& tested) {
    for (size_t i = 0; i < trial.results.size(); ++i) {
        const double typical = typical_size(tested[i]);
        for (size_t element = 0; element < tested[i].size(); ++element) {
            const float got = candidate[i][element];
            const float wanted = tested[i][element];
            const double allowed = trial.results[i].tolerance * (std::abs(wanted) + typical);
            // No right result of the trial is NaN.
            const bool agrees = std::isfinite(wanted) ? std::abs(got - wanted) <= allowed : got == wanted;
            if (!agrees) {
                return fmt::format("in {} it gives {} for {}", trial.results[i].name, got, wanted);
            }
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> find_objection(const OpenTarget& candidate, const OpenTarget& tested,
                                          const Settings& settings) {
    const char* stage = "the check could not be made";
    try {
        const Trial trial = make_trial();
        stage = "it does not load";
        std::unique_ptr<Target> target = candidate();
        stage = "it failed to run";
        const Results results = run(trial, std::move(target), settings);
        stage = "there is nothing to compare it with";
        return compare(trial, results, run(trial, tested(), settings));
    } catch (const std::exception& error) {
        return fmt::format("{}: {}", stage, error.what());
    }
}

}  // namespace npu::hexagon
