// The files that the commands read. Errors name the file.
#pragma once

#include <string>

#include "runtime/error.h"
#include "runtime/target.h"
#include "targets/ethosu/driver/mapping.h"

namespace npu::tflite {

/// Maps a regular file, so that a wrong one is refused as quickly however large it is.
ethosu::Mapping map_file(const std::string& path);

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
