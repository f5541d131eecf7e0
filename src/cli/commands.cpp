// Formats the devices and the settings, for people and as JSON.
#include "cli/commands.h"

#include "cli/json.h"
#include "runtime/error.h"
#include "runtime/registry.h"

namespace npu::cli {

std::string list_devices(bool as_json) {
    constexpr uint64_t kMebibyte = uint64_t{1} << 20;
    std::string text = fmt::format("{:<9}{:<9}{:>13}  {}\n", "NAME", "RUNS ON", "MEMORY", "DESCRIPTION");
    Json list = Json::array();
    for (const auto& target : open_targets(settings_from_environment())) {
        const Description device = target->describe();
        text += fmt::format("{:<9}{:<9}{:>9} MiB  {}\n", device.name, device.runs_on, device.total_memory / kMebibyte,
                            device.summary);
        list.push_back({{"name", device.name},
                        {"runs_on", device.runs_on},
                        {"description", device.summary},
                        {"memory_bytes", device.total_memory},
                        {"free_memory_bytes", device.free_memory}});
    }
    return as_json ? document({{"devices", list}}) : text;
}

std::string list_settings(bool as_json) {
    // A Markdown table, which docs/settings.md holds word for word.
    std::string text = "| setting | values | default | meaning |\n|---|---|---|---|\n";
    Json list = Json::array();
    for (const SettingDeclaration& setting : declared_settings()) {
        text +=
            fmt::format("| `{}` | {} | {} | {} |\n", setting.name, setting.values, setting.fallback, setting.meaning);
        list.push_back({{"name", setting.name},
                        {"values", setting.values},
                        {"default", setting.fallback},
                        {"meaning", setting.meaning}});
    }
    return as_json ? document({{"settings", list}}) : text;
}

}  // namespace npu::cli
