// Writes the stats as JSON.
#include "runtime/stats_file.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu {
namespace {

constexpr int kVersion = 1;

[[noreturn]] void fail(const std::string& path, const std::string& cause) {
    throw Error("GGML_NPU_STATS must name a file that can be written, and {} is not one: {}", npu::quoted(path), cause);
}

}  // namespace

std::string why_not_writable(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
        return "it is a folder";
    }
    const std::filesystem::path folder = std::filesystem::absolute(path).parent_path() / ".";
    return access(std::filesystem::exists(path, ignored) ? path.c_str() : folder.c_str(), W_OK) == 0
               ? ""
               : last_system_error();
}

void check_stats_file(const std::string& path) {
    if (const std::string obstacle = why_not_writable(path); !obstacle.empty()) {
        fail(path, obstacle);
    }
}

void write_stats_entries(const std::string& path, const std::vector<StatsEntry>& entries) {
    auto list = nlohmann::ordered_json::array();
    for (const StatsEntry& entry : entries) {
        const Stats& stats = *entry.stats;
        list.push_back({
            {"name", entry.name},
            {"runs_on", entry.runs_on},
            {"submissions", stats.submissions.load()},
            {"commands", stats.commands.load()},
            {"bytes_in", stats.bytes_in.load()},
            {"bytes_out", stats.bytes_out.load()},
            {"bytes_sent", stats.bytes_sent.load()},
            {"bytes_packed", stats.bytes_packed.load()},
            {"programs_built", stats.programs_built.load()},
            {"programs_patched", stats.programs_patched.load()},
            {"programs_replayed", stats.programs_replayed.load()},
            {"replay_nanoseconds", stats.replay_nanoseconds.load()},
            {"device_nanoseconds", stats.device_nanoseconds.load()},
            {"direct_reductions", stats.direct_reductions.load()},
            {"reduction_retries", stats.reduction_retries.load()},
            {"faults", stats.faults.load()},
            {"resets", stats.resets.load()},
            {"ops", stats.ops.snapshot()},
            {"fallback_ops", stats.fallback_ops.snapshot()},
            {"refused_ops", stats.refused_ops.snapshot()},
        });
    }
    std::ofstream file(path);
    file << nlohmann::ordered_json{{"version", kVersion}, {"devices", list}}.dump(2) << '\n';
    file.close();
    if (!file) {
        fail(path, last_system_error());
    }
}

void write_stats_file(const std::string& path, const std::vector<std::shared_ptr<Device>>& devices) {
    std::vector<StatsEntry> entries;
    entries.reserve(devices.size());
    for (const auto& device : devices) {
        entries.push_back({.name = device->name(), .runs_on = device->runs_on(), .stats = &device->stats()});
    }
    write_stats_entries(path, entries);
}

}  // namespace npu
