// What Linux says of this machine.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace npu {

/// What follows the colon in the first line that starts with `key`, in a file such as those of /proc.
std::string read_field(const char* path, std::string_view key);

struct MemorySizes {
    uint64_t total;
    uint64_t available;
};

MemorySizes memory_sizes();

uint64_t page_bytes();

/// Our folder in the one that an XDG variable names, or else in `in_home`. Empty if HOME is unset too.
std::string user_folder(const char* variable, std::string_view in_home);

}  // namespace npu
