// npuctl: shows what the plugin would offer a host, tests it, and runs the commands of targets and frontends.
#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/selftest.h"
#include "runtime/error.h"
#include "runtime/subcommand.h"
#include "runtime/text.h"

namespace {

void declare(CLI::App& command, const npu::Parameter& parameter, npu::Arguments& arguments) {
    using Kind = npu::Parameter::Kind;
    CLI::Option* const option = parameter.kind == Kind::Flag
                                    ? command.add_flag(parameter.name, parameter.help)->disable_flag_override()
                                    : command.add_option(parameter.name, CLI::callback_t(), parameter.help);
    option->required(parameter.kind == Kind::Positional)->type_name(parameter.value_name);
    if (parameter.kind == Kind::Repeated || parameter.kind == Kind::Remaining) {
        option->take_all();
    }
    option->each([&](const std::string& value) { arguments.add(parameter.name, value); });
}

/// As in "a, b and c".
std::string command_names(const CLI::App& app) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) {
        names.push_back(command->get_name());
    }
    const std::string last = names.back();
    names.pop_back();
    return fmt::format("{} and {}", npu::join(names), last);
}

/// One of the commands that are declared to CLI11 directly.
npu::Subcommand description_of(const CLI::App& command) {
    using Kind = npu::Parameter::Kind;
    npu::Subcommand description = {command.get_name(), command.get_description(), {}, nullptr};
    for (const CLI::Option* option : command.get_options()) {
        if (option != command.get_help_ptr()) {
            description.parameters.push_back({option->get_positional() ? Kind::Repeated : Kind::Flag,
                                              option->get_name(), option->get_description()});
        }
    }
    return description;
}

int print(const std::string& text) {
    std::cout << text << std::flush;
    return std::cout ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
    CLI::App app("Shows the devices and settings of ggml-npu, and tests the devices.", "npuctl");
    app.set_version_flag("--version", NPU_VERSION);
    app.require_subcommand(1);
    bool as_json = false;
    CLI::App* const devices = app.add_subcommand("devices", "List the devices that GGML_NPU_DEVICES chooses");
    CLI::App* const settings = app.add_subcommand("settings", "List the GGML_NPU_* settings");
    CLI::App* const selftest = app.add_subcommand("selftest", "Bring devices up in stages, and say where one stops");
    std::vector<std::string> names;
    selftest->add_option("DEVICE", names, "Such as TT0 or ET0@sim. By default, those that a host would see");
    for (CLI::App* command : {devices, settings, selftest}) {
        command->add_flag("--json", as_json, "Print JSON");
    }
    const std::vector<npu::Subcommand> registered = npu::registered_subcommands();
    // For the shells' completion and the man page.
    if (const std::string_view first = argc > 1 ? argv[1] : ""; first == "__complete" || first == "__describe") {
        std::vector all = {description_of(*devices), description_of(*settings), description_of(*selftest)};
        all.insert(all.end(), registered.begin(), registered.end());
        return print(first == "__describe" ? npu::cli::describe_commands(all)
                                           : npu::cli::complete(all, {argv + 2, argv + argc}));
    }
    npu::Arguments arguments;
    for (const npu::Subcommand& subcommand : registered) {
        CLI::App* const command = app.add_subcommand(subcommand.name, subcommand.summary);
        for (const npu::Parameter& parameter : subcommand.parameters) {
            declare(*command, parameter, arguments);
        }
        if (argc > 1 && argv[1] == subcommand.name) {
            argc = 2 + static_cast<int>(npu::take_remaining(subcommand, {argv + 2, argv + argc}, arguments));
        }
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        // CLI11 would only say that a command is missing.
        if (app.get_subcommands().empty() && error.get_exit_code() != 0) {
            npu::report(fmt::format("{}; the commands are {}",
                                    argc > 1 ? fmt::format("unknown command '{}'", argv[1]) : "name a command",
                                    command_names(app)));
            return 2;
        }
        return app.exit(error) == 0 ? 0 : 2;
    }
    for (const npu::Subcommand& subcommand : registered) {
        if (app.got_subcommand(subcommand.name)) {
            return subcommand.run(arguments);
        }
    }
    if (selftest->parsed()) {
        return npu::cli::self_test(names, as_json);
    }
    return print(devices->parsed() ? npu::cli::list_devices(as_json) : npu::cli::list_settings(as_json));
} catch (const npu::UsageError& error) {
    npu::report(error.what());
    return 2;
} catch (const std::exception& error) {
    npu::report(error.what());
    return 1;
}
