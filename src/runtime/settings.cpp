// The table of settings, and its parser.
#include "runtime/settings.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu {
namespace {

constexpr std::string_view kPrefix = "GGML_NPU_";

bool is_one_of(std::string_view word, std::string_view choices) {
    const std::vector<std::string> list = split(choices, ',');
    return std::ranges::find(list, word) != list.end();
}

template <std::string Settings::* kField>
bool set_text(Settings& settings, std::string_view value) {
    settings.*kField = value;
    return true;
}

template <bool Settings::* kField>
bool set_switch(Settings& settings, std::string_view value) {
    const std::string word = to_lower(trim(value));
    settings.*kField = is_one_of(word, "1, on, true, yes");
    return settings.*kField || is_one_of(word, "0, off, false, no");
}

constexpr std::string_view kHostIsas = "portable, avx2, avx512, avx512-bf16";

bool set_host_isa(Settings& settings, std::string_view value) {
    settings.host_isa = to_lower(trim(value));
    return is_one_of(settings.host_isa, kHostIsas);
}

bool set_timeout(Settings& settings, std::string_view value) {
    settings.timeout = std::chrono::milliseconds(parse_number(trim(value)).value_or(0));
    return settings.timeout.count() >= 100;
}

constexpr auto kDeclarations = std::to_array<SettingDeclaration>({
    {"GGML_NPU_DEVICES", "device names, with commas between", "every NPU found, else HOST0",
     "The devices that hosts see.", set_text<&Settings::devices>},
    {"GGML_NPU_STATS", "a file", "none", "Writes what ran where at exit, as JSON.", set_text<&Settings::stats_file>},
    {"GGML_NPU_TRACE", "a file", "none", "Writes a timeline that Perfetto opens.", set_text<&Settings::trace_file>},
    {"GGML_NPU_SYNC", "0, 1", "0", "Waits for each graph, so that a fault fails the graph that caused it.",
     set_switch<&Settings::synchronous>},
    {"GGML_NPU_TIMEOUT_MS", "100 to 4294967295", "10000", "How long a device may make no progress before it is reset.",
     set_timeout},
    {"GGML_NPU_FUSE", "0, 1", "1", "Fuses ops.", set_switch<&Settings::fuse>},
    {"GGML_NPU_PER_OP", "0, 1", "0", "Submits each op by itself, to debug or to compare.",
     set_switch<&Settings::per_op>},
    {"GGML_NPU_HOST_ISA", kHostIsas, "the best that the CPU has", "The instruction set of the HOST devices.",
     set_host_isa},
});

void report_unknown(std::string_view name) {
    std::vector<std::string> names;
    names.reserve(kDeclarations.size());
    for (const SettingDeclaration& declaration : kDeclarations) {
        names.emplace_back(declaration.name);
    }
    report(fmt::format("ignoring the unknown setting {}; the settings are {}", quoted(name), join(names)));
}

}  // namespace

std::span<const SettingDeclaration> declared_settings() {
    return kDeclarations;
}

Settings parse_settings(const std::vector<std::string>& environment) {
    Settings settings;
    for (const std::string_view entry : environment) {
        const size_t equals = entry.find('=');
        if (!entry.starts_with(kPrefix) || equals == std::string_view::npos) {
            continue;
        }
        const std::string_view name = entry.substr(0, equals);
        const std::string_view value = entry.substr(equals + 1);
        const auto* declaration = std::ranges::find(kDeclarations, name, &SettingDeclaration::name);
        if (declaration == kDeclarations.end()) {
            report_unknown(name);
        } else if (!trim(value).empty() && !declaration->apply(settings, value)) {
            throw Error("{} cannot be {}; its values are {}", name, quoted(value), declaration->values);
        }
    }
    return settings;
}

Settings settings_from_environment() {
    std::vector<std::string> environment;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        environment.emplace_back(*entry);
    }
    return parse_settings(environment);
}

}  // namespace npu
