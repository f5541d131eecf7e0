// Starts, kills and reaps a child from inside a host that has threads, signal handlers and children of its own.
#include "sim/et/board/sysemu/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace npu::sim::et {
namespace {

void check(int error, const std::string& action) {
    if (error != 0) {
        throw std::system_error(error, std::generic_category(), "can't " + action);
    }
}

/// Above 2, even in a host that has closed its standard streams: the child gets others there.
int create_file() {
    const int low = memfd_create("npu-et-sysemu", MFD_CLOEXEC);
    check(low < 0 ? errno : 0, "create a temporary file");
    const int high = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int error = high < 0 ? errno : 0;
    close(low);
    check(error, "create a temporary file");
    return high;
}

struct SpawnPlan {
    SpawnPlan() {
        posix_spawn_file_actions_init(&files);
        posix_spawnattr_init(&attributes);
    }
    SpawnPlan(const SpawnPlan&) = delete;
    SpawnPlan& operator=(const SpawnPlan&) = delete;
    ~SpawnPlan() {
        posix_spawn_file_actions_destroy(&files);
        posix_spawnattr_destroy(&attributes);
    }

    posix_spawn_file_actions_t files = {};
    posix_spawnattr_t attributes = {};
};

pid_t spawn(std::vector<std::string>& command, const std::vector<const SharedFile*>& inherited, const SharedFile& log) {
    const std::string action = "start " + command.front();
    SpawnPlan plan;
    check(posix_spawn_file_actions_addopen(&plan.files, STDIN_FILENO, "/dev/null", O_RDONLY, 0), action);
    check(posix_spawn_file_actions_adddup2(&plan.files, log.descriptor(), STDOUT_FILENO), action);
    check(posix_spawn_file_actions_adddup2(&plan.files, log.descriptor(), STDERR_FILENO), action);
    for (const SharedFile* file : inherited) {
        // Onto itself, which clears close-on-exec in this child alone.
        check(posix_spawn_file_actions_adddup2(&plan.files, file->descriptor(), file->descriptor()), action);
    }
    // So that Ctrl-C reaches the child, whatever the calling thread blocks.
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&plan.attributes, &none);
    posix_spawnattr_setflags(&plan.attributes, POSIX_SPAWN_SETSIGMASK);

    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& word : command) {
        arguments.push_back(word.data());
    }
    arguments.push_back(nullptr);
    pid_t child = 0;
    check(posix_spawn(&child, command.front().c_str(), &plan.files, &plan.attributes, arguments.data(), environ),
          action);
    return child;
}

}  // namespace

SharedFile::SharedFile() : descriptor_(create_file()) {}

SharedFile::~SharedFile() {
    if (!mapping_.empty()) {
        munmap(mapping_.data(), mapping_.size());
    }
    close(descriptor_);
}

std::string SharedFile::path() const {
    return "/proc/self/fd/" + std::to_string(descriptor_);
}

void SharedFile::append(std::span<const std::byte> data) const {
    while (!data.empty()) {
        const ssize_t written = write(descriptor_, data.data(), data.size());
        if (written >= 0) {
            data = data.subspan(written);
        } else if (errno != EINTR) {
            check(errno, "write a temporary file");
        }
    }
}

std::span<const std::byte> SharedFile::contents() {
    struct stat status = {};
    check(fstat(descriptor_, &status) != 0 ? errno : 0, "read a temporary file");
    if (const auto size = static_cast<size_t>(status.st_size); mapping_.empty() && size != 0) {
        void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor_, 0);
        check(start == MAP_FAILED ? errno : 0, "read a temporary file");
        mapping_ = {static_cast<std::byte*>(start), size};
    }
    return mapping_;
}

std::optional<int> run_child(std::vector<std::string> command, const std::vector<const SharedFile*>& inherited,
                             const SharedFile& log, const std::stop_token& abort) {
    const pid_t child = spawn(command, inherited, log);
    {
        // The child is not reaped while it can be killed, so its id can't have passed to another process.
        const std::stop_callback killer(abort, [child] { kill(child, SIGKILL); });
        siginfo_t ignored = {};
        while (waitid(P_PID, child, &ignored, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
        }
    }
    int status = 0;
    return waitpid(child, &status, WNOHANG) == child ? std::optional(status) : std::nullopt;
}

}  // namespace npu::sim::et
