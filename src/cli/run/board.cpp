// Sends board.sh with a few calls to the board's sh, and reads its answers.
#include "cli/run/board.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <random>

#include "runtime/text.h"

namespace npu::cli {
namespace {

constexpr std::string_view kScript =
#include <board.sh.inc>
    ;

constexpr int kStatusOfALostConnection = 255;

/// A run's id is this machine's name, npuctl's process and a random number, with dots between.
std::string machine_id() {
    std::array<char, 256> name = {};
    gethostname(name.data(), name.size() - 1);
    return "on-" + plain(name.data(), "");
}

bool is_abandoned(const std::string& id) {
    const Words parts = split(id, '.');
    const uint32_t process = parts.size() == 3 && parts[0] == machine_id() ? parse_number(parts[1]).value_or(0) : 0;
    return process != 0 && kill(static_cast<pid_t>(process), 0) != 0 && errno == ESRCH;
}

}  // namespace

std::string call(const Words& words) {
    return shell_words(words) + '\n';
}

Board::Board(const Connection& connection, const std::string& folder, const std::string& program)
    : connection_(connection), id_(fmt::format("{}.{}.{:08x}", machine_id(), getpid(), std::random_device()())) {
    const Reply reply = run_script(call({"survey", folder, program}), {});
    const Answers answers = answers_in(reply.output);
    if (!answers.contains("machine")) {
        throw Error("can't reach {}: {}; {}", connection.target(), reply.complaint(), connection.advice());
    }
    check(reply, "prepare a folder");
    for (const auto& [kind, text] : answers) {
        if (kind == "machine") {
            survey_.machine = text;
        } else if (kind == "root") {
            survey_.root = text;
        } else if (kind == "work") {
            survey_.runs.push_back(text);
        } else if (kind == "file") {
            survey_.digests[text.substr(text.find(' ') + 1)] = text.substr(0, text.find(' '));
        }
    }
    survey_.has_program = answers.contains("program");
    if (!survey_.root.ends_with("/v1") || survey_.root.find_first_of(":;") != std::string::npos) {
        throw Error("the folder {} on {} can't be part of a search path; name a plainer one with --folder",
                    npu::quoted(survey_.root), connection.target());
    }
}

Board::~Board() {
    try {
        if (has_work_) {
            perform(call({"close_work"}), "clean up", std::chrono::seconds(30));
        }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run from this machine cleans up
    }
}

std::optional<uint64_t> Board::open_work() {
    Words words = {"open_work"};
    std::ranges::copy_if(survey_.runs, std::back_inserter(words), is_abandoned);
    has_work_ = true;
    const Answers answers = perform(call(words), "make a folder for this run");
    const auto free = answers.find("free");
    const std::optional<uint32_t> kibibytes = free == answers.end() ? std::nullopt : parse_number(free->second);
    return kibibytes ? std::optional(uint64_t{*kibibytes} * 1024) : std::nullopt;
}

Answers Board::perform(const std::string& calls, std::string_view doing, std::optional<std::chrono::seconds> patience) {
    const Reply reply = run_script(calls, {.patience = patience});
    check(reply, doing);
    return answers_in(reply.output);
}

void Board::write(const std::string& name, const std::function<std::string_view()>& pieces, std::string_view doing) {
    check(converse(connection_.launch("cat > " + shell_word(work() + '/' + name)), {.speak = pieces}), doing);
}

void Board::fetch(const std::string& name, const fs::path& path) {
    const TemporaryFolder folder;
    std::fstream received(folder.path() / name, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
    const auto keep = [&](std::string_view bytes) { received << bytes; };
    check(run_script(call({"send_file", name}), {.hear = keep}), "fetch the " + name);
    if (!received.flush()) {
        throw Error("the {} does not fit in {}; set TMPDIR to a folder with room", name, folder.path().string());
    }
    const std::streamoff end = received.tellp();
    received.seekg(0);
    for (std::string line; std::getline(received, line);) {
        if (!line.starts_with("npu bytes ")) {
            continue;
        }
        if (line != fmt::format("npu bytes {}", end - received.tellg())) {
            throw Error("the {} from {} was cut short", name, connection_.target());
        }
        std::ofstream file(path, std::ios::binary);
        const std::ostreambuf_iterator<char> start(file);
        if (std::copy(std::istreambuf_iterator<char>(received), {}, start).failed() || !file.flush()) {
            throw Error("can't write the {} to {}: {}", name, npu::quoted(path.string()), last_system_error());
        }
    }
}

Reply Board::run_script(const std::string& calls, Conversation conversation) const {
    // In braces, so that a script which is cut short does nothing, and no command reads the rest of it.
    const std::string entry = survey_.root.empty() ? "" : call({"enter", survey_.root, id_});
    const std::string script = fmt::format("{}{{\n{}{}}} </dev/null\n", kScript, entry, calls);
    conversation.speak = saying(script);
    return converse(connection_.launch("sh"), conversation);
}

void Board::check(const Reply& reply, std::string_view doing) const {
    if (!reply.is_good()) {
        throw Error("can't {} on {}: {}{}", doing, connection_.target(),
                    reply.ending.status == kStatusOfALostConnection ? "the connection was lost: " : "",
                    reply.complaint());
    }
}

}  // namespace npu::cli
