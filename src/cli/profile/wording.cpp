// Rounds, picks units, and escapes.
#include "cli/profile/wording.h"

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/error.h"

namespace npu::cli::profile {
namespace {

/// The bytes of the first character, or 0 if it is not one to print.
size_t printable_length(std::string_view text) {
    constexpr std::array<uint32_t, 5> kLeast = {0x20, 0x110000, 0xa0, 0x800, 0x10000};  // by its leading ones
    const auto first = static_cast<uint8_t>(text.front());
    const auto ones = static_cast<size_t>(std::countl_one(first));
    const size_t length = std::max<size_t>(ones, 1);
    if (ones >= kLeast.size() || length > text.size()) {
        return 0;
    }
    uint32_t code = first & (0x7fU >> ones);
    for (const char next : text.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (next & 0x3f);
    }
    const auto is_in = [&](uint32_t low, uint32_t high) { return code >= low && code <= high; };
    const bool breaks_or_turns_a_line = is_in(0x2028, 0x202e) || is_in(0x2066, 0x2069);
    return is_in(kLeast[ones], 0x10ffff) && code != 0x7f && !is_in(0xd800, 0xdfff) && !breaks_or_turns_a_line ? length
                                                                                                              : 0;
}

}  // namespace

std::string printable(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const size_t length = printable_length(text);
        result += length != 0 ? text.substr(0, length) : fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result;
}

std::string in_quotes(std::string_view text) {
    return fmt::format("'{}'", printable(text));
}

std::string figure(double value) {
    return value < 99.95 ? fmt::format("{:.{}f}", value, value < 9.995 ? 2 : 1) : count_text(value);
}

std::string count_text(double count) {
    std::string digits = fmt::format("{:.0f}", count);
    for (size_t end = digits.size(); end > 3; end -= 3) {
        digits.insert(end - 3, 1, ',');
    }
    return digits;
}

std::string duration_text(double seconds) {
    if (seconds >= 0.9995) {
        return figure(seconds) + " s";
    }
    return seconds >= 0.9995e-3 ? figure(seconds * 1e3) + " ms" : figure(seconds * 1e6) + " us";
}

std::string amount_text(double amount, std::string_view unit) {
    constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
    size_t prefix = 0;
    for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) {
        amount /= 1000;
    }
    return fmt::format("{} {}{}", prefix == 0 ? count_text(amount) : figure(amount), kPrefixes[prefix], unit);
}

std::string percent_text(double share) {
    return fmt::format("{:.{}f}%", share * 100, share < 0.0995 ? 1 : 0);
}

}  // namespace npu::cli::profile
