// Asks the processor and Linux.
#include "targets/host/cpu.h"

#include <sys/auxv.h>

#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/text.h"

namespace npu::host {

std::vector<InstructionSet> usable_instruction_sets() {
    std::vector<InstructionSet> sets = {{"portable", &kernels_portable, false}};
#ifdef __x86_64__
    // Every processor with these two has F16C.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        sets.push_back({"avx2", &kernels_avx2, false});
    }
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni")) {
        sets.push_back({"avx512", &kernels_avx512, false});
        if (__builtin_cpu_supports("avx512bf16")) {
            sets.push_back({"avx512-bf16", &kernels_avx512, true});
        }
    }
#elif defined(__aarch64__)
    // Linux reports only what every core has.
    sets.push_back({"neon", &kernels_neon, false});
    if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) {
        sets.push_back({"neon-dotprod", &kernels_dotprod, false});
        if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) {
            sets.push_back({"neon-i8mm", &kernels_i8mm, false});
        }
    }
#endif
    return sets;
}

InstructionSet choose_instruction_set(std::string_view name) {
    const std::vector<InstructionSet> sets = usable_instruction_sets();
    std::vector<std::string> names;
    for (const InstructionSet& set : sets) {
        if (set.name == name) {
            return set;
        }
        names.emplace_back(set.name);
    }
    if (!name.empty()) {
        throw Error("GGML_NPU_HOST_ISA asks for {}, which this CPU lacks; it has {}", name, join(names));
    }
    return sets.back();
}

std::string processor_name() {
    const std::string name = read_field("/proc/cpuinfo", "model name");
    return name.empty() ? "CPU" : name;
}

std::string processor_model() {
    std::string model = processor_name();
    for (const char* key : {"cpu family", "model\t", "CPU implementer", "CPU part"}) {
        if (const std::string value = read_field("/proc/cpuinfo", key); !value.empty()) {
            model += " " + value;
        }
    }
    return model;
}

}  // namespace npu::host
