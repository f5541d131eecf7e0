// Writes beside each file, and renames.
#include "runtime/output_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <list>
#include <set>

#include "runtime/descriptor.h"
#include "runtime/error.h"
#include "runtime/text.h"

namespace npu {
namespace {

namespace fs = std::filesystem;
using Bytes = std::span<const std::byte>;

[[noreturn]] void fail_to_write(const std::string& path, const std::string& cause) {
    throw Error("cannot write {}: {}", npu::quoted(path), cause);
}

void write_all(Descriptor file, Bytes content, const std::string& path) {
    while (file.is_open() && !content.empty()) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(file.number(), content.data(), content.size()));
        if (written < 0) {
            fail_to_write(path, last_system_error());
        }
        content = content.subspan(static_cast<size_t>(written));
    }
    // EINVAL is for what can't be synchronised, such as a pipe.
    if (!file.is_open() || (fsync(file.number()) != 0 && errno != EINVAL) || close(file.release()) != 0) {
        fail_to_write(path, last_system_error());
    }
}

bool is_pipe_or_device(const std::string& path) {
    std::error_code ignored;
    return fs::is_other(path, ignored);
}

/// So that writing to a symbolic link replaces its target.
fs::path resolved(const std::string& path) {
    std::error_code error;
    fs::path place = fs::weakly_canonical(fs::absolute(path), error);
    if (error) {
        fail_to_write(path, error.message());
    }
    return place;
}

void check_output(const std::string& path, const std::vector<std::string>& read_paths) {
    std::error_code ignored;
    if (path.empty() || fs::is_directory(path, ignored)) {
        fail_to_write(path, "it is a folder. Name a file");
    }
    for (const std::string& other : read_paths) {
        if (fs::equivalent(path, other, ignored)) {
            fail_to_write(path, "this command reads it. Name another file");
        }
    }
    if (fs::exists(path, ignored) && access(path.c_str(), W_OK) != 0) {
        fail_to_write(path, last_system_error());
    }
    if (!is_pipe_or_device(path) && access((resolved(path).parent_path() / ".").c_str(), W_OK) != 0) {
        fail_to_write(path, last_system_error());
    }
}

/// A new file beside the one that it is to replace. It is removed unless it does.
class Draft {
public:
    Draft(const std::string& path, size_t number)
        : name_(path),
          final_(resolved(path)),
          own_(final_.parent_path() / fmt::format(".npuctl-{}-{}", getpid(), number)) {}
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() { unlink(own_.c_str()); }

    void write(Bytes content) const {
        unlink(own_.c_str());  // which a process that had this one's number may have left
        Descriptor file(open(own_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
        if (struct stat earlier = {}; file.is_open() && stat(final_.c_str(), &earlier) == 0) {
            fchmod(file.number(), earlier.st_mode & ACCESSPERMS);
        }
        write_all(std::move(file), content, name_);
    }

    void publish() const {
        if (std::rename(own_.c_str(), final_.c_str()) != 0) {
            fail_to_write(name_, last_system_error());
        }
    }

private:
    std::string name_;
    fs::path final_;
    fs::path own_;
};

}  // namespace

void check_outputs(const std::vector<std::string>& paths, const std::vector<std::string>& read_paths) {
    std::set<fs::path> seen;
    for (const std::string& path : paths) {
        check_output(path, read_paths);
        if (!is_pipe_or_device(path) && !seen.insert(resolved(path)).second) {
            fail_to_write(path, "it is named for two outputs. Give each its own file");
        }
    }
}

void write_files(const std::vector<std::string>& paths, const std::vector<Bytes>& contents) {
    std::list<Draft> drafts;
    for (size_t index = 0; index < paths.size(); ++index) {
        const std::string& path = paths[index];
        if (is_pipe_or_device(path)) {
            write_all(Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC)), contents[index], path);
        } else {
            drafts.emplace_back(path, index).write(contents[index]);
        }
    }
    for (const Draft& draft : drafts) {
        draft.publish();
    }
}

}  // namespace npu
