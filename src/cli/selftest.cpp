// Prints each stage before it starts, so that even a crash of the machine leaves word of where it was.
#include "cli/selftest.h"

#include <array>
#include <cstdlib>
#include <iostream>

#include "cli/json.h"
#include "runtime/error.h"
#include "runtime/selftest/runner.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

using selftest::Result;
using selftest::Verdict;

const char* word_for(Verdict verdict) {
    constexpr std::array kWords = {"passed", "failed", "hung", "skipped"};
    return kWords.at(static_cast<size_t>(verdict));
}

std::string full_name(const DeviceName& name) {
    return name.transport.empty() ? name.text() : name.text() + '@' + name.transport;
}

selftest::Observer printing_to(std::ostream& out) {
    return {[&out](const selftest::Stage& stage) {
                out << fmt::format("  {:<13}{}\n", stage.name, stage.purpose) << std::flush;
            },
            [&out](const Result& result) {
                if (result.verdict == Verdict::Skipped) {
                    out << fmt::format("  {:<13}skipped\n", result.stage);
                } else {
                    out << fmt::format("{:15}{}: {}\n", "", word_for(result.verdict), result.detail);
                }
                if (!result.advice.empty()) {
                    out << fmt::format("{:15}try: {}\n", "", result.advice);
                }
                out << std::flush;
            }};
}

std::string conclusion(const DeviceName& name, const selftest::Report& report) {
    for (const Result& result : report.results) {
        if (result.verdict != Verdict::Passed) {
            return fmt::format("{} stopped at the stage '{}'.\n", full_name(name), result.stage);
        }
    }
    return fmt::format("{} passed all {} stages.\n", full_name(name), report.results.size());
}

Json to_json(const DeviceName& name, const selftest::Report& report) {
    Json stages = Json::array();
    for (const Result& result : report.results) {
        stages.push_back({{"name", result.stage},
                          {"result", word_for(result.verdict)},
                          {"detail", result.detail},
                          {"advice", result.advice},
                          {"milliseconds", result.time.count()}});
    }
    return {{"name", name.text()}, {"transport", name.transport}, {"passed", report.has_passed()}, {"stages", stages}};
}

}  // namespace

int self_test(const std::vector<std::string>& names, bool as_json) {
    const Settings settings = settings_from_environment();
    const std::vector<DeviceName> devices =
        names.empty() ? chosen_devices(settings) : named_devices(join(names, ","), "the command line", settings);
    std::ostream& out = as_json ? std::cerr : std::cout;
    if (names.empty() && settings.devices.empty() && !devices.empty() && driver_of(devices.front()).is_last_resort) {
        out << "No NPU was found. Name one, as in 'npuctl selftest TT0', to see why not.\n";
    }

    Json list = Json::array();
    bool have_all_passed = true;
    bool has_left_thread = false;
    for (const DeviceName& name : devices) {
        out << full_name(name) << '\n';
        const selftest::Subject subject = {name, settings};
        const selftest::Report report = selftest::run_stages(subject, selftest::stages_of(driver_of(name)),
                                                             selftest::stage_limit(subject), printing_to(out));
        out << conclusion(name, report) << std::flush;
        list.push_back(to_json(name, report));
        have_all_passed = have_all_passed && report.has_passed();
        has_left_thread = has_left_thread || report.has_left_thread;
    }
    if (as_json) {
        std::cout << document({{"passed", have_all_passed}, {"devices", list}}) << std::flush;
    }
    const int status = have_all_passed && std::cout ? 0 : 1;
    if (has_left_thread) {
        std::_Exit(status);
    }
    return status;
}

}  // namespace npu::cli
