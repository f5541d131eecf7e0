// Looks for a chip, its driver and its nodes in /sys and /dev.
#include "runtime/doctor.h"

#include <fnmatch.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::doctor {
namespace {

namespace fs = std::filesystem;

constinit const ChipRegistration* newest_chip = nullptr;

/// Only the last part of the pattern has wildcards.
std::vector<fs::path> matching(const Machine& machine, const fs::path& pattern) {
    std::vector<fs::path> paths;
    std::error_code error;
    for (fs::directory_iterator entry(machine.root / pattern.parent_path(), error); !error && entry != end(entry);
         entry.increment(error)) {
        if (fnmatch(pattern.filename().c_str(), entry->path().filename().c_str(), 0) == 0) {
            paths.push_back(entry->path());
        }
    }
    std::ranges::sort(paths);
    return paths;
}

std::string first_line(const fs::path& file) {
    std::string line;
    std::getline(std::ifstream(file), line);
    return line;
}

/// The names of its devices on the buses.
std::vector<std::string> find_devices(const std::string& vendor, const std::string& compatible,
                                      const Machine& machine) {
    const bool is_card = !vendor.empty();
    std::vector<std::string> names;
    for (const fs::path& device : matching(machine, is_card ? "sys/bus/pci/devices/*" : "sys/bus/platform/devices/*")) {
        if (is_card ? first_line(device / "vendor") == vendor
                    : !compatible.empty() &&
                          first_line(device / "of_node/compatible").find(compatible) != std::string::npos) {
            names.push_back(device.filename());
        }
    }
    return names;
}

std::vector<fs::path> find_nodes(const Chip& chip, const Machine& machine) {
    std::vector<fs::path> nodes = matching(machine, chip.nodes);
    std::erase_if(nodes, [&](const fs::path& node) {
        std::error_code ignored;
        const fs::path link =
            machine.root / "sys/class" / node.parent_path().filename() / node.filename() / "device/driver";
        return !chip.node_driver.empty() && fs::read_symlink(link, ignored).filename() != chip.node_driver;
    });
    return nodes;
}

Finding examine_node(const Chip& chip, const fs::path& node, const Machine& machine) {
    struct stat status = {};
    stat(node.c_str(), &status);
    const group* const owners = getgrgid(status.st_gid);  // NOLINT(concurrency-mt-unsafe): one thread calls it
    const std::string group_name = owners != nullptr ? owners->gr_name : std::to_string(status.st_gid);
    const std::string name = "/" / node.lexically_relative(machine.root);
    const std::string detail = fmt::format("{}, mode {:03o}, group {}", name, status.st_mode & 0777, group_name);
    if (machine.check_access(node.c_str(), chip.node_access) == 0) {
        return {"permission", detail};
    }
    const mode_t needed = (chip.node_access & W_OK) != 0 ? S_IRGRP | S_IWGRP : S_IRGRP;
    const bool group_may = (status.st_mode & needed) == needed && status.st_gid != 0;
    return {"permission", "you may not open " + detail,
            group_may ? fmt::format("run 'sudo usermod -aG {} $USER', and log in again", group_name)
                      : fmt::format(R"(put ENV{{DEVNAME}}=="{}", MODE="0660", GROUP="users" in )"
                                    "/etc/udev/rules.d/70-npu.rules, join that group, and restart",
                                    name)};
}

Finding examine_driver(const Chip& chip, bool has_nodes, const Machine& machine) {
    const std::vector<fs::path> module = matching(machine, "sys/module/" + chip.module);
    const std::string version = module.empty() ? "" : first_line(module.front() / "version");
    const std::string name = version.empty() ? chip.module : chip.module + ' ' + version;
    if (has_nodes) {
        return {"driver", module.empty() ? "its nodes are there" : name + " is loaded"};
    }
    if (module.empty()) {
        return {"driver", fmt::format("{} is not loaded, and there is no /{}", name, chip.nodes), chip.driver_cure};
    }
    return {"driver", fmt::format("{} is loaded, but there is no /{}", name, chip.nodes),
            "read the driver's messages in dmesg; in a container, pass the nodes in with --device"};
}

}  // namespace

ChipRegistration::ChipRegistration(Chip (*describe)()) noexcept : describe(describe), next(newest_chip) {
    newest_chip = this;
}

std::vector<Chip> registered_chips() {
    std::vector<Chip> chips;
    for (const ChipRegistration* entry = newest_chip; entry != nullptr; entry = entry->next) {
        chips.push_back(entry->describe());
    }
    std::ranges::sort(chips, {}, &Chip::name);
    return chips;
}

Findings examine(const Chip& chip, const Settings& settings, const Machine& machine) {
    const std::vector<std::string> devices = find_devices(chip.pci_vendor, chip.compatible, machine);
    const std::vector<std::string> foreign = find_devices("", chip.foreign_compatible, machine);
    std::vector<fs::path> nodes = find_nodes(chip, machine);
    const bool is_present = !devices.empty() || !nodes.empty();
    Findings findings;
    if (is_present) {
        findings.push_back({"chip", devices.empty() ? "found by its nodes" : join(devices)});
        findings.push_back(examine_driver(chip, !nodes.empty(), machine));
        const auto is_closed = [&](const fs::path& node) { return examine_node(chip, node, machine).is_fault(); };
        if (chip.is_one_node_enough && !std::ranges::all_of(nodes, is_closed)) {
            std::erase_if(nodes, is_closed);
        }
        for (const std::string& pattern : chip.other_nodes) {
            std::ranges::copy(matching(machine, pattern), std::back_inserter(nodes));
        }
        for (const fs::path& node : nodes) {
            findings.push_back(examine_node(chip, node, machine));
        }
    } else if (!foreign.empty()) {
        findings.push_back({"chip", join(foreign)});
        findings.push_back({"driver", "this kernel has the vendor's own, which is not supported", chip.driver_cure});
    } else {
        findings.push_back({"chip", "none in this machine"});
    }
    if (chip.examine_more != nullptr) {
        std::ranges::copy(chip.examine_more(settings, is_present), std::back_inserter(findings));
    }
    return findings;
}

}  // namespace npu::doctor
