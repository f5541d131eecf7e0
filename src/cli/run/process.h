// Child processes, and the signals that arrive while npuctl waits for one.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/error.h"

namespace npu::cli {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

Environment own_environment();

/// One that a shell can set.
bool is_variable_name(std::string_view name);

struct Ending {
    int status = 0;  // as a shell gives it: 128 more than a signal
    int signal = 0;  // that killed the process, if one did

    /// As in "status 3" or "signal 11 (Segmentation fault)".
    [[nodiscard]] std::string text() const;
};

/// Returns the status, or kills this process with the signal, so that its parent sees what it would have seen.
int end_like(const Ending& ending);

struct Launch {
    Words command;  // a first word with no slash is looked for in PATH
    Environment environment = own_environment();
    bool is_deaf_to_the_terminal = false;  // so that Ctrl-C does not end it
};

class StartError : public Error {
public:
    StartError(const std::string& program, int error);
    StartError(int status, const std::string& message) : Error("{}", message), status(status) {}

    int status;  // a shell's: 127 if there is no such program, else 126
};

/// A signal asked npuctl to end.
class Interrupted : public Error {
public:
    explicit Interrupted(int signal) : Error("interrupted"), signal(signal) {}

    int signal;
};

struct Signal {
    int number;
    bool is_for_the_group;  // as the terminal's are, so a child has it too
};

/// Runs a program on npuctl's own stdin, stdout and stderr. Signals do not end npuctl meanwhile, and go to `pass_on`.
Ending attend(const Launch& launch, const std::function<void(pid_t child, Signal signal)>& pass_on);

struct Conversation {
    /// Gives the next piece of stdin, which must last until the next call. An empty one ends it.
    std::function<std::string_view()> speak = [] { return std::string_view(); };
    std::function<void(std::string_view)> hear = nullptr;  // takes stdout, in place of `Reply::output`
    std::optional<std::chrono::seconds> patience = {};
};

struct Reply {
    Ending ending;
    std::string output = {};
    std::string errors = {};
    bool has_hung = false;  // and was killed

    [[nodiscard]] bool is_good() const { return ending.status == 0; }
    /// The end of stderr on one line, or else how it ended.
    [[nodiscard]] std::string complaint() const;
};

/// Runs a program on pipes. On a signal it kills the program and throws `Interrupted`.
Reply converse(const Launch& launch, const Conversation& conversation = {});

/// The lines "npu WHAT TEXT", by WHAT. Our helpers answer so where others may print too.
using Answers = std::multimap<std::string, std::string>;
Answers answers_in(const std::string& output);

/// For `Conversation::speak`. The text must outlast the conversation.
std::function<std::string_view()> saying(std::string_view text);

}  // namespace npu::cli
