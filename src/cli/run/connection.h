// A way to run commands on a board: ssh or adb.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/run/files.h"
#include "cli/run/process.h"

namespace npu::cli {

/// One word for a POSIX shell, whatever the text holds.
std::string shell_word(std::string_view text);
std::string shell_words(const Words& words);

struct Address {
    /// Takes ssh:[USER@]HOST[:PORT] or adb:[SERIAL]. Throws a `UsageError` for anything else.
    static Address parse(std::string_view target);

    bool is_adb = false;
    std::string name = {};  // USER@HOST, or the serial, which is empty for adb's only device
    std::optional<uint32_t> port = {};
};

/// Over ssh all commands share one login, which ends with this object.
class Connection {
public:
    Connection(const std::string& target, Words ssh_options);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    [[nodiscard]] const std::string& target() const { return target_; }

    /// The board's login shell reads `line`, and may be no POSIX shell, so keep it simple.
    [[nodiscard]] Launch launch(const std::string& line, bool has_terminal = false) const;

    /// What to try when the board does not answer.
    [[nodiscard]] std::string advice() const;

private:
    [[nodiscard]] Words ssh(const Words& options) const;

    std::string target_;
    Address address_;
    Words ssh_options_;
    TemporaryFolder folder_;
};

}  // namespace npu::cli
