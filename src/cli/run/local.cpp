// Runs a program on this machine with the plugin, and stays out of its way.
#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>

#include "cli/run/request.h"
#include "cli/run/summary.h"
#include "runtime/registry.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

/// Those that the plugin will offer. It leaves out an NPU that it finds and can't open, so those are tried.
Words device_names(const Settings& settings) {
    const std::vector<DeviceName> chosen = chosen_devices(settings);
    Words names;
    if (settings.devices.empty() && !chosen.empty() && !driver_of(chosen.front()).is_last_resort) {
        for (const auto& target : open_targets(settings)) {
            names.push_back(target->describe().name);
        }
    } else {
        std::ranges::transform(chosen, std::back_inserter(names), &DeviceName::text);
    }
    return names;
}

/// With these options llama.cpp looks for plugins by itself, and a list of ours would override the user's wish.
bool chooses_devices(const std::string& word) {
    return word == "--device" || word == "-dev" || word == "--rpc";
}

void keep_stats(const std::string& stats, const std::string& path) {
    std::ofstream file(path);
    file << stats;
    file.close();
    if (!file) {
        report(fmt::format("can't write the stats to {}: {}", npu::quoted(path), last_system_error()));
    }
}

}  // namespace

Settings known_settings(const Environment& environment) {
    Words entries;
    for (const SettingDeclaration& setting : declared_settings()) {
        if (const auto found = environment.find(std::string(setting.name)); found != environment.end()) {
            entries.push_back(found->first + '=' + found->second);
        }
    }
    return parse_settings(entries);
}

Ending run_here(const Request& request) {
    const Words devices = device_names(request.settings);
    // A file of its own, so that the summary is never that of an earlier run.
    const TemporaryFolder folder;
    const fs::path stats_file = folder.path() / "stats.json";

    Launch launch = {request.command, request.environment};
    launch.environment["GGML_BACKEND_PATH"] = request.installation.plugin();
    launch.environment["GGML_NPU_STATS"] = stats_file;
    if (!request.settings.trace_file.empty()) {
        launch.environment["GGML_NPU_TRACE"] = fs::absolute(request.settings.trace_file);
    }
    if (std::ranges::none_of(request.command, chooses_devices) && !launch.environment.contains("LLAMA_ARG_RPC")) {
        launch.environment.try_emplace("LLAMA_ARG_DEVICE", join(devices, ","));
    }
    const Ending ending = attend(launch, [](pid_t child, Signal signal) {
        if (!signal.is_for_the_group) {
            kill(child, signal.number);
        }
    });

    std::ostringstream stats;
    stats << std::ifstream(stats_file).rdbuf();
    if (!stats.str().empty() && !request.settings.stats_file.empty()) {
        keep_stats(stats.str(), request.settings.stats_file);
    }
    // npuctl's own commands are no hosts.
    if (fs::path(request.command.front()).filename() != "npuctl" || !stats.str().empty()) {
        std::cerr << "\nggml-npu: what ran where\n" + summarise(stats.str(), launch, ending);
    }
    return ending;
}

}  // namespace npu::cli
