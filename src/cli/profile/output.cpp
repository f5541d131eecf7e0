// Writes beside the file, and renames.
#include "cli/profile/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "cli/profile/wording.h"
#include "runtime/descriptor.h"
#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::cli::profile {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path, const std::string& cause) {
    throw Error("cannot write {}: {}", in_quotes(path), cause);
}

/// Where a symbolic link leads, so that the link stays.
fs::path destination_of(const std::string& path) {
    std::error_code error;
    const fs::path destination = fs::weakly_canonical(fs::absolute(path), error);
    if (error) {
        fail(path, error.message());
    }
    return destination;
}

/// Leaves the cause in errno.
bool write_all(const Descriptor& file, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(file.number(), text.data(), text.size()));
        if (written < 0) {
            return false;
        }
        text.remove_prefix(static_cast<size_t>(written));
    }
    return true;
}

}  // namespace

void check_output(const std::string& path, const std::string& trace) {
    std::error_code ignored;
    const fs::file_status status = fs::status(path, ignored);
    if (path.empty() || fs::is_directory(status)) {
        fail(path, "--html takes the name of a file");
    }
    if (fs::equivalent(path, trace, ignored)) {
        fail(path, "it is the trace itself");
    }
    if ((fs::exists(status) && access(path.c_str(), W_OK) != 0) ||
        (!fs::is_other(status) && access(destination_of(path).replace_filename(".").c_str(), W_OK) != 0)) {
        fail(path, last_system_error());
    }
}

void write_output(const std::string& path, std::string_view text) {
    if (std::error_code ignored; fs::is_other(path, ignored)) {
        if (const Descriptor device(open(path.c_str(), O_WRONLY | O_CLOEXEC));
            !device.is_open() || !write_all(device, text)) {
            fail(path, last_system_error());
        }
        return;
    }
    // A limit on the size of files then gives an error, as a full disk does.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    const fs::path destination = destination_of(path);
    const fs::path draft = fs::path(destination).replace_filename(fmt::format(".npuctl-{}.html", getpid()));
    unlink(draft.c_str());
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
    if (!file.is_open() || !write_all(file, text) || fsync(file.number()) != 0 ||
        rename(draft.c_str(), destination.c_str()) != 0) {
        const std::string cause = last_system_error();
        unlink(draft.c_str());
        fail(path, cause);
    }
}

}  // namespace npu::cli::profile
