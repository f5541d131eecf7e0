// npuctl: shows what the plugin would offer a host.
#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands.h"
#include "runtime/error.h"

int main(int argc, char** argv) try {
    CLI::App app("Shows the devices and settings of ggml-npu.", "npuctl");
    app.set_version_flag("--version", NPU_VERSION);
    app.require_subcommand(1);
    bool as_json = false;
    CLI::App* const devices = app.add_subcommand("devices", "List the devices that GGML_NPU_DEVICES chooses");
    CLI::App* const settings = app.add_subcommand("settings", "List the GGML_NPU_* settings");
    for (CLI::App* command : {devices, settings}) {
        command->add_flag("--json", as_json, "Print JSON");
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        // CLI11 would only say that a command is missing.
        if (app.get_subcommands().empty() && error.get_exit_code() != 0) {
            npu::report(fmt::format("{}; the commands are devices and settings",
                                    argc > 1 ? fmt::format("unknown command '{}'", argv[1]) : "name a command"));
            return 2;
        }
        return app.exit(error) == 0 ? 0 : 2;
    }
    std::cout << (devices->parsed() ? npu::cli::list_devices(as_json) : npu::cli::list_settings(as_json)) << std::flush;
    return std::cout ? 0 : 1;
} catch (const std::exception& error) {
    npu::report(error.what());
    return 1;
}
