// Asks the processor and Linux.
#include "targets/host/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <map>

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

std::vector<Core> usable_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
        return {{0}};
    }
    std::map<uint32_t, Core> by_first_thread;
    for (uint32_t thread = 0; thread < CPU_SETSIZE; ++thread) {
        if (CPU_ISSET(thread, &allowed)) {
            uint32_t first = 0;
            std::ifstream siblings(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", thread));
            by_first_thread[siblings >> first ? first : thread].push_back(thread);
        }
    }
    std::vector<Core> cores;
    cores.reserve(by_first_thread.size());
    for (auto& [first, core] : by_first_thread) {
        cores.push_back(std::move(core));
    }
    return cores;
}

std::vector<Core> share_of_cores(const std::vector<Core>& cores, uint32_t part, uint32_t parts) {
    if (parts > cores.size()) {
        return {cores[part % cores.size()]};
    }
    const auto cut = [&](uint32_t at) { return cores.begin() + static_cast<ptrdiff_t>(cores.size() * at / parts); };
    return {cut(part), cut(part + 1)};
}

void confine_to(const std::vector<Core>& cores) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const Core& core : cores) {
        for (const uint32_t thread : core) {
            CPU_SET(thread, &set);
        }
    }
    sched_setaffinity(0, sizeof(set), &set);
}

std::string processor_name() {
    const std::string name = read_field("/proc/cpuinfo", "model name");
    return name.empty() ? "CPU" : name;
}

}  // namespace npu::host
