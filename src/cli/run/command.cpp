// `npuctl run`: its command line, and the checks that come before anything runs.
#include "cli/run/request.h"
#include "runtime/registry.h"
#include "runtime/stats_file.h"
#include "runtime/subcommand.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

void set_variables(const Arguments& arguments, Request& request) {
    for (const std::string& entry : arguments.all("--env")) {
        const std::string name = entry.substr(0, entry.find('='));
        if (name == entry || !is_variable_name(name)) {
            throw UsageError("--env is {}; give NAME=VALUE", npu::quoted(entry));
        }
        request.environment[name] = entry.substr(name.size() + 1);
        request.given_variables.push_back(name);
    }
    for (const auto& [option, name] :
         {std::pair("--devices", "GGML_NPU_DEVICES"), std::pair("--stats", "GGML_NPU_STATS"),
          std::pair("--trace", "GGML_NPU_TRACE")}) {
        if (arguments.has(option)) {
            request.environment[name] = arguments.text(option);
        }
    }
}

/// The parser takes any word for a value, so --trace with no file would take the dashes that follow it.
void check_values_are_given(const Arguments& arguments) {
    for (const char* option : {"--devices", "--stats", "--trace", "--installation", "--target", "--folder"}) {
        if (arguments.text(option).starts_with("--")) {
            throw UsageError("{} needs a value before {}", option, npu::quoted(arguments.text(option)));
        }
    }
}

void check_nothing_is_overwritten(const Arguments& arguments, const Request& request) {
    std::error_code ignored;
    for (const char* option : {"--stats", "--trace"}) {
        const std::string path = arguments.text(option);
        for (const std::string& word : request.command) {
            if (is_file(path) && fs::equivalent(path, word, ignored)) {
                throw UsageError("{} would overwrite {}, which the command names; give it a file of its own", option,
                                 npu::quoted(word));
            }
        }
    }
    const std::string& stats = request.settings.stats_file;
    const std::string& trace = request.settings.trace_file;
    const auto place = [&](const std::string& path) { return fs::weakly_canonical(fs::absolute(path), ignored); };
    if (!stats.empty() && !trace.empty() && !fs::is_other(stats, ignored) && place(stats) == place(trace)) {
        throw UsageError("the stats and the trace would both go to {}; give each its own file", npu::quoted(trace));
    }
}

void check_output(std::string_view what, const std::string& path) {
    if (const std::string obstacle = path.empty() ? "" : why_not_writable(path); !obstacle.empty()) {
        throw Error("the {} can't be written to {}: {}", what, npu::quoted(path), obstacle);
    }
}

Request read_request(const Arguments& arguments) {
    Request request = {arguments.all("PROGRAM"), own_environment(), {}, {}, Installation::own()};
    if (request.command.empty()) {
        throw UsageError("name a program, as in: npuctl run -- llama-cli -m model.gguf");
    }
    set_variables(arguments, request);
    request.settings = known_settings(request.environment);
    if (arguments.has("--installation")) {
        request.installation = {fs::absolute(arguments.text("--installation"))};
    } else if (const std::string devices = arguments.text("--devices");
               !devices.empty() && to_lower(trim(devices)) != "@sim") {
        named_devices(devices, "--devices", request.settings);
    }
    if (!is_file(request.installation.plugin())) {
        throw Error("there is no plugin at {}; {}", npu::quoted(request.installation.plugin().string()),
                    arguments.has("--installation") ? "--installation takes the folder that has bin and lib"
                                                    : "keep npuctl in the bin beside that lib, and link to it");
    }
    check_output("stats", request.settings.stats_file);
    check_output("trace", request.settings.trace_file);
    check_nothing_is_overwritten(arguments, request);
    return request;
}

Destination read_destination(const Arguments& arguments) {
    Destination destination = {
        arguments.text("--target"), {}, arguments.text("--folder"), arguments.all("--copy"), arguments.all("--keep")};
    for (const auto& [option, letter] :
         {std::pair("--identity", "-i"), std::pair("--ssh-config", "-F"), std::pair("--ssh-option", "-o")}) {
        for (const std::string& value : arguments.all(option)) {
            destination.ssh_options.insert(destination.ssh_options.end(), {letter, value});
        }
    }
    for (const char* option : {"--folder", "--copy", "--keep", "--identity", "--ssh-config", "--ssh-option"}) {
        if (arguments.has(option) && !arguments.has("--target")) {
            throw UsageError("{} needs --target", option);
        }
    }
    for (const char* option : {"--copy", "--identity"}) {
        for (const std::string& file : arguments.all(option)) {
            if (!is_file(file)) {
                throw UsageError("{} is {}, which is no file", option, npu::quoted(file));
            }
        }
    }
    return destination;
}

int run(const Arguments& arguments) {
    check_values_are_given(arguments);
    const Destination destination = read_destination(arguments);
    const Request request = read_request(arguments);
    try {
        return end_like(arguments.has("--target") ? run_on_board(request, destination) : run_here(request));
    } catch (const StartError& error) {
        report(error.what());
        return error.status;
    } catch (const Interrupted& interruption) {
        return end_like({128 + interruption.signal, interruption.signal});
    }
}

Subcommand describe() {
    using Kind = Parameter::Kind;
    return {
        "run",
        "Run a program with the plugin, here or on a board, and say what ran where",
        {{Kind::Remaining, "PROGRAM", "The program and its arguments, after --"},
         {Kind::Option, "--devices", "Such as HOST0,HOST1 or ET0@sim. By default, every NPU found", "NAMES"},
         {Kind::Option, "--stats", "Keep what ran where, as JSON", "FILE"},
         {Kind::Option, "--trace", "Write a timeline", "FILE"},
         {Kind::Repeated, "--env", "Set a variable for the program", "NAME=VALUE"},
         {Kind::Option, "--installation", "Take bin and lib from here, such as an unpacked arm64 archive", "FOLDER"},
         {Kind::Option, "--target", "Run on ssh:USER@HOST[:PORT] or adb:SERIAL, after copying what changed", "BOARD"},
         {Kind::Option, "--folder", "Where the board keeps the copies", "FOLDER"},
         {Kind::Repeated, "--copy", "Also copy this, such as a library, to beside the program", "FILE"},
         {Kind::Repeated, "--keep", "Leave this argument as it is, though it names a file here", "WORD"},
         {Kind::Option, "--identity", "A private key, as for ssh -i", "FILE"},
         {Kind::Option, "--ssh-config", "As for ssh -F", "FILE"},
         {Kind::Repeated, "--ssh-option", "As for ssh -o", "NAME=VALUE"}},
        run};
}

const SubcommandRegistration registration(describe);

}  // namespace
}  // namespace npu::cli
