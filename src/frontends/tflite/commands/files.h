// The files that the commands read and write. Errors name the file.
#pragma once

#include <string>
#include <vector>

#include "runtime/error.h"
#include "runtime/target.h"
#include "targets/ethosu/driver/mapping.h"

namespace npu::tflite {

/// Maps a regular file, so that a wrong one is refused as quickly however large it is.
ethosu::Mapping map_file(const std::string& path);

/// Fails now if a file could not be written later, is named twice, or is one of those that are read.
void check_outputs(const std::vector<std::string>& paths, const std::vector<std::string>& read_paths);

/// No file is replaced until all are written in full. A pipe or a device is written in place.
void write_files(const std::vector<std::string>& paths, const std::vector<ConstBytes>& contents);

/// Returns what `body` does, and puts the file's name before any error of its.
template <class Body>
auto concerning(const std::string& path, Body body) {
    try {
        return body();
    } catch (const Error& error) {
        throw Error("{}: {}", path, error.what());
    }
}

}  // namespace npu::tflite
