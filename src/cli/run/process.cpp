// Signal handlers only write to a pipe, which every wait polls. So no signal is missed, whichever thread gets it.
#include "cli/run/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <cstring>
#include <sstream>
#include <system_error>
#include <thread>

#include "runtime/descriptor.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

struct Pipe {
    Pipe() {
        std::array<int, 2> ends = {};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) {
            throw Error("can't make a pipe: {}", last_system_error());
        }
        reading = above_the_streams(Descriptor(ends[0]));
        writing = above_the_streams(Descriptor(ends[1]));
    }

    /// npuctl may have been started with one of them closed.
    static Descriptor above_the_streams(const Descriptor& end) {
        return Descriptor(fcntl(end.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    }

    Descriptor reading;
    Descriptor writing;
};

void never_block(const Descriptor& end) {
    fcntl(end.number(), F_SETFL, O_NONBLOCK);
}

int signal_inlet = -1;

void note_signal(int number, siginfo_t* information, void* /*context*/) {
    const int saved = errno;
    // A terminal that hangs up tells only the leader of its session.
    const bool is_for_the_group = information->si_code == SI_KERNEL && (number != SIGHUP || getsid(0) != getpid());
    const std::array<char, 2> note = {static_cast<char>(number), static_cast<char>(is_for_the_group)};
    [[maybe_unused]] const ssize_t written = write(signal_inlet, note.data(), note.size());
    errno = saved;
}

/// From the first call on, signals arrive here. One that is ignored, as under nohup, stays so.
int signal_outlet() {
    static const int outlet = [] {
        Pipe pipe;
        never_block(pipe.reading);
        never_block(pipe.writing);
        signal_inlet = pipe.writing.release();
        const auto handle = [](int number) {
            struct sigaction action = {};
            sigaction(number, nullptr, &action);
            if (action.sa_handler != SIG_IGN || number == SIGCHLD) {
                action.sa_sigaction = note_signal;
                action.sa_flags = SA_SIGINFO | SA_RESTART;
                sigaction(number, &action, nullptr);
            }
        };
        for (const int number : kEndingSignals) {
            handle(number);
        }
        handle(SIGCHLD);
        handle(SIGPIPE);
        return pipe.reading.release();
    }();
    return outlet;
}

std::optional<Signal> next_signal() {
    for (std::array<char, 2> note = {}; read(signal_outlet(), note.data(), note.size()) == 2;) {
        if (note[0] != SIGCHLD && note[0] != SIGPIPE) {
            return Signal{note[0], note[1] != 0};
        }
    }
    return std::nullopt;
}

/// SIGCHLD ends the wait sooner, unless npuctl's parent has blocked it.
constexpr int kPollMilliseconds = 200;

std::vector<char*> pointers_to(Words& words) {
    std::vector<char*> pointers(words.size() + 1);
    for (size_t index = 0; index < words.size(); ++index) {
        pointers[index] = words[index].data();
    }
    return pointers;
}

/// Ends with its owner, and with npuctl.
class Child {
public:
    /// `streams` become its stdin, stdout and stderr, unless they are -1.
    Child(const Launch& launch, const std::array<int, 3>& streams) {
        signal_outlet();
        Words words = launch.command;
        Words variables;
        for (const auto& [name, value] : launch.environment) {
            variables.push_back(fmt::format("{}={}", name, value));
        }
        const std::vector<char*> arguments = pointers_to(words);
        const std::vector<char*> environment = pointers_to(variables);
        Pipe failure;
        id_ = fork();
        if (id_ == 0) {
            prepare(streams, launch.is_deaf_to_the_terminal);
            execvpe(arguments[0], arguments.data(), environment.data());
            [[maybe_unused]] const ssize_t written = write(failure.writing.number(), &errno, sizeof(int));
            _exit(1);
        }
        int error = errno;
        failure.writing = {};
        if (id_ < 0) {
            throw StartError(words[0], error);
        }
        if (read(failure.reading.number(), &error, sizeof(error)) > 0) {
            waitpid(id_, nullptr, 0);
            throw StartError(words[0], error);
        }
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { stop(); }

    [[nodiscard]] pid_t id() const { return id_; }

    std::optional<Ending> ending() {
        if (int status = 0; !ending_ && waitpid(id_, &status, WNOHANG) == id_) {
            ending_ =
                WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), WTERMSIG(status)} : Ending{WEXITSTATUS(status)};
        }
        return ending_;
    }

    /// Gently at first, so that ssh can restore the terminal. One that is stuck in a driver is left behind.
    void stop() {
        for (int step = 0; step < 200 && !ending(); ++step) {
            if (step % 100 == 0) {
                kill(id_, step == 0 ? SIGTERM : SIGKILL);
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
    }

private:
    static void prepare(const std::array<int, 3>& streams, bool is_deaf) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int number = 0; const int stream : streams) {
            if (stream >= 0) {
                dup2(stream, number);
            }
            ++number;
        }
        if (is_deaf) {  // blocked, since ssh sets handlers for signals that were ignored
            sigset_t signals;
            sigemptyset(&signals);
            sigaddset(&signals, SIGINT);
            sigaddset(&signals, SIGQUIT);
            pthread_sigmask(SIG_BLOCK, &signals, nullptr);
        }
    }

    pid_t id_ = -1;
    std::optional<Ending> ending_;
};

/// Takes what is there, and closes the pipe at its end.
void drain(Descriptor& pipe, const std::function<void(std::string_view)>& take) {
    std::array<char, 65536> bytes;
    ssize_t count = -1;
    // A pipe holds less than this, and a writer that never pauses must not keep the caller here.
    for (int turn = 0; turn < 64 && (count = read(pipe.number(), bytes.data(), bytes.size())) > 0; ++turn) {
        take({bytes.data(), static_cast<size_t>(count)});
    }
    if (count == 0) {
        pipe = {};
    }
}

/// Writes what fits. Closes the pipe when all is said, or nobody listens.
void feed(Descriptor& pipe, std::string_view& unsaid, const Conversation& conversation) {
    if (!pipe.is_open()) {
        return;
    }
    unsaid = unsaid.empty() ? conversation.speak() : unsaid;
    const ssize_t count = unsaid.empty() ? 0 : write(pipe.number(), unsaid.data(), unsaid.size());
    if (count > 0) {
        unsaid.remove_prefix(static_cast<size_t>(count));
    } else if (count == 0 || errno != EAGAIN) {
        pipe = {};
    }
}

std::string why_not_started(const std::string& program, int error) {
    if (error != ENOENT) {
        return std::generic_category().message(error);
    }
    const bool is_a_path = program.find('/') != std::string::npos;
    if (access(program.c_str(), F_OK) == 0) {
        return is_a_path ? "its loader or interpreter is missing, so it may be for another system"
                         : "it is in no folder of PATH; if you mean the file here, put ./ before it";
    }
    const std::string cause = is_a_path ? std::generic_category().message(error) : "it is in no folder of PATH";
    if (const size_t equals = program.find('=');
        equals != std::string::npos && is_variable_name(program.substr(0, equals))) {
        return cause + "; to set a variable, put --env before it, and both before the dashes";
    }
    return program.find(' ') == std::string::npos ? cause : cause + "; give each argument as a word of its own";
}

}  // namespace

Environment own_environment() {
    Environment environment;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (const char* const equals = std::strchr(*entry, '=')) {
            environment.emplace(std::string_view(*entry, equals), equals + 1);
        }
    }
    return environment;
}

bool is_variable_name(std::string_view name) {
    const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return !name.empty() && (name[0] < '0' || name[0] > '9') && std::ranges::all_of(name, is_allowed);
}

std::string Ending::text() const {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread calls it
    return signal != 0 ? fmt::format("signal {} ({})", signal, strsignal(signal)) : fmt::format("status {}", status);
}

int end_like(const Ending& ending) {
    if (ending.signal != 0) {
        const rlimit no_core = {};  // which would overwrite the program's
        setrlimit(RLIMIT_CORE, &no_core);
        static_cast<void>(std::signal(ending.signal, SIG_DFL));
        static_cast<void>(std::raise(ending.signal));
    }
    return ending.status;
}

StartError::StartError(const std::string& program, int error)
    : Error("can't start {}: {}", npu::quoted(program), why_not_started(program, error)),
      status(error == ENOENT ? 127 : 126) {}

Ending attend(const Launch& launch, const std::function<void(pid_t child, Signal signal)>& pass_on) {
    Child child(launch, {-1, -1, -1});
    for (;;) {
        while (const std::optional<Signal> signal = next_signal()) {
            pass_on(child.id(), *signal);
        }
        if (const std::optional<Ending> ending = child.ending()) {
            return *ending;
        }
        pollfd signals = {signal_outlet(), POLLIN, 0};
        poll(&signals, 1, kPollMilliseconds);
    }
}

std::string Reply::complaint() const {
    constexpr ptrdiff_t kMostLines = 4;
    Words lines = split(errors, '\n');
    lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), kMostLines));
    if (has_hung) {
        lines.emplace_back("it did not answer in time");
    }
    return lines.empty() ? "it ended with " + ending.text() : join(lines, "; ");
}

Reply converse(const Launch& launch, const Conversation& conversation) {
    Pipe input;
    Pipe output;
    Pipe errors;
    Child child(launch, {input.reading.number(), output.writing.number(), errors.writing.number()});
    input.reading = {};
    output.writing = {};
    errors.writing = {};
    for (const Descriptor* end : {&input.writing, &output.reading, &errors.reading}) {
        never_block(*end);
    }
    const Clock::time_point start = Clock::now();
    Reply reply;
    const std::function<void(std::string_view)> keep = [&](std::string_view text) { reply.output += text; };
    // The child's end ends the talk, and not the pipes', which a daemon that it started may hold.
    for (std::string_view unsaid;;) {
        if (const std::optional<Signal> signal = next_signal()) {
            throw Interrupted(signal->number);
        }
        const std::optional<Ending> ending = child.ending();
        drain(output.reading, conversation.hear ? conversation.hear : keep);
        drain(errors.reading, [&](std::string_view text) { reply.errors += text; });
        reply.has_hung = !ending && conversation.patience && Clock::now() - start > *conversation.patience;
        if (ending || reply.has_hung) {
            reply.ending = ending.value_or(Ending{128 + SIGKILL, SIGKILL});
            break;
        }
        feed(input.writing, unsaid, conversation);
        std::array<pollfd, 4> waits = {{{signal_outlet(), POLLIN, 0},
                                        {input.writing.number(), POLLOUT, 0},
                                        {output.reading.number(), POLLIN, 0},
                                        {errors.reading.number(), POLLIN, 0}}};
        poll(waits.data(), waits.size(), kPollMilliseconds);
    }
    if (const std::optional<Signal> signal = next_signal()) {  // Ctrl-C may have reached the child first
        throw Interrupted(signal->number);
    }
    return reply;
}

Answers answers_in(const std::string& output) {
    Answers answers;
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("npu ")) {
            const size_t space = line.find(' ', 4);
            answers.emplace(line.substr(4, space - 4), space == std::string::npos ? "" : line.substr(space + 1));
        }
    }
    return answers;
}

std::function<std::string_view()> saying(std::string_view text) {
    return [text]() mutable { return std::exchange(text, {}); };
}

}  // namespace npu::cli
