// Works on ASCII alone, whatever locale the host has set.
#include "runtime/text.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <system_error>

namespace npu {
namespace {

std::string shift_letters(std::string_view text, char from, char to) {
    std::string result(text);
    for (char& letter : result) {
        if (letter >= from && letter < from + 26) {
            letter = static_cast<char>(letter - from + to);
        }
    }
    return result;
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view kSpace = " \t\r\n";
    const size_t first = text.find_first_not_of(kSpace);
    return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string to_lower(std::string_view text) {
    return shift_letters(text, 'A', 'a');
}

std::string to_upper(std::string_view text) {
    return shift_letters(text, 'a', 'A');
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> pieces;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        if (const std::string_view piece = trim(text.substr(start, end - start)); !piece.empty()) {
            pieces.emplace_back(piece);
        }
        start = end + 1;
    }
    return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string result;
    for (const std::string& piece : pieces) {
        result.append(&piece == pieces.data() ? "" : separator).append(piece);
    }
    return result;
}

std::optional<uint32_t> parse_number(std::string_view text) {
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<std::vector<uint32_t>> parse_number_list(std::string_view text) {
    constexpr uint32_t kMost = 65'535;
    std::vector<uint32_t> numbers;
    for (const std::string& piece : split(text, ',')) {
        const std::string_view range = piece;
        const size_t dash = range.find('-');
        const std::optional<uint32_t> first = parse_number(trim(range.substr(0, dash)));
        const std::optional<uint32_t> last =
            dash == std::string_view::npos ? first : parse_number(trim(range.substr(dash + 1)));
        if (!first || !last || *first > *last || *last > kMost || numbers.size() + *last - *first >= kMost) {
            return std::nullopt;
        }
        for (uint32_t number = *first; number <= *last; ++number) {
            numbers.push_back(number);
        }
    }
    return numbers;
}

std::string quoted(std::string_view text) {
    constexpr size_t kLongest = 200;
    std::string result = "'";
    for (const char letter : text.substr(0, kLongest)) {
        result += static_cast<unsigned char>(letter) < ' ' ? '?' : letter;
    }
    return result.append(text.size() > kLongest ? "...'" : "'");
}

std::string last_system_error() {
    return std::generic_category().message(errno);
}

}  // namespace npu
