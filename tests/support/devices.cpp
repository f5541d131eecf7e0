// Opens host devices without the registry.
#include "support/devices.h"

#include "targets/host/target.h"

namespace npu::host {
extern const Kernels kernels_emulated;
}

namespace npu::test {

std::vector<host::InstructionSet> tuned_instruction_sets() {
    std::vector<host::InstructionSet> sets = host::usable_instruction_sets();
    sets.erase(sets.begin());
#ifdef __x86_64__
    if (!sets.empty()) {
        sets.push_back({"avx512-emulated", &host::kernels_emulated, false});
        sets.push_back({"avx512-bf16-emulated", &host::kernels_emulated, true});
    }
#endif
    return sets;
}

std::shared_ptr<Device> host_device(const host::InstructionSet& set, const Settings& settings) {
    return std::make_shared<Device>(std::make_unique<host::HostTarget>("HOST0", set), settings);
}

std::shared_ptr<Device> best_device(const Settings& settings) {
    return host_device(host::choose_instruction_set(""), settings);
}

std::shared_ptr<Device> reference_device() {
    Settings settings;
    settings.fuse = false;
    return host_device(host::choose_instruction_set("portable"), settings);
}

}  // namespace npu::test
