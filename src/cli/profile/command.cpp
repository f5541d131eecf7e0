// npuctl profile: where a traced run's time went.
#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "cli/profile/formats.h"
#include "cli/profile/wording.h"
#include "runtime/output_files.h"
#include "runtime/subcommand.h"
#include "runtime/text.h"

namespace npu::cli::profile {
namespace {

/// From thousands of millions.
std::optional<double> parse_rate(std::string_view text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    const bool is_valid = error == std::errc() && end == text.end() && value >= 1e-3 && value <= 1e9;
    return is_valid ? std::optional(value * 1e9) : std::nullopt;
}

std::map<std::string, GivenLimits> parse_limits(const std::vector<std::string>& options) {
    std::map<std::string, GivenLimits> limits;
    for (const std::string& option : options) {
        const std::vector<std::string> sides = split(option, '=');
        const std::vector<std::string> rates = split(sides.size() == 2 ? sides[1] : "", ',');
        const std::optional<double> bytes = rates.size() == 2 ? parse_rate(rates[0]) : std::nullopt;
        const std::optional<double> multiply_adds = rates.size() == 2 ? parse_rate(rates[1]) : std::nullopt;
        if (!bytes || !multiply_adds) {
            throw UsageError("--limits takes a device, its GB/s and its GMAC/s, as in HTP0:0=60,2000, and not {}",
                             in_quotes(option));
        }
        limits[to_upper(sides[0].substr(0, sides[0].find('@')))] = {*bytes, *multiply_adds};
    }
    return limits;
}

void check_devices_exist(const std::map<std::string, GivenLimits>& limits, const Profile& profile) {
    std::vector<std::string> names;
    for (const auto& [number, device] : profile.devices()) {
        names.push_back(to_upper(device.name));
    }
    for (const auto& [name, given] : limits) {
        if (std::ranges::find(names, name) == names.end()) {
            throw UsageError("--limits names {}, and the trace's devices are: {}", in_quotes(name),
                             printable(join(names)));
        }
    }
}

int show_profile(const Arguments& arguments) {
    const std::string path = arguments.text("TRACE");
    const bool wants_page = arguments.has("--html");
    const std::map<std::string, GivenLimits> limits = parse_limits(arguments.all("--limits"));
    if (arguments.text("--html").starts_with("--")) {
        throw UsageError("--html needs a value before {}", in_quotes(arguments.text("--html")));
    }
    if (wants_page) {
        check_outputs({arguments.text("--html")}, {path});
        // A limit on the size of files then gives an error, as a full disk does.
        static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    }
    Profile profile(limits);
    Timeline timeline;
    const std::string warning = read_trace_file(path, [&](const Event& event) {
        profile.add(event);
        if (wants_page) {
            timeline.add(event);
        }
    });
    profile.finish();
    if (!warning.empty()) {
        report(fmt::format("warning: {} {}", in_quotes(path), warning));
    }
    check_devices_exist(limits, profile);
    const std::vector<DeviceReport> tables = make_report(profile);
    if (wants_page) {
        // A page is passed on, so it names no folder.
        replace_file(arguments.text("--html"), as_page(tables, timeline, std::filesystem::path(path).filename(),
                                                       warning.empty() ? "" : "The trace " + warning + "."));
    }
    const std::string text = arguments.has("--json") ? as_json(profile, warning) : as_text(tables);
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw Error("cannot write the profile: {}", last_system_error());
    }
    return 0;
}

Subcommand describe() {
    using Kind = Parameter::Kind;
    return {"profile",
            "Show a trace's time by op and layer, and why ops left a device",
            {
                {Kind::Positional, "TRACE", "The file that GGML_NPU_TRACE named", "FILE"},
                {Kind::Option, "--html", "Also write one page with the tables and a timeline", "FILE"},
                {Kind::Flag, "--json", "Print JSON"},
                {Kind::Repeated, "--limits", "A device's GB/s and GMAC/s, in place of the trace's", "DEVICE=GB,GMAC"},
            },
            show_profile};
}

const SubcommandRegistration kRegistration(describe);

}  // namespace
}  // namespace npu::cli::profile
