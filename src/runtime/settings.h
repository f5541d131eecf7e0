// The GGML_NPU_* environment variables. One table declares them, and feeds the parser, `npuctl settings` and the docs.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npu {

struct Settings {
    std::string devices;
    std::string stats_file;
    std::string trace_file;
    std::string host_isa;
    bool fuse = true;
    bool per_op = false;
    bool synchronous = false;
    std::chrono::milliseconds timeout{10'000};
};

struct SettingDeclaration {
    std::string_view name;
    std::string_view values;
    std::string_view fallback;
    std::string_view meaning;
    /// Returns false for a malformed value.
    bool (*apply)(Settings& settings, std::string_view value);
};

std::span<const SettingDeclaration> declared_settings();

/// Takes NAME=VALUE strings. An empty value counts as unset. A malformed one is an Error, and an unknown GGML_NPU_*
/// name is reported and ignored, since a later release may know it.
Settings parse_settings(const std::vector<std::string>& environment);

Settings settings_from_environment();

}  // namespace npu
