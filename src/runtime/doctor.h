// What a target contributes to `npuctl doctor`: how its chip and its driver show in Linux, and its own checks.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "runtime/settings.h"

namespace npu::doctor {

struct Finding {
    std::string subject;    // one or two words
    std::string detail;     // one line
    std::string cure = {};  // only a fault has one

    [[nodiscard]] bool is_fault() const { return !cure.empty(); }
};

using Findings = std::vector<Finding>;

/// Tests put a machine of their own here.
struct Machine {
    std::filesystem::path root = "/";
    std::function<int(const char* node, int mode)> check_access = access;
};

/// Paths are from the root, and may have the wildcards of a shell.
struct Chip {
    std::string name;
    std::string pci_vendor = {};          // as /sys has it, such as 0x1e0a
    std::string compatible = {};          // or else a part of its platform device's name in the device tree
    std::string foreign_compatible = {};  // likewise, in a kernel whose own driver for it is not supported
    std::string module = {};              // the kernel's
    std::string nodes = {};               // that the driver makes. The user must be able to open them.
    std::string node_driver = {};         // where other drivers make such nodes too
    std::string driver_cure = {};
    std::vector<std::string> other_nodes = {};  // that the user must be able to open, if they exist
    int node_access = R_OK | W_OK;
    bool is_one_node_enough = false;  // since they are ways to the same chip
    /// Checks of libraries and simulators. `is_present` if this machine has the chip.
    Findings (*examine_more)(const Settings& settings, bool is_present) = nullptr;
};

/// A static object of this type adds a chip.
struct ChipRegistration {
    explicit ChipRegistration(Chip (*describe)()) noexcept;

    Chip (*describe)();
    const ChipRegistration* next;
};

/// In the order of their names.
std::vector<Chip> registered_chips();

/// Opens no device. A chip that is absent is no fault.
Findings examine(const Chip& chip, const Settings& settings, const Machine& machine = {});

}  // namespace npu::doctor
