// Reads /proc.
#include "runtime/system.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "runtime/text.h"

namespace npu {

std::string read_field(const char* path, std::string_view key) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(key)) {
            return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
        }
    }
    return "";
}

MemorySizes memory_sizes() {
    const auto total = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes();
    const uint64_t kibibytes = std::strtoull(read_field("/proc/meminfo", "MemAvailable").c_str(), nullptr, 10);
    return {total, kibibytes != 0 ? kibibytes * 1024 : total};
}

uint64_t page_bytes() {
    return static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

std::string user_folder(const char* variable, std::string_view in_home) {
    // NOLINTBEGIN(concurrency-mt-unsafe): nothing here sets a variable
    const char* const named = std::getenv(variable);
    const char* const home = std::getenv("HOME");
    // NOLINTEND(concurrency-mt-unsafe)
    if (named != nullptr && *named == '/') {
        return std::string(named) + "/ggml-npu";
    }
    return home != nullptr && *home == '/' ? std::string(home).append("/").append(in_home).append("/ggml-npu") : "";
}

}  // namespace npu
