// Host devices for tests.
#pragma once

#include <memory>
#include <ostream>
#include <vector>

#include "runtime/device.h"
#include "targets/host/cpu.h"

namespace npu::host {

inline void PrintTo(const InstructionSet& set, std::ostream* out) {  // NOLINT(readability-identifier-naming)
    *out << set.name;
}

}  // namespace npu::host

namespace npu::test {

/// Those of this CPU, without the portable one, and AVX-512 through SIMDe.
std::vector<host::InstructionSet> tuned_instruction_sets();

std::shared_ptr<Device> host_device(const host::InstructionSet& set, const Settings& settings = {});
std::shared_ptr<Device> best_device(const Settings& settings = {});

/// The portable kernels, with nothing fused.
std::shared_ptr<Device> reference_device();

}  // namespace npu::test
