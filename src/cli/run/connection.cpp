// Builds the command lines of ssh and adb.
#include "cli/run/connection.h"

#include <algorithm>

#include "runtime/subcommand.h"
#include "runtime/text.h"

namespace npu::cli {

std::string shell_word(std::string_view text) {
    std::string word = "'";
    for (const char letter : text) {
        word += letter == '\'' ? std::string_view(R"('\'')") : std::string_view(&letter, 1);
    }
    return word + '\'';
}

std::string shell_words(const Words& words) {
    Words quoted(words.size());
    std::ranges::transform(words, quoted.begin(), shell_word);
    return join(quoted, " ");
}

Address Address::parse(std::string_view target) {
    const auto refusal = [target] {
        return UsageError("--target is {}; give ssh:USER@HOST, ssh:USER@HOST:PORT or adb:SERIAL", quoted(target));
    };
    if (std::ranges::any_of(target, [](unsigned char letter) { return letter < ' '; })) {
        throw refusal();
    }
    if (target == "adb" || target.starts_with("adb:")) {
        return {true, std::string(target.substr(std::min<size_t>(target.size(), 4)))};
    }
    if (!target.starts_with("ssh:")) {
        throw refusal();
    }
    const std::string_view login = target.substr(target.starts_with("ssh://") ? 6 : 4);
    const std::string_view user = login.substr(0, login.rfind('@') + 1);  // with its @
    std::string_view host = login.substr(user.size());
    Address address;
    // An IPv6 address has several colons, and needs brackets before a port.
    if (const size_t colon = host.rfind(':');
        colon != std::string_view::npos && (colon == host.find(':') || host.substr(0, colon).ends_with(']'))) {
        const uint32_t port = parse_number(host.substr(colon + 1)).value_or(0);
        if (port == 0 || port > UINT16_MAX) {
            throw refusal();
        }
        address.port = port;
        host = host.substr(0, colon);
    }
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    }
    address.name = std::string(user).append(host);
    if (host.empty() || user == "@" || host.starts_with('-') || user.starts_with('-')) {
        throw refusal();
    }
    return address;
}

Connection::Connection(const std::string& target, Words ssh_options)
    : target_(target), address_(Address::parse(target)), ssh_options_(std::move(ssh_options)) {
    if (address_.is_adb && !ssh_options_.empty()) {
        throw UsageError("--identity, --ssh-config and --ssh-option are not for adb");
    }
    if (!find_program(address_.is_adb ? "adb" : "ssh")) {
        throw Error("{} is in no folder of PATH. On Debian: apt-get install {}", address_.is_adb ? "adb" : "ssh",
                    address_.is_adb ? "adb" : "openssh-client");
    }
}

Connection::~Connection() {
    try {
        if (!fs::is_empty(folder_.path())) {
            converse({ssh({"-O", "exit"})}, {.patience = std::chrono::seconds(5)});
        }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the login also ends by itself, once it is idle
    }
}

Words Connection::ssh(const Words& options) const {
    Words words = {"ssh", "-S", folder_.path() / "login"};
    if (address_.port) {
        words.insert(words.end(), {"-p", std::to_string(*address_.port)});
    }
    // Of two values ssh takes the first, so the user's come first.
    words.insert(words.end(), ssh_options_.begin(), ssh_options_.end());
    for (const char* option : {"ControlMaster=auto", "ControlPersist=60", "ConnectTimeout=10", "ServerAliveInterval=10",
                               "RemoteCommand=none", "EscapeChar=none"}) {
        words.insert(words.end(), {"-o", option});
    }
    words.insert(words.end(), options.begin(), options.end());
    words.insert(words.end(), {"--", address_.name});
    return words;
}

Launch Connection::launch(const std::string& line, bool has_terminal) const {
    Words words = {"adb"};
    if (address_.is_adb) {
        if (!address_.name.empty()) {
            words.insert(words.end(), {"-s", address_.name});
        }
        words.insert(words.end(), {"shell", "-e", "none", has_terminal ? "-t" : "-T"});
    } else {
        words = ssh(has_terminal ? Words{"-t", "-q"} : Words{"-T"});
    }
    words.push_back(line);
    return {words};
}

std::string Connection::advice() const {
    if (address_.is_adb) {
        return "check that 'adb devices' lists it, and that it has Android 7 or later";
    }
    return fmt::format("check that 'ssh {}{}' logs in", address_.port ? fmt::format("-p {} ", *address_.port) : "",
                       address_.name);
}

}  // namespace npu::cli
