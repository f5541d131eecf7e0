// Maps inputs.
#include "frontends/tflite/commands/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/descriptor.h"
#include "runtime/text.h"

namespace npu::tflite {

ethosu::Mapping map_file(const std::string& path) {
    // Opening a pipe would otherwise wait for its writer.
    const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat status = {};
    if (!file.is_open() || fstat(file.number(), &status) != 0) {
        throw Error("cannot read {}: {}", path, last_system_error());
    }
    if (!S_ISREG(status.st_mode)) {
        throw Error("cannot read {}: it is {}. Name a file", path,
                    S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    }
    if (status.st_size == 0) {
        return {};
    }
    ethosu::Mapping mapping(static_cast<uint64_t>(status.st_size), MAP_PRIVATE | MAP_NORESERVE, file.number());
    if (mapping.bytes().empty()) {
        throw Error("cannot read {}: {}", path, last_system_error());
    }
    return mapping;
}

}  // namespace npu::tflite
