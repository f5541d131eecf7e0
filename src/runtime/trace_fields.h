// The `args` of a trace's events, as JSON fields without their braces. docs/devices.md lists them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime/target.h"

namespace npu {

/// Why an op did not run on a device.
struct Refusal {
    std::string reason;
    std::string operands = {};  // their types and shapes
    std::string tensor = {};
};

/// In quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

std::string fields_of(const Description& device, const Limits& limits, bool is_per_op);
std::string fields_of(const Refusal& refusal);

/// The work of valid commands. A lone one also gives the names of its result and its weights, if `names` has one for
/// each view.
std::string fields_of(std::span<const Command> commands, std::span<const View> views,
                      std::span<const std::string> names);

}  // namespace npu
