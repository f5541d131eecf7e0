// The file that GGML_NPU_STATS names. docs/settings.md describes it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace npu {

/// Empty if a file can be written there.
std::string why_not_writable(const std::string& path);

/// Fails now if the file could not be written later, and leaves it as it is.
void check_stats_file(const std::string& path);

struct StatsEntry {
    std::string name;
    std::string runs_on;
    const Stats* stats;
};

void write_stats_entries(const std::string& path, const std::vector<StatsEntry>& entries);
void write_stats_file(const std::string& path, const std::vector<std::shared_ptr<Device>>& devices);

}  // namespace npu
