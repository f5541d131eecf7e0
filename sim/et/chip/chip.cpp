// The chip's public face. Its tables are made at the first launch.
#include "sim/et/chip/chip.h"

#include <stdexcept>

#include "sim/et/chip/engine.h"

namespace npu::sim::et {

Chip::Chip(Dram& dram, ChipOptions options) : dram_(dram), options_(options) {
    const bool capable =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c");
    if (!capable) {
        throw std::runtime_error("the ET-SoC-1 simulator needs a CPU with AVX2, FMA and F16C");
    }
}

Chip::~Chip() = default;

LaunchResult Chip::run(const Launch& launch, const std::atomic<bool>& abort) {
    try {
        if (engine_ == nullptr) {
            engine_ = std::make_unique<Engine>(dram_, options_);
        }
        return engine_->run(launch, abort);
    } catch (const std::exception& error) {
        engine_.reset();
        LaunchResult result;
        result.kind = LaunchResult::Kind::Violation;
        result.message = std::string("the host has too little memory to simulate the launch: ") + error.what();
        return result;
    }
}

}  // namespace npu::sim::et
