// Chooses a folder, writes the file, and sets the search path.
#include "targets/hexagon/transport/module.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::hexagon {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
    const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    return value != nullptr ? value : "";
}

/// FNV-1a. It only tells builds apart: a file's bytes are compared before it is trusted.
uint64_t hash_of(Module module) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char byte : module) {
        hash = (hash ^ byte) * 0x100000001b3;
    }
    return hash;
}

std::vector<fs::path> candidate_folders() {
    const std::string home = variable("HOME");
    const std::string own = fmt::format("ggml-npu-dsp-{}", geteuid());
    std::vector<fs::path> folders;
    // The last is Android's temporary folder.
    for (const std::string& parent : {variable("XDG_CACHE_HOME"),
                                      home.empty() ? home : home + "/.cache",
                                      variable("XDG_RUNTIME_DIR"),
                                      variable("TMPDIR"),
                                      {"/tmp"},
                                      {"/data/local/tmp"}}) {
        // A semicolon would cut the search path.
        if (parent.starts_with('/') && parent.find(';') == std::string::npos) {
            folders.push_back(fs::path(parent) / own);
        }
    }
    return folders;
}

/// The DSP runs what lies there, so nobody else may be able to write to it.
void make_private(const fs::path& folder) {
    mkdir(folder.parent_path().c_str(), S_IRWXU);
    if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
        throw Error("{}", last_system_error());
    }
    struct stat status = {};
    if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        throw Error("it is not a private folder");
    }
}

bool holds(const fs::path& file, Module module) {
    std::vector<unsigned char> bytes(module.size() + 1);
    std::ifstream stream(file, std::ios::binary);
    stream.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
    bytes.resize(static_cast<size_t>(stream.gcount()));
    return std::ranges::equal(bytes, module);
}

/// Another process sees all of the file or none.
void write_atomically(const fs::path& file, Module module) {
    std::string draft = file.string() + ".XXXXXX";
    const int descriptor = mkstemp(draft.data());
    if (descriptor < 0) {
        throw Error("{}", last_system_error());
    }
    errno = ENOSPC;  // which a short write does not set
    const bool is_whole = write(descriptor, module.data(), module.size()) == static_cast<ssize_t>(module.size());
    if (close(descriptor) != 0 || !is_whole || std::rename(draft.c_str(), file.c_str()) != 0) {
        const std::string reason = last_system_error();
        unlink(draft.c_str());
        throw Error("{}", reason);
    }
}

void add_to_search_path(const char* name, const std::string& folder) {
    const std::string path = variable(name);
    if (std::ranges::count(split(path, ';'), folder) == 0) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): FastRPC has no other way in that every release knows
        setenv(name, (path.empty() ? folder : folder + ";" + path).c_str(), 1);
    }
}

}  // namespace

std::string install_module(Module module) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    const std::string name = fmt::format("libggml-npu-dsp-{:016x}.so", hash_of(module));
    std::vector<std::string> failures;
    for (const fs::path& folder : candidate_folders()) {
        try {
            make_private(folder);
            if (!holds(folder / name, module)) {
                write_atomically(folder / name, module);
            }
        } catch (const Error& error) {
            failures.push_back(fmt::format("{}: {}", folder.string(), error.what()));
            continue;
        }
        add_to_search_path("ADSP_LIBRARY_PATH", folder);
        // Where this one is set, newer runtimes read it instead.
        if (std::getenv("DSP_LIBRARY_PATH") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
            add_to_search_path("DSP_LIBRARY_PATH", folder);
        }
        return folder / name;
    }
    throw Error("the DSP's library can't be written ({}); set XDG_CACHE_HOME to a folder that you may write to",
                join(failures));
}

}  // namespace npu::hexagon
