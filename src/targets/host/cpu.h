// What this machine's processor offers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "targets/host/device/interface.h"

namespace npu::host {

Tuning default_tuning();

struct InstructionSet {
    std::string_view name;
    const Kernels* kernels;
    bool has_bf16;
    Tuning tuning = default_tuning();
};

/// Those that this CPU can run, the best last.
std::vector<InstructionSet> usable_instruction_sets();

/// The best, for an empty name. Throws if the CPU lacks it.
InstructionSet choose_instruction_set(std::string_view name);

/// The system's numbers for the hardware threads of one core.
using Core = std::vector<uint32_t>;

/// The cores that this process may run on.
std::vector<Core> usable_cores();

/// One of `parts` shares, as equal as can be. With more parts than cores, they take turns at the cores.
std::vector<Core> share_of_cores(const std::vector<Core>& cores, uint32_t part, uint32_t parts);

/// Keeps the calling thread on these cores, if the system allows.
void confine_to(const std::vector<Core>& cores);

std::string processor_name();

}  // namespace npu::host
