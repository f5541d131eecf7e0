// Reads /proc/self/exe, PATH and TMPDIR.
#include "cli/run/files.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "cli/run/process.h"
#include "runtime/text.h"

namespace npu::cli {

Installation Installation::own() {
    return {fs::read_symlink("/proc/self/exe").parent_path().parent_path()};
}

bool is_file(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

std::optional<fs::path> find_program(const std::string& word) {
    if (word.find('/') != std::string::npos) {
        return is_file(word) ? std::optional<fs::path>(word) : std::nullopt;
    }
    for (const std::string& folder : split(own_environment()["PATH"], ':')) {
        if (fs::path path = fs::path(folder) / word; is_file(path) && access(path.c_str(), X_OK) == 0) {
            return path;
        }
    }
    return std::nullopt;
}

TemporaryFolder::TemporaryFolder() {
    constexpr size_t kLongest = 60;
    const std::string chosen = own_environment()["TMPDIR"];
    const bool suits = chosen.starts_with('/') && chosen.size() <= kLongest && chosen == plain(chosen, "/.");
    // The third is Android's.
    for (const std::string& parent : Words{suits ? chosen : "", "/tmp", "/data/local/tmp", chosen}) {
        if (std::string name = parent + "/npuctl-XXXXXX"; !parent.empty() && mkdtemp(name.data()) != nullptr) {
            path_ = fs::absolute(name);
            return;
        }
    }
    throw Error("can't make a temporary folder; set TMPDIR to a folder of yours that has room");
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string plain(std::string_view text, std::string_view also) {
    std::string result(text);
    const auto is_odd = [&](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-' &&
               also.find(letter) == std::string_view::npos;
    };
    std::ranges::replace_if(result, is_odd, '_');
    return result;
}

std::string size_text(uint64_t bytes) {
    constexpr uint64_t kMebibyte = uint64_t{1} << 20;
    if (bytes < kMebibyte) {
        return fmt::format("{} KiB", (bytes + 1023) / 1024);
    }
    return fmt::format("{}.{} MiB", bytes / kMebibyte, bytes % kMebibyte * 10 / kMebibyte);
}

}  // namespace npu::cli
