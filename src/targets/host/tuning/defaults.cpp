// What was measured on a Zen 3 with AVX2, and on a Zen 5 with AVX-512. The types that were timed only on the Zen 5 have
// its crossovers on both. Arm's were not measured, and come from counting instructions.
#include <algorithm>

#include "targets/host/cpu.h"

namespace npu::host {

namespace {

Tuning arm_tuning(bool has_i8mm) {
    Tuning tuning = {};
    // Only the kernel for expanded weights uses i8mm.
    std::ranges::fill(tuning.crossover, has_i8mm ? 6 : 12);
    // A strip and its columns then fit 32 KB, the first-level cache of the small cores.
    tuning.integer_depth = 1024;
    return tuning;
}

Tuning x86_tuning(bool has_avx512) {
    Tuning tuning = {};
    const auto set = [&](uint32_t with_avx2, uint32_t with_avx512, std::initializer_list<Type> types) {
        for (const Type type : types) {
            tuning.crossover[static_cast<uint32_t>(type)] = has_avx512 ? with_avx512 : with_avx2;
        }
    };
    std::ranges::fill(tuning.crossover, 8);
    set(8, 16, {Type::Q3_K, Type::Q5_K, Type::Q6_K});
    set(16, 48, {Type::Q5_0, Type::Q5_1, Type::Q4_K, Type::MXFP4});
    set(24, 12, {Type::Q2_K});
    set(24, 24, {Type::TQ2_0, Type::Q1_0, Type::Q2_0, Type::NVFP4});
    set(24, 48, {Type::F16});
    set(32, 48, {Type::IQ4_XS});
    set(32, 128, {Type::Q4_0});
    set(48, 256, {Type::BF16, Type::Q4_1});
    set(64, 64, {Type::IQ4_NL});
    set(96, 256, {Type::F32, Type::Q8_0});
#ifdef __x86_64__
    tuning.adds_first = __builtin_cpu_is("amd");
#endif
    return tuning;
}

}  // namespace

Tuning default_tuning(std::string_view instruction_set) {
    return instruction_set.starts_with("neon") ? arm_tuning(instruction_set == "neon-i8mm")
                                               : x86_tuning(instruction_set.starts_with("avx512"));
}

}  // namespace npu::host
