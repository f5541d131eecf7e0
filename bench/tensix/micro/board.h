// The least that a host needs to run small programs on a simulated card: one window, and the reset register.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/tensix/micro/program.h"
#include "sim/tensix/simulator.h"

namespace npu::micro {

enum Riscv : uint32_t { kBrisc, kTrisc0, kTrisc1, kTrisc2, kNcrisc };

class Board {
public:
    /// Throws if the driver refuses anything.
    explicit Board(const sim::tensix::Options& options);

    [[nodiscard]] sim::tensix::Simulator& simulator() { return simulator_; }
    [[nodiscard]] bool blackhole() const { return blackhole_; }
    /// The working core in this column and row, in translated coordinates.
    [[nodiscard]] uint32_t core(uint32_t column, uint32_t row) const;
    [[nodiscard]] Program program(uint32_t core) const { return {blackhole_, core}; }

    /// These stay inside one window.
    void write(uint32_t tile, uint64_t address, std::span<const uint32_t> words);
    std::vector<uint32_t> read(uint32_t tile, uint64_t address, size_t words);
    uint32_t word(uint32_t tile, uint64_t address) { return read(tile, address, 1)[0]; }
    /// Gives the address at which the PCIe tile shows the pages.
    uint64_t pin(std::span<const std::byte> pages);

    /// Loads the program where the RISC-V starts, and lets it out of reset.
    void start(const Program& program, Riscv riscv = kBrisc);
    sim::tensix::State run() { return simulator_.advance(1'000'000'000); }
    /// The ASIC's reset.
    void reset();

private:
    void call(uint32_t number, void* argument);
    void allocate_window();
    uint64_t aim(uint32_t tile, uint64_t address);

    sim::tensix::Simulator simulator_;
    bool blackhole_;
    uint64_t window_ = 0;
    uint64_t offset_ = 0;
};

}  // namespace npu::micro
