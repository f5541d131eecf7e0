// Writes the files that npuctl's commands make, whole or not at all. Errors name the file.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npu {

/// Fails now if a file could not be written later, is named twice, or is one of those that are read.
void check_outputs(const std::vector<std::string>& paths, const std::vector<std::string>& read_paths);

/// No file is replaced until all are on the disk in full. Each keeps its permissions, and a link stays a link. A pipe
/// or a device is written in place.
void write_files(const std::vector<std::string>& paths, const std::vector<std::span<const std::byte>>& contents);

inline void replace_file(const std::string& path, std::string_view text) {
    write_files({path}, {std::as_bytes(std::span(text))});
}

}  // namespace npu
