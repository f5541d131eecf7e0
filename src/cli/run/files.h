// Where npuctl finds its installation and programs, and where it keeps files for the length of a run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace npu::cli {

namespace fs = std::filesystem;

/// A folder with bin/ and lib/, as a package, `cmake --install` and the build leave it.
struct Installation {
    /// That of the npuctl which is running, whatever links led to it.
    static Installation own();

    [[nodiscard]] fs::path npuctl() const { return prefix / "bin/npuctl"; }
    [[nodiscard]] fs::path plugin() const { return prefix / "lib/libggml-npu.so"; }

    fs::path prefix;
};

/// Follows links, and never throws.
bool is_file(const fs::path& path);

/// The file that a shell would start for this word.
std::optional<fs::path> find_program(const std::string& word);

/// A private folder, which goes away with its owner. Its path is short and plain enough for a socket of ssh's.
class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    [[nodiscard]] const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

/// With _ for all but ASCII's letters and digits, - and `also`.
std::string plain(std::string_view text, std::string_view also);

/// As in "12.3 MiB".
std::string size_text(uint64_t bytes);

}  // namespace npu::cli
