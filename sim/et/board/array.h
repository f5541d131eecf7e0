// What the firmware launches kernels on: our simulated chip, or the vendor's simulator.
#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>

#include "sim/et/board/memory.h"
#include "sim/et/chip/chip.h"
#include "sim/et/simulator.h"

namespace npu::sim::et {

/// For `LaunchResult::hart`, where no hart can be named.
constexpr uint32_t kNoHart = UINT32_MAX;

/// For `LaunchResult::cause`: the interrupt that follows an access to which nothing answered.
constexpr uint64_t kBusErrorCause = (uint64_t{1} << 63) | 23;

class ComputeArray {
public:
    ComputeArray() = default;
    ComputeArray(const ComputeArray&) = delete;
    ComputeArray& operator=(const ComputeArray&) = delete;
    virtual ~ComputeArray() = default;

    /// One launch at a time. Returns soon after `abort` is requested.
    [[nodiscard]] virtual LaunchResult run(const Launch& launch, const std::stop_token& abort) = 0;
};

[[nodiscard]] std::unique_ptr<ComputeArray> make_chip_array(BoardMemory& memory, const Options& options);
[[nodiscard]] std::unique_ptr<ComputeArray> make_sysemu_array(BoardMemory& memory, const Options& options);

}  // namespace npu::sim::et
