// How a Tensix core's simulation stops. Whoever catches the exception adds which core it was.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace npu::sim::tensix {

struct CoreFault : std::runtime_error {
    enum class Kind {
        Hazard,   ///< A card would carry on, perhaps with wrong data.
        Refused,  ///< Undefined on a card, or not modelled here.
    };

    CoreFault(Kind kind, const std::string& text) : std::runtime_error(text), kind(kind) {}

    Kind kind;
};

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void hazard(const char* text, Arguments... arguments) {
    throw CoreFault(CoreFault::Kind::Hazard, fmt::vformat(text, fmt::make_format_args(arguments...)));
}

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const char* text, Arguments... arguments) {
    throw CoreFault(CoreFault::Kind::Refused, fmt::vformat(text, fmt::make_format_args(arguments...)));
}

}  // namespace npu::sim::tensix
