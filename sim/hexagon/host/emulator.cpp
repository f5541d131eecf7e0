// Starts and reaps QEMU. Each has a thread that does both, since the guest's parent-death signal follows the thread
// that started it, and a caller's thread may end at any time.
#include "sim/hexagon/host/emulator.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <system_error>
#include <thread>

#include "sim/hexagon/host/failure.h"
#include "sim/hexagon/protocol.h"

namespace npu::sim::hexagon {

namespace {

std::string find_qemu() {
    const char* variable = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe)
    for (const char* name : {"qemu-hexagon", "qemu-hexagon-static"}) {
        std::istringstream folders(variable != nullptr ? variable : "/usr/bin");
        for (std::string folder; std::getline(folders, folder, ':');) {
            if (std::string path = folder + "/" + name; !folder.empty() && access(path.c_str(), X_OK) == 0) {
                return path;
            }
        }
    }
    throw Failure(kConnectionRefused, "qemu-hexagon is in no folder of PATH. On Debian: apt-get install qemu-user");
}

/// Above the numbers that the guest's descriptors get, so that handing one over overwrites no other.
Descriptor high_copy(const Descriptor& file) {
    return {fcntl(file.number(), F_DUPFD_CLOEXEC, kProgramDescriptor + 1), "fcntl"};
}

/// Returns the errno, or 0. Of the host's, the child keeps only stderr. Its group of its own keeps Ctrl-C from it.
int spawn(pid_t& child, const std::string& qemu, int control, int state, int program) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, control, kControlDescriptor);
    posix_spawn_file_actions_adddup2(&actions, state, kStateDescriptor);
    posix_spawn_file_actions_adddup2(&actions, program, kProgramDescriptor);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
#ifdef __GLIBC__
    posix_spawn_file_actions_addclosefrom_np(&actions, kProgramDescriptor + 1);
#endif

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    const std::string path = fmt::format("/proc/self/fd/{}", kProgramDescriptor);
    const char* arguments[] = {qemu.c_str(), "-cpu", "v67", path.c_str(), nullptr};
    char* environment[] = {nullptr};
    const int error =
        posix_spawn(&child, qemu.c_str(), &actions, &attributes, const_cast<char**>(arguments), environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error == 0) {
        const rlimit nothing{0, 0};
        prlimit(child, RLIMIT_CORE, &nothing, nullptr);
    }
    return error;
}

/// A thread that starts while this lives takes none of the host's signals.
class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before_);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;

private:
    sigset_t before_{};
};

}  // namespace

struct Emulator::Life {
    enum class Stage { Starting, Running, Ended };

    std::mutex mutex;
    std::condition_variable changed;
    Stage stage = Stage::Starting;
    pid_t child = 0;
    int spawn_error = 0;
    siginfo_t ending{};

    bool start(const std::string& qemu, int control, int state, int program) {
        const std::scoped_lock lock(mutex);
        spawn_error = spawn(child, qemu, control, state, program);
        stage = spawn_error == 0 ? Stage::Running : Stage::Ended;
        changed.notify_all();
        return spawn_error == 0;
    }

    /// The child is reaped under the lock, so that no signal goes to the next owner of its id.
    void watch(const std::function<void()>& on_death) {
        siginfo_t information{};
        while (waitid(P_PID, child, &information, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
        }
        on_death();
        const std::scoped_lock lock(mutex);
        waitpid(child, nullptr, WNOHANG);
        ending = information;
        stage = Stage::Ended;
        changed.notify_all();
    }
};

Emulator::Emulator(const Descriptor& control, const Descriptor& state, std::function<void()> on_death,
                   std::function<void()> after_death)
    : life_(std::make_shared<Life>()) {
    const std::string qemu = find_qemu();
    const SharedMemory program("hexagon-guest", guest_program().size());
    std::ranges::copy(std::as_bytes(guest_program()), program.data());
    const Descriptor files[] = {high_copy(control), high_copy(state), high_copy(program.file())};
    {
        const SignalsBlocked blocked;
        std::thread([&qemu, &files, life = life_, on_death = std::move(on_death), after = std::move(after_death)] {
            if (life->start(qemu, files[0].number(), files[1].number(), files[2].number())) {
                life->watch(on_death);
                after();
            }
        }).detach();
    }
    std::unique_lock lock(life_->mutex);
    life_->changed.wait(lock, [&] { return life_->stage != Life::Stage::Starting; });
    if (life_->spawn_error != 0) {
        throw Failure(kConnectionRefused, "{} did not start: {}", qemu,
                      std::generic_category().message(life_->spawn_error));
    }
}

Emulator::~Emulator() {
    end();
}

bool Emulator::signal(int number) {
    const std::scoped_lock lock(life_->mutex);
    if (life_->stage != Life::Stage::Running || kill(life_->child, number) != 0) {
        return false;
    }
    // The process's other threads run on until one of them has taken the signal.
    siginfo_t information{};
    while (number == SIGSTOP && waitid(P_PID, life_->child, &information, WSTOPPED | WEXITED | WNOWAIT) != 0 &&
           errno == EINTR) {
    }
    return true;
}

bool Emulator::alive() const {
    const std::scoped_lock lock(life_->mutex);
    return life_->stage == Life::Stage::Running;
}

void Emulator::end() {
    signal(SIGKILL);
    std::unique_lock lock(life_->mutex);
    life_->changed.wait(lock, [&] { return life_->stage == Life::Stage::Ended; });
}

std::string Emulator::ending() const {
    const std::scoped_lock lock(life_->mutex);
    const siginfo_t& ending = life_->ending;
    if (ending.si_pid == 0) {
        return "ended";  // the host has reaped it
    }
    return fmt::format("ended with {} {}", ending.si_code == CLD_EXITED ? "status" : "signal", ending.si_status);
}

}  // namespace npu::sim::hexagon
