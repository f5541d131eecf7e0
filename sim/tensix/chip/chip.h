// The whole chip: its cores, NoCs and DRAM, the agenda that drives them, and what the host can reach of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sim/tensix/chip/agenda.h"
#include "sim/tensix/chip/core.h"
#include "sim/tensix/chip/grid.h"
#include "sim/tensix/chip/pages.h"
#include "sim/tensix/noc/noc.h"
#include "sim/tensix/simulator.h"

namespace npu::sim::tensix {

class Chip {
public:
    /// Host memory, by the address at which the PCIe tile shows it.
    using Pins = std::map<uint64_t, std::span<uint8_t>>;

    explicit Chip(const Options& options);

    /// These five are as `Simulator`'s.
    State advance(uint64_t cycles);
    [[nodiscard]] const std::string& fault() const { return fault_; }
    [[nodiscard]] std::string sleepers() const;
    [[nodiscard]] Counters counters() const;
    [[nodiscard]] Description description() const;

    /// The host's accesses. They fault the chip if they reach nothing.
    void read(uint32_t noc, uint32_t coordinates, uint64_t address, std::span<std::byte> bytes);
    void write(uint32_t noc, uint32_t coordinates, uint64_t address, std::span<const std::byte> bytes);
    /// The first fault is the one that is kept.
    void fail(const std::string& message);
    /// As at power-on, but memory keeps its bytes.
    void reset();
    [[nodiscard]] Pins& pins() { return pins_; }

    // The rest is for the chip's parts.

    [[nodiscard]] const Options& options() const { return options_; }
    [[nodiscard]] const Architecture& architecture() const { return architecture_; }
    [[nodiscard]] const Grid& grid() const { return grid_; }
    [[nodiscard]] uint64_t bank_bytes() const { return bank_bytes_; }
    [[nodiscard]] Agenda& agenda() { return agenda_; }
    [[nodiscard]] Delays& delays() { return delays_; }
    [[nodiscard]] Noc& noc() { return noc_; }
    [[nodiscard]] Core& core(uint32_t index) { return *cores_[index]; }
    [[nodiscard]] Instruction* code() { return code_.data(); }
    [[nodiscard]] Counters& totals() { return totals_; }
    [[nodiscard]] bool has(Defect defect, uint32_t index) const {
        return options_.defect == defect && options_.defective == index;
    }
    /// Bytes of L1, of DRAM or of the host. Refuses a range that is not all there.
    uint8_t* memory(Node node, uint64_t address, uint64_t bytes);

private:
    void handle(const Event& event);
    [[nodiscard]] Node reach(uint32_t noc, uint32_t coordinates) const;

    Options options_;
    const Architecture& architecture_;
    Grid grid_;
    uint64_t bank_bytes_;
    Agenda agenda_;
    Delays delays_;
    Pages<Instruction> code_;
    std::deque<Pages<uint8_t>> banks_;
    Pins pins_;
    Noc noc_;
    std::vector<std::unique_ptr<Core>> cores_;
    Counters totals_;
    uint64_t latest_ = 0;  ///< The farthest that any RISC-V has run.
    std::string fault_;
};

}  // namespace npu::sim::tensix
