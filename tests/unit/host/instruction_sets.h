// The instruction sets that the tuned kernels are tested on.
#pragma once

#include <ostream>
#include <vector>

#include "targets/host/cpu.h"

namespace npu::host {

inline void PrintTo(const InstructionSet& set, std::ostream* out) {  // NOLINT(readability-identifier-naming)
    *out << set.name;
}

}  // namespace npu::host

namespace npu::test {

/// Those of this CPU, without the portable one, and AVX-512 through SIMDe.
std::vector<host::InstructionSet> tuned_instruction_sets();

}  // namespace npu::test
