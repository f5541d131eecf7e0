// Reads URIs and ELF files. Relocation numbers are from the Hexagon Application Binary Interface guide.
#include "sim/hexagon/host/library.h"

#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "sim/hexagon/host/failure.h"

namespace npu::sim::hexagon {
namespace {

enum Relocation : uint32_t { None = 0, Absolute = 6, GlobalData = 33, JumpSlot = 34, Relative = 35 };
constexpr uint32_t kArchitectureMask = 0xff;  // of e_flags
constexpr uint32_t kPageBytes = 4096;
constexpr uint32_t kMostImageBytes = 64 << 20;

void expect(bool condition, const char* reason) {
    require(condition, on_dsp(kUnableToLoad), reason);
}

std::string_view take_until(std::string_view& text, char divider) {
    const std::string_view part = text.substr(0, text.find(divider));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return part;
}

template <class T>
T read(std::span<const std::byte> bytes, uint64_t offset, uint64_t index = 0) {
    offset += index * sizeof(T);
    expect(offset + sizeof(T) <= bytes.size(), "it is cut short, or one of its tables lies outside it");
    T value;
    std::memcpy(&value, bytes.data() + offset, sizeof(T));
    return value;
}

class Parser {
public:
    Library parse(std::span<const std::byte> file, uint32_t architecture) {
        const auto header = read<Elf32_Ehdr>(file, 0);
        expect(std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS32 &&
                   header.e_machine == EM_QDSP6 && header.e_type == ET_DYN && header.e_phentsize == sizeof(Elf32_Phdr),
               "it is no shared object for Hexagon");
        if (const uint32_t needed = header.e_flags & kArchitectureMask; needed > architecture) {
            throw Failure(on_dsp(kUnableToLoad), "it is for v{:x}, and the DSP is a v{:x}", needed, architecture);
        }
        read_segments(file, header);
        expect(!tags_.contains(DT_NEEDED), "it needs another library, which is not modelled");
        expect(!tags_.contains(DT_REL) && !tags_.contains(DT_INIT) && tags_[DT_FINI_ARRAYSZ] == 0,
               "it has DT_REL, DT_INIT or destructors, which are not modelled");
        expect(tags_.contains(DT_HASH), "it has no DT_HASH; link it with --hash-style=sysv");
        read_symbols();
        read_relocations(tags_[DT_RELA], tags_[DT_RELASZ]);
        read_relocations(tags_[DT_JMPREL], tags_[DT_PLTRELSZ]);

        LoadRequest& request = library_.request;
        request.given_bytes = library_.image.size();
        request.imports = library_.imports.size();
        request.fixups = library_.fixups.size();
        request.constructors = tags_[DT_INIT_ARRAY];
        request.constructor_count = tags_[DT_INIT_ARRAYSZ] / 4;
        expect(request.constructors % 4 == 0 &&
                   uint64_t{request.constructors} + tags_[DT_INIT_ARRAYSZ] <= request.given_bytes,
               "its constructors lie outside it");
        return std::move(library_);
    }

private:
    void read_segments(std::span<const std::byte> file, const Elf32_Ehdr& header) {
        uint32_t dynamic = 0;
        for (uint32_t i = 0; i < header.e_phnum; ++i) {
            const auto segment = read<Elf32_Phdr>(file, header.e_phoff, i);
            expect(segment.p_type != PT_TLS, "it has thread-local storage, which is not modelled");
            if (segment.p_type == PT_LOAD) {
                load(file, segment);
            } else if (segment.p_type == PT_DYNAMIC) {
                dynamic = segment.p_vaddr;
            }
        }
        expect(dynamic != 0 && library_.request.code_bytes != 0, "it lacks code, data or a dynamic section");
        for (uint32_t i = 0;; ++i) {
            const auto entry = read<Elf32_Dyn>(library_.image, dynamic, i);
            if (entry.d_tag == DT_NULL) {
                break;
            }
            tags_[entry.d_tag] = entry.d_un.d_val;
        }
    }

    void load(std::span<const std::byte> file, const Elf32_Phdr& segment) {
        LoadRequest& request = library_.request;
        expect(segment.p_filesz <= segment.p_memsz && uint64_t{segment.p_offset} + segment.p_filesz <= file.size(),
               "it is cut short");
        expect(segment.p_vaddr >= request.bytes && uint64_t{segment.p_vaddr} + segment.p_memsz <= kMostImageBytes,
               "its segments overlap, or take over 64 MiB");
        const bool writable = (segment.p_flags & PF_W) != 0;
        if (writable && request.code_bytes == 0) {
            request.code_bytes = segment.p_vaddr / kPageBytes * kPageBytes;
            expect(request.code_bytes >= request.bytes, "its code and its data share a page");
        }
        expect(writable == (request.code_bytes != 0), "its code does not come before its data");
        request.bytes = segment.p_vaddr + segment.p_memsz;
        library_.image.resize(segment.p_vaddr + segment.p_filesz);
        std::ranges::copy(file.subspan(segment.p_offset, segment.p_filesz), library_.image.begin() + segment.p_vaddr);
    }

    std::string name_of(const Elf32_Sym& symbol) {
        std::string name;
        while (const char letter =
                   read<char>(library_.image, uint64_t{tags_[DT_STRTAB]} + symbol.st_name, name.size())) {
            name += letter;
        }
        return name;
    }

    void read_symbols() {
        const auto count = read<uint32_t>(library_.image, tags_[DT_HASH], 1);
        symbols_.push_back({0, 0, Fixup::kLibrary});
        for (uint32_t i = 1; i < count; ++i) {
            const auto symbol = read<Elf32_Sym>(library_.image, tags_[DT_SYMTAB], i);
            const std::string name = name_of(symbol);
            if (symbol.st_shndx != SHN_UNDEF) {
                symbols_.push_back({0, symbol.st_value, Fixup::kLibrary});
                if (symbol.st_value < library_.request.code_bytes) {
                    library_.functions[name] = symbol.st_value;
                }
                continue;
            }
            Import import{{}, ELF32_ST_BIND(symbol.st_info) == STB_WEAK ? 1U : 0U};
            name.copy(import.name, sizeof import.name - 1);  // one that is cut matches nothing
            symbols_.push_back({0, 0, static_cast<uint32_t>(library_.imports.size())});
            library_.imports.push_back(import);
        }
    }

    void read_relocations(uint32_t table, uint32_t bytes) {
        for (uint32_t i = 0; i < bytes / sizeof(Elf32_Rela); ++i) {
            const auto relocation = read<Elf32_Rela>(library_.image, table, i);
            const uint32_t type = ELF32_R_TYPE(relocation.r_info);
            if (type == None) {
                continue;
            }
            if (type != Absolute && type != GlobalData && type != JumpSlot && type != Relative) {
                throw Failure(on_dsp(kUnableToLoad), "it has a relocation of type {}, which is not modelled", type);
            }
            const uint32_t symbol = type == Relative ? 0 : ELF32_R_SYM(relocation.r_info);
            expect(symbol < symbols_.size(), "a relocation names no symbol");
            expect(relocation.r_offset % 4 == 0 && relocation.r_offset >= library_.request.code_bytes &&
                       uint64_t{relocation.r_offset} + 4 <= library_.request.bytes,
                   "a relocation lies outside its data; compile it with -fPIC");
            library_.fixups.push_back({relocation.r_offset,
                                       symbols_[symbol].addend + static_cast<uint32_t>(relocation.r_addend),
                                       symbols_[symbol].import});
        }
    }

    Library library_;
    std::map<int32_t, uint32_t> tags_;
    std::vector<Fixup> symbols_;  // what a reference to each becomes
};

}  // namespace

Uri parse_uri(std::string_view text) {
    constexpr std::string_view kScheme = "file:///";
    Uri uri{std::string(text), "", "", "", 0};
    require(text.starts_with(kScheme), kBadParameter, "the URI does not start with file:///");
    text.remove_prefix(kScheme.size());
    uri.file = take_until(text, '?');
    uri.entry = take_until(text, '&');
    while (!text.empty()) {
        std::string_view value = take_until(text, '&');
        const std::string_view key = take_until(value, '=');
        if (key == "_dom") {
            uri.domain = value;
        } else if (key == "_session") {
            require(value.size() == 1 && static_cast<uint32_t>(value[0] - '0') < kSessions, kBadParameter,
                    "the URI names a session that no NPU has");
            uri.session = value[0] - '0';
        } else {
            require(key == "_modver", kUnsupported, "the URI has a field that is not modelled");
        }
    }
    require(!uri.file.empty() && !uri.entry.empty() && !uri.domain.empty(), kBadParameter,
            "the URI lacks its file, its function or its domain");
    return uri;
}

Library parse_library(std::span<const std::byte> file, uint32_t architecture) {
    return Parser().parse(file, architecture);
}

Library read_library(const std::string& name, uint32_t architecture) {
    std::string searched;
    for (const char* variable : {"DSP_LIBRARY_PATH", "ADSP_LIBRARY_PATH"}) {
        if (const char* value = std::getenv(variable)) {  // NOLINT(concurrency-mt-unsafe): FastRPC reads it too
            searched += (searched.empty() ? "" : ";") + std::string(value);
        }
    }
    for (std::string_view folders = searched; !folders.empty();) {
        const std::string_view folder = take_until(folders, ';');
        const std::string path = fmt::format("{}/{}", folder, name);
        std::error_code error;
        const uintmax_t bytes = std::filesystem::file_size(path, error);
        if (folder.empty() || error) {
            continue;
        }
        try {
            expect(bytes <= kMostImageBytes, "it takes over 64 MiB");
            std::vector<char> file(bytes);
            expect(std::ifstream(path, std::ios::binary).read(file.data(), std::ssize(file)).good(),
                   "it can't be read");
            return parse_library(std::as_bytes(std::span(file)), architecture);
        } catch (const Failure& failure) {
            throw Failure(failure.code(), "{} can't be loaded: {}", path, failure.what());
        }
    }
    throw Failure(on_dsp(kUnableToLoad), "{} is in no folder of DSP_LIBRARY_PATH or ADSP_LIBRARY_PATH ('{}')", name,
                  searched);
}

}  // namespace npu::sim::hexagon
