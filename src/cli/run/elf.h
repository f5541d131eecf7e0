// What a program or a library needs in order to start, read from its file, which may be for another machine.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "cli/run/files.h"

namespace npu::cli {

struct Elf {
    uint16_t machine = 0;
    bool has_interpreter = false;  // so it is a program, and loads shared libraries
    std::vector<std::string> needed;
    std::vector<std::string> search_path;  // its RUNPATH or RPATH, with $ORIGIN as it stands there
};

/// Nothing for a file that is not little-endian ELF, or is damaged.
std::optional<Elf> read_elf(std::istream& file);
std::optional<Elf> read_elf(const fs::path& path);

/// As in "arm64".
std::string machine_name(uint16_t machine);

/// Whether a kernel runs programs for that machine, by its `uname -m`. One that is not known here may.
bool can_run(std::string_view kernel_machine, uint16_t machine);

struct NamedFile {
    std::string name;  // by which it is looked for
    fs::path path;
};

/// The libraries that must travel with these files: all that they need, but for the system's. ggml's CPU back ends,
/// which it looks for beside the program, are among them. `library_path` is as LD_LIBRARY_PATH.
std::vector<NamedFile> private_libraries(const std::vector<fs::path>& files, std::string_view library_path);

}  // namespace npu::cli
