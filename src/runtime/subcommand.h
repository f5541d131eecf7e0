// Lets targets and frontends add commands to npuctl. Each declares its command line here, and npuctl parses it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/error.h"

namespace npu {

struct Parameter {
    enum class Kind : uint8_t {
        Positional,  // one value, which must be given
        Option,      // --name VALUE, at most once
        Repeated,    // --name VALUE, any number of times
        Flag,        // --name
        Optional,    // one value, which may be left out
        Remaining,   // as they were typed, all the words after -- or from the first that is no option
    };

    Kind kind;
    std::string name;  // as users see it: MODEL or --device
    std::string help;
    std::string value_name = {};  // such as FILE, for the help of an option
};

/// What the user gave, by the names of the parameters.
class Arguments {
public:
    void add(const std::string& name, std::string value);

    [[nodiscard]] bool has(std::string_view name) const;
    [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
    [[nodiscard]] std::string text(std::string_view name, std::string_view fallback = {}) const;
    /// Throws a `UsageError` unless the value is a whole number from `least` to `most`.
    [[nodiscard]] uint32_t number(std::string_view name, uint32_t fallback, uint32_t least, uint32_t most) const;

private:
    std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

/// A mistake on the command line, for which npuctl ends with status 2.
class UsageError : public Error {
public:
    using Error::Error;
};

struct Subcommand {
    std::string name;
    std::string summary;
    std::vector<Parameter> parameters;
    /// Returns the exit status. If it throws, npuctl reports the text and ends with status 1.
    int (*run)(const Arguments& arguments);
};

/// Gives the command's `Remaining` parameter its words, which a parser would alter. `words` follow the command's name.
/// Returns how many of them, from the first, are left for the parser.
size_t take_remaining(const Subcommand& command, const std::vector<std::string>& words, Arguments& arguments);

/// A static object of this type adds a command. It must be in an object library, or in npuctl's own sources.
struct SubcommandRegistration {
    explicit SubcommandRegistration(Subcommand (*describe)()) noexcept;

    Subcommand (*describe)();
    const SubcommandRegistration* next;
};

/// In the order of their names.
std::vector<Subcommand> registered_subcommands();

}  // namespace npu
