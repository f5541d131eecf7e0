// Works out what may come next on a command line, and lists the commands.
#include "cli/completion.h"

#include <algorithm>
#include <span>

#include "cli/json.h"
#include "runtime/registry.h"

namespace npu::cli {
namespace {

using Kind = Parameter::Kind;

constexpr std::string_view kFiles = ":files\n";
constexpr std::string_view kPrograms = ":programs\n";

bool is_option(const Parameter& parameter) {
    return parameter.name.starts_with('-');
}

/// Nothing, unless the candidate starts with what was typed.
std::string offer(std::string_view typed, std::string_view candidate, std::string_view meaning) {
    return candidate.starts_with(typed) ? fmt::format("{}\t{}\n", candidate, meaning) : "";
}

/// The devices that are found, and the first of each simulator. `typed` may be a list.
std::string devices(const std::string& typed) {
    const std::string earlier = typed.substr(0, typed.find_last_of(",=") + 1);
    std::string lines;
    for (const Driver& driver : drivers()) {
        for (const DeviceName& name : driver.discover({})) {
            lines += offer(typed, earlier + name.text(), "On this machine");
        }
        DeviceName simulated = {.family = std::string(driver.family), .transport = "sim"};
        if (driver.discover_simulated != nullptr) {
            simulated = driver.discover_simulated({}).at(0);
        }
        if (driver.knows(simulated)) {
            lines += offer(typed, earlier + simulated.text() + "@sim", "Simulated");
        }
    }
    return lines;
}

std::string values(const Parameter& parameter, const std::string& typed) {
    const std::string& kind = is_option(parameter) ? parameter.value_name : parameter.name;
    if (kind == "DEVICE" || parameter.name == "--devices") {
        return devices(typed);
    }
    if (parameter.kind == Kind::Remaining || kind == "PROGRAM") {
        return std::string(kPrograms);
    }
    return std::string(!is_option(parameter) || kind == "FILE" || kind == "FOLDER" ? kFiles : "");
}

const Parameter* option_with_value(const Subcommand& command, std::string_view word) {
    const auto found = std::ranges::find(command.parameters, word, &Parameter::name);
    return found != command.parameters.end() && is_option(*found) && found->kind != Kind::Flag ? &*found : nullptr;
}

/// Null if the command takes no more than `given`.
const Parameter* next_positional(const Subcommand& command, size_t given) {
    for (const Parameter& parameter : command.parameters) {
        if (!is_option(parameter) && (parameter.kind == Kind::Repeated || given-- == 0)) {
            return &parameter;
        }
    }
    return nullptr;
}

std::string options(const Subcommand& command, const std::string& typed) {
    if (const size_t sign = typed.find('='); sign != std::string::npos) {
        const Parameter* const option = option_with_value(command, typed.substr(0, sign));
        return option != nullptr ? values(*option, typed) : "";
    }
    std::string lines;
    for (const Parameter& parameter : command.parameters) {
        if (is_option(parameter)) {
            lines += offer(typed, parameter.name, parameter.help);
        }
    }
    return lines + offer(typed, "--help", "Describe this command");
}

std::string arguments(const Subcommand& command, std::span<const std::string> earlier, const std::string& typed) {
    const Parameter* awaited = nullptr;
    size_t given = 0;
    bool takes_options = true;
    for (const std::string& word : earlier) {
        if (awaited != nullptr) {
            awaited = nullptr;
        } else if (takes_options && word.starts_with('-')) {
            takes_options = word != "--";
            awaited = option_with_value(command, word);
        } else if (const Parameter* filled = next_positional(command, given++);
                   filled != nullptr && filled->kind == Kind::Remaining) {
            return std::string(kFiles);  // the rest is another program's
        }
    }
    if (awaited != nullptr) {
        return values(*awaited, typed);
    }
    const Parameter* const positional = next_positional(command, given);
    if (takes_options && (positional == nullptr || typed.starts_with('-'))) {
        return options(command, typed);
    }
    return positional != nullptr ? values(*positional, typed) : "";
}

std::string_view name_of(Kind kind) {
    switch (kind) {
    case Kind::Positional: return "positional";
    case Kind::Option: return "option";
    case Kind::Repeated: return "repeated";
    case Kind::Flag: return "flag";
    case Kind::Optional: return "optional";
    case Kind::Remaining: return "remaining";
    }
    return "";
}

}  // namespace

std::string complete(const std::vector<Subcommand>& commands, std::vector<std::string> words) {
    std::string typed;
    if (!words.empty()) {
        typed = std::move(words.back());
        words.pop_back();
    }
    if (!words.empty()) {
        const auto command = std::ranges::find(commands, words.front(), &Subcommand::name);
        return command != commands.end() ? arguments(*command, std::span(words).subspan(1), typed) : "";
    }
    if (typed.starts_with('-')) {
        return offer(typed, "--help", "List the commands") + offer(typed, "--version", "Print the version");
    }
    std::string lines;
    for (const Subcommand& command : commands) {
        lines += offer(typed, command.name, command.summary);
    }
    return lines;
}

std::string describe_commands(const std::vector<Subcommand>& commands) {
    Json list = Json::array();
    for (const Subcommand& command : commands) {
        Json parameters = Json::array();
        for (const Parameter& parameter : command.parameters) {
            parameters.push_back({{"name", parameter.name},
                                  {"kind", name_of(parameter.kind)},
                                  {"value_name", parameter.value_name},
                                  {"help", parameter.help}});
        }
        list.push_back({{"name", command.name}, {"summary", command.summary}, {"parameters", parameters}});
    }
    return document({{"commands", list}});
}

}  // namespace npu::cli
