// A profile's figures, unrounded. docs/profiling.md lists the fields.
#include <cmath>

#include "cli/json.h"
#include "cli/profile/formats.h"
#include "cli/profile/notes.h"

namespace npu::cli::profile {
namespace {

Json or_null(const std::optional<double>& value) {
    return value ? Json(*value) : Json();
}

/// Without a fraction, if it fits.
Json whole(double value) {
    return value < 0x1p63 ? Json(std::llround(value)) : Json(value);
}

Json with_work(Json row, const DeviceProfile& device, const Totals& work) {
    row["calls"] = work.calls;
    row["seconds"] = work.seconds;
    row["bytes"] = whole(work.bytes);
    row["multiply_adds"] = whole(work.multiply_adds);
    row["seconds_at_limit"] = or_null(work.least_seconds);
    row["share_of_limit"] = or_null(device.share_of_limit(work));
    row["upper_bound"] = work.is_upper_bound;
    return row;
}

Json limits_of(const DeviceProfile& device) {
    if (device.bytes_per_second() < 1) {
        return {};
    }
    Json rates = Json::object();
    for (const auto& [type, rate] : device.facts.multiply_adds_per_second) {
        rates[type] = whole(rate);
    }
    return {{"bytes_per_second", whole(device.bytes_per_second())},
            {"multiply_adds_per_second",
             device.given ? Json{{"any", whole(device.given->multiply_adds_per_second)}} : rates},
            {"from", device.limits_from()}};
}

Json json_of(const DeviceProfile& device) {
    Json ops = Json::array();
    for (const auto& [kind, work] : device.ranked_ops()) {
        ops.push_back(with_work({{"op", kind.name}, {"type", kind.type}, {"bound_by", kind.bound_by}}, device, work));
    }
    Json layers = Json::array();
    for (const auto& [layer, work] : device.layers) {
        layers.push_back(with_work({{"layer", layer ? Json(layer->text()) : Json()}}, device, work));
    }
    Json departures = Json::array();
    for (const auto& [kind, alike] : device.departures) {
        departures.push_back({{"op", kind.op},
                              {"how", kind.fell_back ? "fallback" : "declined"},
                              {"count", whole(alike.count)},
                              {"seconds", kind.fell_back ? Json(alike.seconds) : Json()},
                              {"reason", kind.reason},
                              {"tensor", alike.tensor},
                              {"operands", alike.operands}});
    }
    Json slices = Json::object();
    for (const auto& [category, totals] : device.activities) {
        slices[category] = {{"count", totals.calls}, {"seconds", totals.seconds}, {"bytes", whole(totals.bytes)}};
    }
    return {{"name", device.name},
            {"runs_on", device.facts.runs_on},
            {"description", device.facts.description},
            {"timing", device.facts.timing},
            {"limits", limits_of(device)},
            {"notes", notes_on(device)},
            {"total", with_work(Json::object(), device, device.total)},
            {"ops", ops},
            {"layers", layers},
            {"left_the_device", departures},
            {"slices", slices}};
}

}  // namespace

std::string as_json(const Profile& profile, const std::string& warning) {
    Json devices = Json::array();
    for (const auto& [number, device] : profile.devices()) {
        devices.push_back(json_of(device));
    }
    return document({{"complete", warning.empty()}, {"seconds", profile.seconds()}, {"devices", devices}});
}

}  // namespace npu::cli::profile
