// Errors and messages. Exceptions travel inside the runtime, and frontends catch them before they reach a host.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace npu {

class Error : public std::runtime_error {
public:
    template <class... Arguments>
    explicit Error(fmt::format_string<Arguments...> format, Arguments&&... arguments)
        : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// Writes one line to stderr. Hosts often silence ggml's log, and these lines must not get lost.
void report(std::string_view message) noexcept;

}  // namespace npu
