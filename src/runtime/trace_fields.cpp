// Formats them. A host's names for its tensors may hold any bytes.
#include "runtime/trace_fields.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/compiler/work.h"
#include "runtime/error.h"
#include "runtime/text.h"

namespace npu {
namespace {

const char* name_of(Timing timing) {
    switch (timing) {
    case Timing::Host: return "host";
    case Timing::Own: return "device";
    case Timing::Model: return "model";
    case Timing::None: break;
    }
    return "none";
}

/// An object with the numbers that are not 0, by their types' names.
template <class Number>
std::string by_type(const std::array<Number, kTypeCount>& numbers) {
    std::vector<std::string> fields;
    for (uint32_t type = 0; type < kTypeCount; ++type) {
        if (numbers[type] > 0) {
            fields.push_back(fmt::format(R"("{}":{})", kTypeTraits[type].name, static_cast<uint64_t>(numbers[type])));
        }
    }
    return "{" + join(fields, ",") + "}";
}

std::string names_of(const Command& command, std::span<const View> views, std::span<const std::string> names) {
    std::string fields = fmt::format(R"("tensor":{},)", json_string(names[command.destination]));
    const auto* const weights = std::ranges::find_if(
        command.source, [&](uint32_t source) { return source != kAbsent && views[source].constant != 0; });
    if (weights != std::end(command.source)) {
        fields += fmt::format(R"("weights":{},)", json_string(names[*weights]));
    }
    return fields;
}

}  // namespace

std::string json_string(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string fields_of(const Description& device, const Limits& limits, bool is_per_op) {
    return fmt::format(R"("runs_on":{},"description":{},"timing":"{}","timing_setting":{},"per_op":{},)"
                       R"("bytes_per_second":{},"multiply_adds_per_second":{},"limits_from":{})",
                       json_string(device.runs_on), json_string(device.summary), name_of(limits.timing),
                       json_string(limits.timing_setting), is_per_op, static_cast<uint64_t>(limits.bytes_per_second),
                       by_type(limits.multiply_adds_per_second), json_string(limits.source));
}

std::string fields_of(const Refusal& refusal) {
    return fmt::format(R"("tensor":{},"operands":{},"reason":{})", json_string(refusal.tensor),
                       json_string(refusal.operands), json_string(refusal.reason));
}

std::string fields_of(std::span<const Command> commands, std::span<const View> views,
                      std::span<const std::string> names) {
    uint64_t bytes = 0;
    std::array<uint64_t, kTypeCount> multiply_adds = {};
    bool multiplies = false;
    bool is_upper_bound = false;
    for (const Command& command : commands) {
        const Work work = work_of(command, views);
        bytes += work.bytes;
        multiply_adds[static_cast<size_t>(work.type)] += work.multiply_adds;
        multiplies = multiplies || work.multiply_adds != 0;
        is_upper_bound = is_upper_bound || work.is_upper_bound;
    }
    const bool is_named = commands.size() == 1 && names.size() == views.size();
    return fmt::format(R"({}"bytes":{}{}{})", is_named ? names_of(commands.front(), views, names) : "", bytes,
                       multiplies ? R"(,"multiply_adds":)" + by_type(multiply_adds) : "",
                       is_upper_bound ? R"(,"upper_bound":true)" : "");
}

}  // namespace npu
