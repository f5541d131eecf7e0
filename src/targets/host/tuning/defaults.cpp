// What `npu-sweep` found on a Zen 3 with AVX2. No other processor has been measured.
#include <algorithm>

#include "targets/host/cpu.h"

namespace npu::host {

Tuning default_tuning() {
    Tuning tuning = {};
    const auto set = [&](uint32_t crossover, std::initializer_list<Type> types) {
        for (const Type type : types) {
            tuning.crossover[static_cast<uint32_t>(type)] = crossover;
        }
    };
    std::ranges::fill(tuning.crossover, 16);
    set(8, {Type::Q3_K, Type::Q5_K, Type::Q6_K});
    set(16, {Type::Q5_0, Type::Q5_1, Type::Q4_K, Type::MXFP4});
    set(24, {Type::F16, Type::Q2_K});
    set(32, {Type::Q4_0, Type::IQ4_XS});
    set(48, {Type::BF16, Type::Q4_1});
    set(64, {Type::IQ4_NL});
    set(96, {Type::F32, Type::Q8_0});
#ifdef __x86_64__
    tuning.adds_first = __builtin_cpu_is("amd");
#endif
    return tuning;
}

}  // namespace npu::host
