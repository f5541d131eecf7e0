// `npuctl doctor`: gathers what every check finds, and prints it for a person or as JSON.
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>

#include "cli/doctor/hosts.h"
#include "cli/json.h"
#include "cli/run/request.h"
#include "runtime/registry.h"
#include "runtime/stats_file.h"
#include "runtime/subcommand.h"
#include "runtime/system.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

using doctor::Finding;
using doctor::Findings;

std::string system_name() {
    std::ifstream file("/etc/os-release");
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with("PRETTY_NAME=")) {
            std::erase(line, '"');
            return line.substr(line.find('=') + 1);
        }
    }
    return is_file("/system/build.prop") ? "Android" : "unknown";
}

Findings examine_system() {
    utsname kernel = {};
    uname(&kernel);
    std::string system = system_name();
#ifdef __GLIBC__
    std::array<char, 64> library = {};
    confstr(_CS_GNU_LIBC_VERSION, library.data(), library.size());
    system.append(", ").append(library.data());
#endif
    // Arm's kernels give numbers in place of a name.
    const auto cpu_field = [](std::string_view key) { return read_field("/proc/cpuinfo", key); };
    const std::string model = cpu_field("model name");
    const std::string cpu =
        model.empty() ? fmt::format("implementer {}, part {}", cpu_field("CPU implementer"), cpu_field("CPU part"))
                      : model;
    const MemorySizes memory = memory_sizes();
    Findings findings = {
        {"ggml-npu", NPU_VERSION},
        {"system", system},
        {"kernel", fmt::format("{} {} {}", kernel.sysname, kernel.release, kernel.machine)},
        {"CPU", fmt::format("{}, {} threads", cpu, sysconf(_SC_NPROCESSORS_ONLN))},
        {"memory", fmt::format("{} MiB, of which {} are available", memory.total >> 20, memory.available >> 20)}};
    if (std::string board; std::getline(std::ifstream("/proc/device-tree/model"), board, '\0')) {
        findings.push_back({"board", board});
    }
    return findings;
}

Finding examine_setting(const SettingDeclaration& setting, const std::string& value) {
    const std::string entry = fmt::format("{}={}", setting.name, value);
    try {
        const Settings settings = parse_settings({entry});
        for (const std::string& piece : split(settings.devices, ',')) {
            if (to_lower(piece) != "@sim") {
                named_devices(piece, setting.name, settings);
            }
        }
        for (const std::string& file : {settings.stats_file, settings.trace_file}) {
            if (const std::string obstacle = file.empty() ? "" : why_not_writable(file); !obstacle.empty()) {
                throw Error("{} is {}, which can't be written: {}", setting.name, npu::quoted(file), obstacle);
            }
        }
        return {"set", entry};
    } catch (const Error& error) {
        return {"bad value", error.what(), fmt::format("correct or unset {}", setting.name)};
    }
}

/// Takes the bad ones out, so that each fault shows once, and those that would have a check overwrite a file.
Findings examine_settings(Environment& environment, const Installation& installation) {
    Findings findings;
    std::erase_if(environment, [&](const auto& variable) {
        const auto& [name, value] = variable;
        const auto setting = std::ranges::find(declared_settings(), name, &SettingDeclaration::name);
        if (setting != declared_settings().end()) {
            findings.push_back(examine_setting(*setting, value));
        } else if (name.starts_with("GGML_NPU_")) {
            findings.push_back(
                {"unknown", name + " is no setting, and is ignored", "see 'npuctl settings' for the names"});
        } else if (name == "GGML_BACKEND_PATH") {
            findings.push_back(is_file(value)
                                   ? Finding{"set", name + '=' + value}
                                   : Finding{"bad value",
                                             fmt::format("{} is {}, which is no file", name, npu::quoted(value)),
                                             "set it to " + installation.plugin().string()});
        } else {
            return false;
        }
        return findings.back().is_fault() || name == "GGML_NPU_STATS" || name == "GGML_NPU_TRACE";
    });
    return findings.empty() ? Findings{{"set", "none"}} : findings;
}

Finding judge_device(const Json& device) {
    const std::string transport = device.at("transport");
    const std::string name = device.at("name").get<std::string>() + (transport.empty() ? "" : '@' + transport);
    for (const Json& stage : device.at("stages")) {
        if (stage.at("result") != "passed") {
            const std::string advice = stage.at("advice");
            return {name,
                    fmt::format("stopped at the stage '{}': {}", stage.at("name").get<std::string>(),
                                stage.at("detail").get<std::string>()),
                    advice.empty() ? "report it with this text" : advice};
        }
    }
    return {name, fmt::format("passed the self-test's {} stages", device.at("stages").size())};
}

/// Those that a host would see. The self-test has its own limits on time.
Findings examine_devices(const Environment& environment) {
    const Reply reply = converse({{fs::read_symlink("/proc/self/exe"), "selftest", "--json"}, environment});
    const Json result = Json::parse(reply.output, nullptr, false);
    if (!result.is_object()) {
        return {{"self-test", fmt::format("it ended with {}: {}", reply.ending.text(), reply.complaint()),
                 "run 'npuctl selftest', which names each stage before it starts"}};
    }
    Findings findings;
    for (const Json& device : result.at("devices")) {
        findings.push_back(judge_device(device));
    }
    return findings;
}

/// The one that was named, or else the first of each family in PATH.
std::vector<fs::path> choose_hosts(const Arguments& arguments) {
    if (arguments.has("HOST")) {
        const std::string word = arguments.text("HOST");
        if (const std::optional<fs::path> program = find_program(word); program || is_file(word)) {
            return {program.value_or(word)};
        }
        throw UsageError("{} is no file, and no program in PATH", npu::quoted(word));
    }
    std::vector<fs::path> hosts;
    for (const Words& family : {Words{"llama-cli", "llama-completion", "llama-server"}, Words{"whisper-cli"}}) {
        for (const std::string& name : family) {
            if (const std::optional<fs::path> program = find_program(name)) {
                hosts.push_back(*program);
                break;
            }
        }
    }
    return hosts;
}

/// Prints each section as it is done, so that a hang shows where it is.
class Report {
public:
    explicit Report(bool as_json) : as_json_(as_json) {}

    void add(const std::string& title, const Findings& findings) {
        std::string text = shareable(title) + '\n';
        Json list = Json::array();
        for (const Finding& finding : findings) {
            const std::string detail = shareable(finding.detail);
            const std::string cure = shareable(finding.cure);
            text += fmt::format("  {:<12} {}{}\n", finding.subject, finding.is_fault() ? "FAULT: " : "", detail);
            text += finding.is_fault() ? fmt::format("{:15}cure: {}\n", "", cure) : "";
            list.push_back(
                {{"subject", finding.subject}, {"fault", finding.is_fault()}, {"detail", detail}, {"cure", cure}});
            faults_ += finding.is_fault() ? 1 : 0;
        }
        sections_.push_back({{"title", shareable(title)}, {"findings", list}});
        std::cout << (as_json_ ? "" : text) << std::flush;
    }

    int finish() {
        if (as_json_) {
            std::cout << document({{"faults", faults_}, {"sections", sections_}});
        } else {
            std::cout << (faults_ == 0 ? "No fault was found.\n" : fmt::format("Faults found: {}.\n", faults_));
        }
        return std::cout.flush() && faults_ == 0 ? 0 : 1;
    }

private:
    /// On one line, and without the user's home, which holds their name.
    [[nodiscard]] std::string shareable(std::string text) const {
        std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
        for (size_t at = 0; home_.size() > 1 && (at = text.find(home_, at)) != std::string::npos; ++at) {
            if (at == 0 || std::string_view(" '=(:;,").find(text[at - 1]) != std::string_view::npos) {
                text.replace(at, home_.size() - 1, 1, '~');
            }
        }
        return text;
    }

    bool as_json_;
    std::string home_ = fs::path(own_environment()["HOME"]) / "";
    Json sections_ = Json::array();
    int faults_ = 0;
};

int examine_everything(const Arguments& arguments) try {
    const std::vector<fs::path> hosts = choose_hosts(arguments);
    const Installation installation = Installation::own();
    Environment environment = own_environment();
    const Findings of_settings = examine_settings(environment, installation);

    Report report(arguments.has("--json"));
    report.add("System", examine_system());
    report.add("Installation", examine_installation(installation, environment));
    report.add("Settings", of_settings);
    for (const doctor::Chip& chip : doctor::registered_chips()) {
        report.add(chip.name, doctor::examine(chip, known_settings(environment)));
    }
    report.add("Devices", examine_devices(environment));
    for (const fs::path& host : hosts) {
        report.add("Host " + host.string(), examine_host(host, installation, environment));
    }
    if (hosts.empty()) {
        report.add("Host", {{"program", "none in PATH; name one, as in 'npuctl doctor path/to/llama-cli'"}});
    }
    return report.finish();
} catch (const Interrupted& interruption) {
    return end_like({128 + interruption.signal, interruption.signal});
}

Subcommand describe() {
    return {"doctor",
            "Check drivers, permissions, libraries and a host's ggml, and give the cure for each fault",
            {{Parameter::Kind::Optional, "HOST", "A host's program, or its libggml.so. By default, the hosts in PATH"},
             {Parameter::Kind::Flag, "--json", "Print JSON"}},
            examine_everything};
}

const SubcommandRegistration registration(describe);

}  // namespace
}  // namespace npu::cli
