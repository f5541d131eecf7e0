// `npuctl tune`: times the choices in `Tuning` on this machine, and stores the best.
#include <algorithm>
#include <iostream>

#include "runtime/subcommand.h"
#include "runtime/text.h"
#include "targets/host/tuning/file.h"
#include "targets/host/tuning/trial.h"

namespace npu::host {
namespace {

constexpr std::array<uint32_t, 11> kColumns = {2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128};
constexpr uint32_t kPrompt = 512;
constexpr uint32_t kWidth = 2048;

/// A smaller gain may be noise, and does not replace a default.
constexpr double kLeastGain = 1.02;

/// Streaming does not catch up again once it is this far behind.
constexpr double kDecisiveLoss = 0.3;

class Tuner {
public:
    Tuner(const Settings& settings, InstructionSet& set, uint32_t rounds)
        : settings_(settings), set_(set), rounds_(rounds) {}

    void choose_tiles() {
        std::vector<Tuning> choices = {set_.tuning};
        for (uint32_t rows = kLeastJobRows; rows <= kMostJobRows; rows *= 2) {
            for (uint32_t depth = 2 * kLeastIntegerDepth; depth <= kMostIntegerDepth; depth *= 2) {
                choices.push_back(set_.tuning);
                choices.back().job_rows = rows;
                choices.back().integer_depth = depth;
            }
        }
        choose_for_a_prompt(Type::Q4_0, choices);
        choices.assign(2, set_.tuning);
        choices[1].adds_first = !choices[0].adds_first;
        choose_for_a_prompt(Type::F16, choices);
    }

    /// Takes the crossover that loses least, summed over all the numbers of columns.
    uint32_t choose_crossover(Type type) {
        Trial trial(set_, settings_, type, kWidth);
        std::vector<Tuning> ways(2, set_.tuning);
        std::ranges::fill(ways[0].crossover, kMaxExtent);
        std::ranges::fill(ways[1].crossover, 1);
        uint32_t& crossover = set_.tuning.crossover[static_cast<uint32_t>(type)];
        crossover = kColumns.front();
        double loss = 0;  // of streaming up to here, against expanding
        double least_loss = 0;
        for (size_t i = 0; i < kColumns.size(); ++i) {
            const std::vector<double> times = best_times(trial, kColumns.at(i), ways);
            loss += (times[0] - times[1]) / std::min(times[0], times[1]);
            if (loss < least_loss) {
                least_loss = loss;
                crossover = i + 1 < kColumns.size() ? kColumns.at(i + 1) : 2 * kColumns.back();
            } else if (loss > least_loss + kDecisiveLoss) {
                break;
            }
        }
        return crossover;
    }

private:
    /// The choices take turns, so that a slow spell falls on them alike.
    std::vector<double> best_times(Trial& trial, uint32_t columns, const std::vector<Tuning>& choices) const {
        const Trial::Run run = trial.prepare(columns);
        std::vector<double> times(choices.size(), std::numeric_limits<double>::infinity());
        for (size_t turn = 0; turn < rounds_ * choices.size(); ++turn) {
            const size_t choice = turn % choices.size();
            times[choice] = std::min(times[choice], trial.seconds(run, choices[choice]));
        }
        return times;
    }

    /// The first choice is the default.
    void choose_for_a_prompt(Type type, const std::vector<Tuning>& choices) {
        Trial trial(set_, settings_, type, 2 * kWidth);
        std::vector<double> times = best_times(trial, kPrompt, choices);
        times[0] /= kLeastGain;
        set_.tuning = choices[static_cast<size_t>(std::ranges::min_element(times) - times.begin())];
    }

    const Settings& settings_;
    InstructionSet& set_;
    uint32_t rounds_;
};

std::vector<Type> chosen_types(const Arguments& arguments) {
    std::vector<Type> all;
    std::vector<std::string> names;
    for (uint32_t number = 0; number < kTypeCount; ++number) {
        if (has_panels(static_cast<Type>(number))) {
            all.push_back(static_cast<Type>(number));
            names.push_back(to_lower(kTypeTraits[number].name));
        }
    }
    std::vector<Type> chosen;
    for (const std::string& name : split(to_lower(arguments.text("--types")), ',')) {
        const auto found = std::ranges::find(names, name);
        if (found == names.end()) {
            throw UsageError("--types takes some of {}, not {}", join(names), npu::quoted(name));
        }
        chosen.push_back(all[static_cast<size_t>(found - names.begin())]);
    }
    return chosen.empty() ? all : chosen;
}

int tune(const Arguments& arguments) {
    Settings settings = settings_from_environment();
    settings.tuning_file = arguments.text("--file", settings.tuning_file);
    const std::vector<Type> types = chosen_types(arguments);
    const uint32_t rounds = arguments.number("--rounds", 3, 1, 100);
    const std::filesystem::path path = TuningFile::path_for(settings);
    if (path.empty()) {
        throw UsageError("there is no file to write, as GGML_NPU_TUNING is off or HOME is unset; name one with --file");
    }
    InstructionSet set = choose_instruction_set(settings.host_isa);
    if (set.kernels->panel_rows == 0) {
        throw Error("the {} kernels have nothing to tune", set.name);
    }
    // Whatever is wrong with the file shows before the wait.
    TuningFile file = TuningFile::read(path);
    const std::string processor = processor_model();
    set.tuning = file.tuning_for(processor, set);
    file.write(path);

    std::cout << fmt::format("Tuning the {} kernels on {}. Keep the machine idle.\n", set.name, processor)
              << std::flush;
    Tuner tuner(settings, set, rounds);
    tuner.choose_tiles();
    std::cout << fmt::format("job_rows {}, integer_depth {}, adds_first {}\n", set.tuning.job_rows,
                             set.tuning.integer_depth, set.tuning.adds_first);
    for (const Type type : types) {
        std::cout << fmt::format("{:7} crossover {}\n", traits(type).name, tuner.choose_crossover(type)) << std::flush;
    }
    file = TuningFile::read(path);  // another machine may have written it since
    file.put(processor, set, types);
    file.write(path);
    std::cout << fmt::format("Wrote {}\n", path.string());
    return 0;
}

Subcommand describe() {
    using Kind = Parameter::Kind;
    return {"tune",
            "Time the CPU's kernels on this machine, and store the best choices",
            {
                {Kind::Option, "--file", "Where to store them. By default, GGML_NPU_TUNING", "FILE"},
                {Kind::Option, "--types", "Find the crossovers of only these types, such as q4_k,q6_k", "LIST"},
                {Kind::Option, "--rounds", "How often to time each choice. By default, 3", "N"},
            },
            tune};
}

const SubcommandRegistration kRegistration(describe);

}  // namespace
}  // namespace npu::host
