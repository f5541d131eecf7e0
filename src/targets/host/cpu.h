// What this machine's processor offers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "targets/host/device/interface.h"

namespace npu::host {

Tuning default_tuning(std::string_view instruction_set);

struct InstructionSet {
    std::string_view name;
    const Kernels* kernels;
    bool has_bf16;
    Tuning tuning = default_tuning(name);
};

/// Those that this CPU can run, the best last.
std::vector<InstructionSet> usable_instruction_sets();

/// The best, for an empty name. Throws if the CPU lacks it.
InstructionSet choose_instruction_set(std::string_view name);

std::string processor_name();

/// The name and the numbers of the model, since virtual machines give one name to several.
std::string processor_model();

}  // namespace npu::host
