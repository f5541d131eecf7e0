// Adds the emulated kernels to those that the CPU runs.
#include "unit/host/instruction_sets.h"

namespace npu::host {
extern const Kernels kernels_emulated;
}

namespace npu::test {

std::vector<host::InstructionSet> tuned_instruction_sets() {
    std::vector<host::InstructionSet> sets = host::usable_instruction_sets();
    sets.erase(sets.begin());
#ifdef NPU_HAS_EMULATED
    if (!sets.empty()) {
        sets.push_back({"avx512-emulated", &host::kernels_emulated, false});
        sets.push_back({"avx512-bf16-emulated", &host::kernels_emulated, true});
    }
#endif
    return sets;
}

}  // namespace npu::test
