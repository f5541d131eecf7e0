// Starts a host with probe.cpp preloaded, and reads its answers.
#include "cli/doctor/hosts.h"

#include <fcntl.h>

#include <algorithm>
#include <fstream>

#include "cli/run/elf.h"
#include "runtime/descriptor.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

using doctor::Finding;
using doctor::Findings;

constexpr const char* kReinstall = "install ggml-npu again, and keep its bin and lib side by side";
constexpr const char* kSharedBuild = "use a build with shared libraries: cmake -DBUILD_SHARED_LIBS=ON";

fs::path probe_of(const Installation& installation) {
    return installation.prefix / "lib/libnpu-probe.so";
}

struct Probe {
    /// A library is opened in a shell, which brings little but the C library with it.
    Probe(const fs::path& file, bool is_program, const Installation& installation, Environment environment) {
        // LD_PRELOAD can't hold a path with a space, so the child inherits the file.
        const Descriptor library(open(probe_of(installation).c_str(), O_RDONLY));
        environment["LD_PRELOAD"] = fmt::format("/proc/self/fd/{}", library.number());
        environment["NPU_PROBE_PLUGIN"] = installation.plugin();
        environment["GGML_NPU_DEVICES"] = "HOST0";  // a chip's faults have their own place in the report
        if (!is_program) {
            environment["NPU_PROBE_LIBRARY"] = fs::absolute(file);
        }
        const fs::path shell = is_file("/bin/sh") ? "/bin/sh" : "sh";
        reply = converse({is_program ? Words{fs::absolute(file), "--version"} : Words{shell, "-c", ":"}, environment},
                         {.patience = std::chrono::seconds(60)});
        answers = answers_in(reply.output);
    }

    [[nodiscard]] std::string answer(const std::string& what) const {
        const auto found = answers.find(what);
        return found == answers.end() ? "" : found->second;
    }

    /// The plugin's own words, if it said any.
    [[nodiscard]] std::string trouble() const {
        constexpr std::string_view kPrefix = "ggml-npu: ";
        if (reply.ending.signal != 0 && !reply.has_hung) {
            return "it crashed with " + reply.ending.text();
        }
        if (const size_t start = reply.errors.rfind(kPrefix); start != std::string::npos) {
            return reply.errors.substr(start + kPrefix.size(), reply.errors.find('\n', start) - start - kPrefix.size());
        }
        return answers.contains("closed") ? answer("closed") : reply.complaint();
    }

    Reply reply;
    Answers answers;
};

/// By a message that every build of ggml has, stripped or not.
bool has_ggml_inside(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    for (std::string text; std::getline(file, text, '\0');) {
        if (text.starts_with("GGML_ASSERT(")) {
            return true;
        }
    }
    return false;
}

Finding without_shared_ggml(const fs::path& host) {
    if (has_ggml_inside(host)) {
        return {"ggml", "it is linked in statically, so no plugin can load", kSharedBuild};
    }
    return {"ggml", "this file neither has ggml nor links to it",
            "name the host's own program or, for Python and the like, its libllama.so or libwhisper.so"};
}

/// What shows without starting it. Nothing may be started that would ignore the probe, and so really run.
std::optional<Finding> obstacle(const fs::path& host, const std::optional<Elf>& elf, uint16_t machine) {
    if (!elf) {
        return Finding{"file", "it is no program or library that can be read; it may be a script",
                       "name the program that it starts, or that program's libggml.so"};
    }
    if (elf->machine != machine) {
        return Finding{
            "file",
            fmt::format("it is built for {}, and the plugin for {}", machine_name(elf->machine), machine_name(machine)),
            "use a host and a ggml-npu that are both built for the machine that runs them"};
    }
    if ((fs::status(host).permissions() & (fs::perms::set_uid | fs::perms::set_gid)) != fs::perms::none) {
        return Finding{"file", "it is setuid or setgid, and can't be probed", "name its libggml.so"};
    }
    if (!elf->has_interpreter && elf->needed.empty() && host.filename().string().find(".so") == std::string::npos) {
        return without_shared_ggml(host);
    }
    return std::nullopt;
}

Findings judge(const Probe& probe, const fs::path& host) {
    if (!probe.answers.contains("opened")) {
        return {{"libraries", "it does not start: " + probe.trouble(),
                 "install what it lacks, or add that folder to LD_LIBRARY_PATH; ldd lists what it needs"}};
    }
    const std::string version = probe.answers.contains("version") ? probe.answer("version") : "of unknown version";
    if (!probe.answers.contains("ggml")) {
        return {probe.answers.contains("version")
                    ? Finding{"ggml", version + ", but without the part that loads plugins",
                              "name the host's program, or its libggml.so"}
                    : without_shared_ggml(host)};
    }
    const Finding ggml = {"ggml", fmt::format("{}, in {}", version, probe.answer("ggml"))};
    if (probe.answers.contains("accepted")) {
        return {ggml, {"plugin", "it loads"}};
    }
    return {ggml,
            {"plugin", "it does not load: " + probe.trouble(),
             "use one of the hosts in docs/hosts.md, or a ggml-npu that was built on this system. If this host is "
             "among those, report it with this text"}};
}

}  // namespace

Findings examine_installation(const Installation& installation, const Environment& environment) {
    Findings findings = {{"npuctl", fs::read_symlink("/proc/self/exe")}};
    for (const fs::path& file : {installation.plugin(), probe_of(installation)}) {
        if (!is_file(file)) {
            findings.push_back({"files", file.string() + " is missing", kReinstall});
        }
    }
    if (findings.size() == 1) {
        const Probe probe(installation.plugin(), false, installation, environment);
        findings.push_back(probe.answers.contains("opened")
                               ? Finding{"plugin", installation.plugin()}
                               : Finding{"plugin", "it can't be loaded: " + probe.trouble(), kReinstall});
    }
    return findings;
}

Findings examine_host(const fs::path& host, const Installation& installation, const Environment& environment) {
    const std::optional<Elf> plugin = read_elf(installation.plugin());
    if (!plugin || !read_elf(probe_of(installation))) {
        return {{"plugin", "not tried, since the installation is not whole"}};
    }
    const std::optional<Elf> elf = read_elf(host);
    if (const std::optional<Finding> finding = obstacle(host, elf, plugin->machine)) {
        return {*finding};
    }
    try {
        return judge(Probe(host, elf && elf->has_interpreter, installation, environment), host);
    } catch (const StartError& error) {
        return {{"file", error.what(), "make it executable, and check that it was built for this system"}};
    }
}

}  // namespace npu::cli
