// Figures and names as people read them.
#pragma once

#include <string>
#include <string_view>

namespace npu::cli::profile {

/// Valid UTF-8 that moves no cursor and turns no text around: other bytes and characters are written as \xNN.
std::string printable(std::string_view text);
/// Likewise.
std::string in_quotes(std::string_view text);

/// Three digits, or all of the whole part.
std::string figure(double value);
/// As in 12,345.
std::string count_text(double count);
std::string duration_text(double seconds);
/// With a decimal prefix, as in 1.25 GB.
std::string amount_text(double amount, std::string_view unit);
std::string percent_text(double share);

}  // namespace npu::cli::profile
