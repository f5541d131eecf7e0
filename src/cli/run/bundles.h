// The files of this machine that a run needs on a board, in groups that are replaced as one.
#pragma once

#include <string>
#include <vector>

#include "cli/run/elf.h"
#include "cli/run/process.h"

namespace npu::cli {

struct Bundle {
    std::string slot;  // its folder on the board, which stays the same when the files change
    bool is_code = false;
    std::vector<NamedFile> files = {};
};

inline constexpr const char* kInstallationSlot = "ggml-npu";

Bundle installation_bundle(const Installation& installation, std::string_view library_path);

/// The program is its first file.
Bundle program_bundle(const fs::path& program, const Words& extra_files, std::string_view library_path);

/// The file is its first, and the other parts of a split GGUF model follow.
Bundle data_bundle(const fs::path& file);

/// If an argument names files of this machine, as FILE, --option=FILE or FILE,FILE, gives it with each replaced.
/// A word without a slash or a dot is taken for a file only if that is large, as a model is.
std::string replace_files(const std::string& argument, const std::function<std::string(const fs::path&)>& replacement);

/// Its SHA-256. That of a large file is remembered for as long as the file stays unchanged.
std::string digest_of(const fs::path& file);

}  // namespace npu::cli
