// Small helpers for text that users type and read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npu {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

/// The trimmed pieces between separators, without the empty ones.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

/// Decimal digits and nothing else.
std::optional<uint32_t> parse_number(std::string_view text);

/// As Linux lists CPUs: 0-3,8. None is above 65,535, and there are no more than that.
std::optional<std::vector<uint32_t>> parse_number_list(std::string_view text);

/// In quotes, on one line, and cut short if it is long.
std::string quoted(std::string_view text);

/// What the system calls `errno` now.
std::string last_system_error();

}  // namespace npu
