// One function for each subject. It gives nothing where there is nothing to say.
#include "cli/profile/notes.h"

#include <algorithm>
#include <set>

#include "cli/profile/wording.h"
#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::cli::profile {
namespace {

std::string on_timing(const DeviceProfile& device) {
    const Event& facts = device.facts;
    if (facts.timing.empty()) {
        return "This trace does not describe the device, so it has no limits, layers or reasons, and its times may be "
               "a simulator's. Trace again with this release of the plugin.";
    }
    if (facts.timing == "device") {
        return "Ops are timed by the chip's own clock.";
    }
    if (facts.timing == "model") {
        return "The ops' times are modelled by a simulator, not measured on a chip.";
    }
    if (device.is_timed()) {
        return "";
    }
    return fmt::format("{}, so its times are not a chip's, and no shares or rates are given.{}",
                       facts.runs_on == "server" ? "A server may have a simulator behind it" : "It ran on a simulator",
                       facts.timing_setting.empty()
                           ? ""
                           : fmt::format(" For modelled times, trace again with {}.", facts.timing_setting));
}

std::string on_limits(const DeviceProfile& device) {
    if (device.bytes_per_second() < 1) {
        return fmt::format("Its limits are unknown{}{}. To give them, add --limits {}=GB/s,GMAC/s.",
                           device.limits_from().empty() ? "" : ": ", device.limits_from(), device.name);
    }
    std::set<std::string> types = {"f32"};
    for (const auto& [kind, totals] : device.ops) {
        types.insert(kind.type);
    }
    if (device.activities.contains("submission")) {
        types.insert({"f16", "q8_0"});
    }
    std::map<double, std::vector<std::string>> types_by_rate;
    for (const std::string& type : types) {
        if (const double rate = device.multiply_adds_per_second(type); rate >= 1 && !type.empty()) {
            types_by_rate[rate].push_back(type);
        }
    }
    std::vector<std::string> limits = {figure(device.bytes_per_second() / 1e9) + " GB/s"};
    for (const auto& [rate, names] : types_by_rate) {
        limits.push_back(fmt::format("{} GMAC/s for {}", figure(rate / 1e9), join(names, " and ")));
    }
    return fmt::format("Limits: {} ({}).", join(limits), device.limits_from());
}

std::string on_ops(const DeviceProfile& device) {
    if (device.activities.contains("submission")) {
        return "This device times whole submissions. For time by op and layer, trace again with GGML_NPU_PER_OP=1.";
    }
    if (device.ops.empty()) {
        return device.activities.contains("graph") && device.facts.timing.empty()
                   ? "For time by op, add GGML_NPU_PER_OP=1 then."
                   : "No op ran on it.";
    }
    return device.facts.is_per_op ? "Each op was submitted by itself, so its time includes a launch, and none overlap."
                                  : "";
}

std::string on_layers(const DeviceProfile& device) {
    if (!device.stacks.empty()) {
        return "The host names no layers, so each is a stretch of ops that a graph repeats. Stacks are numbered as "
               "they first ran.";
    }
    const bool has_none = device.layers.size() == 1 && device.layers.contains(std::nullopt);
    return has_none && !device.facts.timing.empty() ? "The host's names for its tensors tell no layers." : "";
}

std::string on_departures(const DeviceProfile& device) {
    const bool ran_whole = device.departures.empty() && !device.ops.empty() && !device.facts.timing.empty();
    return ran_whole ? "No op left the device." : "";
}

std::string on_failures(const DeviceProfile& device) {
    return device.failed_jobs != 0 ? fmt::format("{} of its jobs failed or were skipped.", device.failed_jobs) : "";
}

}  // namespace

std::vector<std::string> notes_on(const DeviceProfile& device) {
    std::vector<std::string> notes = {on_timing(device),     device.facts.timing.empty() ? "" : on_limits(device),
                                      on_ops(device),        on_layers(device),
                                      on_departures(device), on_failures(device)};
    std::erase(notes, "");
    std::ranges::transform(notes, notes.begin(), printable);
    return notes;
}

}  // namespace npu::cli::profile
