// Writes messages, and holds fmt's compiled part, so that the plugin loads where there is no libfmt.
#include "runtime/error.h"

#include <fmt/format-inl.h>

#include <cstdio>

template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl<char>(fmt::detail::locale_ref);
template char fmt::detail::decimal_point_impl<char>(fmt::detail::locale_ref);

namespace npu {

void report(std::string_view message) noexcept {
    static_cast<void>(std::fprintf(stderr, "ggml-npu: %.*s\n", static_cast<int>(message.size()), message.data()));
}

}  // namespace npu
