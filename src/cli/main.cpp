// npuctl: shows what the plugin would offer a host, and tests it.
#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands.h"
#include "cli/selftest.h"
#include "runtime/error.h"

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
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        // CLI11 would only say that a command is missing.
        if (app.get_subcommands().empty() && error.get_exit_code() != 0) {
            npu::report(fmt::format("{}; the commands are devices, settings and selftest",
                                    argc > 1 ? fmt::format("unknown command '{}'", argv[1]) : "name a command"));
            return 2;
        }
        return app.exit(error) == 0 ? 0 : 2;
    }
    if (selftest->parsed()) {
        return npu::cli::self_test(names, as_json);
    }
    std::cout << (devices->parsed() ? npu::cli::list_devices(as_json) : npu::cli::list_settings(as_json)) << std::flush;
    return std::cout ? 0 : 1;
} catch (const std::exception& error) {
    npu::report(error.what());
    return 1;
}
