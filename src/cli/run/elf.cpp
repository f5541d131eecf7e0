// Reads the dynamic section, and searches as the loader does. ldd would have to run the program's loader.
#include "cli/run/elf.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <set>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

/// Fails the stream if they are not all there.
template <class Record>
std::vector<Record> records_at(std::istream& file, uint64_t offset, uint64_t count) {
    constexpr uint64_t kMost = 4096;
    std::vector<Record> records(std::min(count, kMost));
    file.seekg(static_cast<std::streamoff>(offset));
    file.read(reinterpret_cast<char*>(records.data()), static_cast<std::streamsize>(records.size() * sizeof(Record)));
    return records;
}

std::string text_at(std::istream& file, uint64_t offset) {
    std::vector<char> text(65536);
    file.seekg(static_cast<std::streamoff>(offset));
    file.getline(text.data(), std::ssize(text), '\0');
    return text.data();
}

template <class Header, class Segment, class Entry>
std::optional<Elf> read_class(std::istream& file) {
    const Header header = records_at<Header>(file, 0, 1).front();
    const std::vector<Segment> segments = records_at<Segment>(file, header.e_phoff, header.e_phnum);
    Elf elf = {header.e_machine, std::ranges::count(segments, uint32_t{PT_INTERP}, &Segment::p_type) != 0, {}, {}};
    std::vector<Entry> entries;
    if (const auto dynamic = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &Segment::p_type);
        dynamic != segments.end()) {
        entries = records_at<Entry>(file, dynamic->p_offset, dynamic->p_filesz / sizeof(Entry));
    }
    entries.erase(std::ranges::find(entries, DT_NULL, &Entry::d_tag), entries.end());

    const auto table = std::ranges::find(entries, DT_STRTAB, &Entry::d_tag);
    const uint64_t address = table == entries.end() ? UINT64_MAX : table->d_un.d_ptr;
    const auto home = std::ranges::find_if(segments, [&](const Segment& segment) {
        return segment.p_type == PT_LOAD && address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_filesz;
    });
    for (const Entry& entry : entries) {
        if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH) {
            continue;
        }
        if (home == segments.end() || !file) {
            return std::nullopt;
        }
        const std::string text = text_at(file, address - home->p_vaddr + home->p_offset + entry.d_un.d_val);
        if (entry.d_tag == DT_NEEDED) {
            elf.needed.push_back(text);
        } else {
            elf.search_path = split(text, ':');
        }
    }
    return file.good() ? std::optional(elf) : std::nullopt;
}

struct Machine {
    uint16_t number;
    std::string_view name;
    std::string_view kernels;  // that run it
};

constexpr auto kMachines = std::to_array<Machine>({{EM_X86_64, "x86-64", "x86_64"},
                                                   {EM_AARCH64, "arm64", "aarch64 arm64 armv8l"},
                                                   {EM_ARM, "32-bit Arm", "armv7l armv8l aarch64"},
                                                   {EM_386, "32-bit x86", "i686 x86_64"},
                                                   {EM_RISCV, "RISC-V", "riscv64"}});

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

/// They belong to the board's loader, wherever they are found.
bool is_of_the_c_library(std::string_view name) {
    return starts_with_any(name, {"ld-", "libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so"});
}

/// A board is not expected to have these, even where a package has put them among the system's here.
bool always_travels(std::string_view name) {
    return starts_with_any(name, {"libggml", "libllama", "libmtmd", "libwhisper"});
}

std::vector<fs::path> system_folders() {
    std::vector<fs::path> folders = {"/lib", "/lib64", "/usr/lib", "/usr/lib64"};
    for (const char* triplet : {"x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu"}) {
        folders.insert(folders.end(), {fs::path("/lib") / triplet, fs::path("/usr/lib") / triplet,
                                       fs::path("/usr") / triplet / "lib"});
    }
    return folders;
}

fs::path real_path(const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(path, ignored);
}

class Search {
public:
    explicit Search(std::string_view library_path) {
        std::ranges::copy(split(library_path, ':'), std::back_inserter(folders_));
    }

    /// Finds what a file needs, what those need, and so on.
    void follow(const fs::path& first) {
        std::vector<fs::path> pending = {first};
        seen_.insert(real_path(first));
        for (size_t next = 0; next < pending.size(); ++next) {
            const Elf elf = read_elf(pending[next]).value_or(Elf{});
            const std::vector<fs::path> folders = folders_for(elf, real_path(pending[next]).parent_path());
            for (const std::string& name : elf.needed) {
                if (const std::optional<fs::path> path = find(name, elf.machine, folders)) {
                    found.push_back({name, *path});
                    seen_.insert(real_path(*path));
                    pending.push_back(*path);
                }
            }
        }
    }

    /// There is one for each generation of CPU, and no file names them.
    void add_cpu_back_ends(const fs::path& folder, uint16_t machine) {
        std::error_code ignored;
        for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder, ignored), {})) {
            const std::string name = path.filename();
            if (name.starts_with("libggml-cpu") && name.ends_with(".so") && !seen_.contains(real_path(path)) &&
                is_for(machine, path) && !has(name)) {
                found.push_back({name, path});
                follow(path);
            }
        }
    }

    std::vector<NamedFile> found;

private:
    static bool is_for(uint16_t machine, const fs::path& path) {
        return read_elf(path).value_or(Elf{}).machine == machine;
    }

    [[nodiscard]] bool has(const std::string& name) const {
        return std::ranges::count(found, name, &NamedFile::name) != 0;
    }

    /// A library also gets the folders of those before it, as with RPATH. The last are for a build that was moved.
    std::vector<fs::path> folders_for(const Elf& elf, const fs::path& origin) {
        for (std::string folder : elf.search_path) {
            for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
                if (folder.starts_with(token)) {
                    folder = origin.string().append(folder, token.size());
                }
            }
            folders_.emplace_back(folder);
        }
        std::vector<fs::path> folders = folders_;
        folders.insert(folders.end(), {origin, origin.parent_path() / "lib", "/usr/local/lib"});
        folders.insert(folders.end(), system_.begin(), system_.end());
        return folders;
    }

    [[nodiscard]] std::optional<fs::path> find(const std::string& name, uint16_t machine,
                                               const std::vector<fs::path>& folders) const {
        if (has(name) || is_of_the_c_library(name) || name.find('/') != std::string::npos) {
            return std::nullopt;
        }
        for (const fs::path& folder : folders) {
            if (is_for(machine, folder / name)) {
                const bool is_the_systems = std::ranges::count(system_, real_path(folder)) != 0;
                return is_the_systems && !always_travels(name) ? std::nullopt : std::optional(folder / name);
            }
        }
        return std::nullopt;
    }

    std::vector<fs::path> system_ = system_folders();
    std::vector<fs::path> folders_;
    std::set<fs::path> seen_;
};

}  // namespace

std::optional<Elf> read_elf(std::istream& file) {
    const std::vector<char> identity = records_at<char>(file, 0, EI_NIDENT);
    if (std::memcmp(identity.data(), ELFMAG, SELFMAG) != 0 || identity[EI_DATA] != ELFDATA2LSB) {
        return std::nullopt;
    }
    return identity[EI_CLASS] == ELFCLASS64 ? read_class<Elf64_Ehdr, Elf64_Phdr, Elf64_Dyn>(file)
                                            : read_class<Elf32_Ehdr, Elf32_Phdr, Elf32_Dyn>(file);
}

std::optional<Elf> read_elf(const fs::path& path) {
    if (!is_file(path)) {
        return std::nullopt;
    }
    std::ifstream file(path, std::ios::binary);
    return read_elf(file);
}

std::string machine_name(uint16_t machine) {
    const auto* const known = std::ranges::find(kMachines, machine, &Machine::number);
    return known != kMachines.end() ? std::string(known->name) : fmt::format("ELF machine {}", machine);
}

bool can_run(std::string_view kernel_machine, uint16_t machine) {
    std::set<uint16_t> runs;
    for (const Machine& known : kMachines) {
        if (std::ranges::count(split(known.kernels, ' '), kernel_machine) != 0) {
            runs.insert(known.number);
        }
    }
    return runs.empty() || runs.contains(machine);
}

std::vector<NamedFile> private_libraries(const std::vector<fs::path>& files, std::string_view library_path) {
    Search search(library_path);
    for (const fs::path& file : files) {
        search.follow(file);
    }
    const auto ggml =
        std::ranges::find_if(search.found, [](const NamedFile& file) { return file.name.starts_with("libggml.so"); });
    if (ggml != search.found.end()) {
        const fs::path library = ggml->path;
        for (const fs::path& neighbour : {files.front(), library}) {
            search.add_cpu_back_ends(real_path(neighbour).parent_path(), read_elf(library).value_or(Elf{}).machine);
        }
    }
    return search.found;
}

}  // namespace npu::cli
