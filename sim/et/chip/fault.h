// How an instruction ends a launch. The engine catches the exception, and adds the hart and the pc.
#pragma once

#include <fmt/core.h>

#include <stdexcept>

#include "sim/et/chip/chip.h"
#include "sim/et/chip/hardware.h"

namespace npu::sim::et {

struct Fault : std::runtime_error {
    Fault(LaunchResult::Kind kind, uint64_t cause, uint64_t value, const std::string& text)
        : std::runtime_error(text), kind(kind), cause(cause), value(value) {}

    LaunchResult::Kind kind;
    uint64_t cause;
    uint64_t value;
};

/// The chip itself would stop here.
[[noreturn, gnu::cold]] void trap(Cause cause, uint64_t value);

[[noreturn, gnu::cold]] void throw_violation(uint64_t address, fmt::string_view text, fmt::format_args arguments);

/// The chip would carry on, perhaps with wrong data.
template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void violation(uint64_t address, const char* text, Arguments... arguments) {
    throw_violation(address, text, fmt::make_format_args(arguments...));
}

/// The chip can do this, and the simulator can't.
[[noreturn, gnu::cold]] void not_modelled(const char* what, uint64_t value);

}  // namespace npu::sim::et
