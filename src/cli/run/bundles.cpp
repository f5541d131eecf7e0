// Gathers files, and has sha256sum identify them.
#include "cli/run/bundles.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <set>

#include "runtime/system.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

constexpr size_t kDigestLetters = 64;
constexpr off_t kLarge = off_t{1} << 20;

std::string sha256sum(const Words& command, std::string_view input) {
    const Reply reply = converse({command}, {.speak = saying(input)});
    const size_t start = reply.output.starts_with('\\') ? 1 : 0;  // which marks a name with escapes
    if (!reply.is_good() || reply.output.size() < start + kDigestLetters) {
        throw Error("{}", reply.complaint());
    }
    return reply.output.substr(start, kDigestLetters);
}

/// Files of one name in different folders get different slots.
std::string slot_for(std::string_view kind, const fs::path& file) {
    const std::string place = fs::canonical(fs::absolute(file).parent_path()) / file.filename();
    return fmt::format("{}-{}-{}", kind, plain(file.filename().string(), ".").substr(0, 64),
                       sha256sum({"sha256sum"}, place).substr(0, 12));
}

/// A manifest has a line for each.
std::string name_on_board(const fs::path& file) {
    std::string name = file.filename();
    std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, '_');
    return name == ".manifest" ? "_manifest" : name;
}

void add(Bundle& bundle, const std::string& name, const fs::path& path) {
    if (std::ranges::count(bundle.files, name, &NamedFile::name) == 0) {
        bundle.files.push_back({name, path});
    }
}

void add_libraries(Bundle& bundle, const std::string& folder, std::string_view library_path) {
    std::vector<fs::path> paths(bundle.files.size());
    std::ranges::transform(bundle.files, paths.begin(), &NamedFile::path);
    for (const NamedFile& library : private_libraries(paths, library_path)) {
        add(bundle, folder + library.name, library.path);
    }
}

bool is_file_to_copy(const std::string& word) {
    if (!is_file(word) || (word.find_first_of("/.") == std::string::npos && fs::file_size(word) < uintmax_t{kLarge})) {
        return false;
    }
    // These mean the board's own, as /dev/stdin and /proc/cpuinfo do.
    const std::string path = fs::absolute(word).lexically_normal();
    return (!path.starts_with("/dev/") || path.starts_with("/dev/shm/")) && !path.starts_with("/proc/") &&
           !path.starts_with("/sys/");
}

/// Differs once the file has been written to, even if its time was then set back.
std::string stamp_of(const struct stat& status) {
    return fmt::format("{}:{}.{}:{}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                       status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

Bundle installation_bundle(const Installation& installation, std::string_view library_path) {
    Bundle bundle = {kInstallationSlot, true, {{"bin/npuctl", installation.npuctl()}}};
    for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(installation.prefix / "lib"), {})) {
        const std::string name = path.filename();
        if ((name.starts_with("libggml-npu") || name.starts_with("libnpu-")) && name.ends_with(".so")) {
            add(bundle, "lib/" + name, path);
        }
    }
    add_libraries(bundle, "lib/", library_path);
    return bundle;
}

Bundle program_bundle(const fs::path& program, const Words& extra_files, std::string_view library_path) {
    Bundle bundle = {slot_for("program", program), true, {{name_on_board(program), program}}};
    for (const std::string& file : extra_files) {
        add(bundle, name_on_board(file), file);
    }
    add_libraries(bundle, "", library_path);
    return bundle;
}

Bundle data_bundle(const fs::path& file) {
    const std::string name = name_on_board(file);
    Bundle bundle = {slot_for("file", file), false, {{name, file}}};
    constexpr std::string_view kExample = "-00001-of-00003.gguf";
    const size_t stem = name.size() - std::min(name.size(), kExample.size());
    if (name.size() >= kExample.size() && name.substr(stem).starts_with("-00001-of-") && name.ends_with(".gguf")) {
        const uint32_t parts = parse_number(name.substr(stem + 10, 5)).value_or(0);
        for (uint32_t part = 2; part <= parts; ++part) {
            const std::string other = fmt::format("{}-{:05}-of-{:05}.gguf", name.substr(0, stem), part, parts);
            if (!is_file(file.parent_path() / other)) {
                throw Error("{} is part of a split model, but {} is not beside it", npu::quoted(file.string()),
                            npu::quoted(other));
            }
            add(bundle, other, file.parent_path() / other);
        }
    }
    return bundle;
}

std::string replace_files(const std::string& argument, const std::function<std::string(const fs::path&)>& replacement) {
    const size_t start = argument.starts_with('-') ? argument.find('=') + 1 : 0;
    const std::string value = argument.substr(start);
    Words files = is_file_to_copy(value) ? Words{value} : split(value, ',');
    if (join(files, ",") != value || !std::ranges::all_of(files, is_file_to_copy)) {
        return argument;
    }
    for (std::string& file : files) {
        file = replacement(file);
    }
    return argument.substr(0, start) + join(files, ",");
}

std::string digest_of(const fs::path& file) {
    constexpr off_t kNoticeable = off_t{100} << 20;
    struct stat status = {};
    const bool is_large = stat(file.c_str(), &status) == 0 && status.st_size >= kLarge;
    const fs::path cache = user_folder("XDG_CACHE_HOME", ".cache");
    const fs::path note = cache / "digests-v1" / fmt::format("{}-{}", status.st_dev, status.st_ino);
    // File systems count time coarsely, so a file that is this new could change again and keep its stamp.
    const bool is_settled = is_large && !cache.empty() && std::time(nullptr) - status.st_ctim.tv_sec > 2;

    std::string stamp;
    std::string digest;
    if (is_settled && std::ifstream(note) >> stamp >> digest && stamp == stamp_of(status) &&
        digest.size() == kDigestLetters) {
        return digest;
    }
    if (status.st_size >= kNoticeable) {
        report(fmt::format("reading {} for its checksum", file.filename().string()));
    }
    digest = sha256sum({"sha256sum", fs::absolute(file)}, "");
    if (is_settled) {
        std::error_code ignored;
        fs::create_directories(note.parent_path(), ignored);
        std::ofstream(note) << stamp_of(status) << ' ' << digest << '\n';
    }
    return digest;
}

}  // namespace npu::cli
