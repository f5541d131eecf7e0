// Writes the page, or leaves what was there.
#pragma once

#include <string>
#include <string_view>

namespace npu::cli::profile {

/// Fails at once for a path that can't be written, or that is the trace's own.
void check_output(const std::string& path, const std::string& trace);

/// A file is replaced only when all of the text is on the disk. A pipe or a device is written as it is.
void write_output(const std::string& path, std::string_view text);

}  // namespace npu::cli::profile
