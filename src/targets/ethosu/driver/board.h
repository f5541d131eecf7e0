// What the driver needs of the system around an NPU. A real board and the simulated one differ only here.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "runtime/target.h"
#include "targets/ethosu/chip.h"

namespace npu::ethosu {

/// Memory that both the NPU and the driver reach. It may be device memory, which takes only aligned accesses, so its
/// address and size are multiples of 16.
struct Window {
    uint64_t address = 0;  // as the NPU sees it
    Bytes bytes;
};

/// One thread at a time calls it. Failures are exceptions.
class Board {
public:
    Board() = default;
    Board(const Board&) = delete;
    Board& operator=(const Board&) = delete;
    virtual ~Board() = default;

    /// Power and clocks. The registers can be reached only while they are on, and they start off.
    virtual void set_power(bool is_on) = 0;

    /// Accesses to registers keep their order with those to the windows.
    virtual uint32_t read(uint32_t offset) = 0;
    virtual void write(uint32_t offset, uint32_t value) = 0;

    /// False if the time passed without one.
    virtual bool wait_for_interrupt(std::chrono::milliseconds time) = 0;

    [[nodiscard]] virtual Window dram() const = 0;
    /// May be empty.
    [[nodiscard]] virtual Window sram() const = 0;

    /// What its device tree says that the NPU is, if it has one.
    [[nodiscard]] virtual std::optional<Product> declared_product() const { return std::nullopt; }

    /// What jobs are timed by.
    [[nodiscard]] virtual std::chrono::steady_clock::time_point now() const { return std::chrono::steady_clock::now(); }

    /// More about the last fault than the status register tells, which only a model knows.
    [[nodiscard]] virtual std::string fault() const { return {}; }
};

}  // namespace npu::ethosu
