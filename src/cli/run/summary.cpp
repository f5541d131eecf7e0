// Reads the stats, and words them.
#include "cli/run/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/json.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

std::string with_commas(uint64_t number) {
    return fmt::format("{}", fmt::group_digits(number));
}

struct Ops {
    explicit Ops(const Json& counts) {
        std::multimap<uint64_t, std::string, std::greater<>> ranked;
        for (const auto& [name, count] : counts.get<std::map<std::string, uint64_t>>()) {
            ranked.emplace(count, name);
            total += count;
        }
        for (const auto& [count, name] : ranked) {
            items.push_back(fmt::format("{} {}", name, with_commas(count)));
        }
    }

    uint64_t total = 0;
    Words items;  // the most frequent first
};

std::string indented(const Words& items) {
    constexpr size_t kWidth = 96;
    Words lines;
    for (const std::string& item : items) {
        if (lines.empty() || lines.back().size() + item.size() + 3 > kWidth) {
            lines.push_back("  " + item);
        } else {
            lines.back() += ", " + item;
        }
    }
    return lines.empty() ? "" : join(lines, ",\n") + '\n';
}

/// The setting with which llama.cpp may keep part of a model from the devices, which then never hear of it.
std::string partial_offload(const Launch& launch) {
    static constexpr uint32_t kAllLayers = 99;  // by custom
    const auto is_some = [](const std::string& layers) {
        return parse_number(layers).value_or(kAllLayers) < kAllLayers;
    };
    const auto is_among = [](const std::string& word, std::string_view options) {
        return std::ranges::count(split(options, ' '), word) != 0;
    };
    const Words& words = launch.command;
    for (size_t i = 1; i < words.size(); ++i) {
        if (is_among(words[i - 1], "-ngl --gpu-layers --n-gpu-layers") && is_some(words[i])) {
            return words[i - 1] + ' ' + words[i];
        }
        if (is_among(words[i], "-ot --override-tensor -cmoe --cpu-moe -ncmoe --n-cpu-moe -nkvo --no-kv-offload")) {
            return words[i];
        }
    }
    const auto layers = launch.environment.find("LLAMA_ARG_N_GPU_LAYERS");
    return layers != launch.environment.end() && is_some(layers->second) ? layers->first + '=' + layers->second : "";
}

std::string summarise_devices(const Json& devices, const std::string& program, const std::string& offload) {
    std::string text;
    Words flaws;
    uint64_t faults = 0;
    bool did_work = false;
    for (const Json& device : devices) {
        const std::string name = device.at("name");
        const uint64_t submissions = device.at("submissions");
        const Ops ran(device.at("ops"));
        text += fmt::format("{} (runs on: {}) ran {} ops in {} submissions\n{}", name,
                            device.at("runs_on").get<std::string>(), with_commas(ran.total), with_commas(submissions),
                            indented(ran.items));
        did_work = did_work || (submissions != 0 && ran.total != 0);
        faults += device.value("faults", uint64_t{0});
        if (const Ops ops(device.at("fallback_ops")); ops.total != 0) {
            flaws.push_back(fmt::format("{} fell back to the CPU for {}", name, join(ops.items)));
        }
        if (const Ops ops(device.at("refused_ops")); ops.total != 0) {
            flaws.push_back(fmt::format("{} refused {}", name, join(ops.items)));
        }
    }
    if (faults != 0) {
        text += fmt::format("Jobs that failed: {}. The messages above say why.\n", with_commas(faults));
        flaws.emplace_back("a job failed");
    }
    if (!did_work) {
        flaws.insert(flaws.begin(), fmt::format("{} loaded it, but ran no graph on its devices", program));
        return text + fmt::format("The plugin did no work: {}.\n", join(flaws, "; ")) +
               "If the program ran a model, look at its own options, such as --device, -ngl and --no-gpu.\n";
    }
    if (!flaws.empty()) {
        return text + fmt::format("The model did not run whole: {}.\n", join(flaws, "; "));
    }
    if (!offload.empty()) {
        return text +
               fmt::format("No op fell back or was refused, but what {} leaves on the CPU is not counted.\n", offload);
    }
    return text + "The model ran whole: no op fell back or was refused.\n";
}

}  // namespace

std::string summarise(std::string_view stats, const Launch& launch, const Ending& ending) {
    constexpr std::string_view kAdvice = "'npuctl doctor PROGRAM' says whether a program can load it.\n";
    const std::string program = std::filesystem::path(launch.command.front()).filename();
    if (stats.empty() && ending.status == 0) {
        return fmt::format("The plugin did no work: {} did not load it, or ended without its exit handlers.\n{}",
                           program, kAdvice);
    }
    if (stats.empty()) {
        return fmt::format("Not known: {} ended with {}, and the plugin, if it was loaded, wrote no stats.\n{}",
                           program, ending.text(), ending.signal == 0 && ending.status < 128 ? kAdvice : "");
    }
    try {
        const Json whole = Json::parse(stats);
        if (whole.at("version") != 1) {
            return "Not known: the plugin's stats are of another version than this npuctl reads.\n";
        }
        return summarise_devices(whole.at("devices"), program, partial_offload(launch));
    } catch (const Json::exception&) {
        return "Not known: the plugin's stats are cut short or damaged. Is the disk full?\n";
    }
}

}  // namespace npu::cli
