// npuctl's folder on a board, and one run's use of it. board.sh is the other side, and describes the folder.
#pragma once

#include <map>
#include <string>

#include "cli/run/connection.h"

namespace npu::cli {

/// A line of shell that calls one of board.sh's functions.
std::string call(const Words& words);

struct Survey {
    std::string machine;  // its `uname -m`
    bool has_program = false;
    std::string root;
    std::map<std::string, std::string> digests;  // of the intact files, by SLOT/current/NAME
    Words runs;                                  // that have not removed their folders
};

/// Each method throws an Error that names the board, unless it says otherwise.
class Board {
public:
    /// Logs in, and looks around. An empty `folder` means the usual one.
    Board(const Connection& connection, const std::string& folder, const std::string& program);
    Board(const Board&) = delete;
    Board& operator=(const Board&) = delete;
    /// Removes this run's folder, with all that was not switched to, and ends the program if it still runs.
    ~Board();

    [[nodiscard]] const Connection& connection() const { return connection_; }
    [[nodiscard]] const Survey& survey() const { return survey_; }
    [[nodiscard]] std::string work() const { return survey_.root + "/work/" + id_; }

    /// Makes this run's folder. Returns the free bytes, if the board tells them.
    std::optional<uint64_t> open_work();

    /// `doing` is for an error, as in "verify the copies".
    Answers perform(const std::string& calls, std::string_view doing,
                    std::optional<std::chrono::seconds> patience = {});

    /// Writes a file in this run's folder.
    void write(const std::string& name, const std::function<std::string_view()>& pieces, std::string_view doing);

    /// Leaves `path` alone unless this run's folder has that file, and all of it arrives.
    void fetch(const std::string& name, const fs::path& path);

private:
    [[nodiscard]] Reply run_script(const std::string& calls, Conversation conversation) const;
    void check(const Reply& reply, std::string_view doing) const;

    const Connection& connection_;
    Survey survey_;
    std::string id_;
    bool has_work_ = false;
};

}  // namespace npu::cli
