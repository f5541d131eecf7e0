// One of a core's five RISC-Vs.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "sim/tensix/chip/architecture.h"
#include "sim/tensix/riscv/decode.h"
#include "sim/tensix/riscv/pipeline.h"

namespace npu::sim::tensix {

class Core;

/// Blackhole's L0 data cache, which nothing but the RISC-V's own stores and fences keeps in step with L1
/// (BabyRISCV/MemoryOrdering.md). It replaces the oldest line, which is a guess.
class DataCache {
public:
    static constexpr uint32_t kLineBytes = 16;

    /// The cached copy of `address`, or null after a miss, which fetches the line.
    const uint8_t* find(const uint8_t* l1, uint32_t address) {
        const uint32_t line = address / kLineBytes;
        for (uint32_t way = 0; way < kWays; ++way) {
            if (lines_[way] == line) {
                return &bytes_[way][address % kLineBytes];
            }
        }
        oldest_ = (oldest_ + 1) % kWays;
        lines_[oldest_] = line;
        std::memcpy(bytes_[oldest_], l1 + size_t{line} * kLineBytes, kLineBytes);
        return nullptr;
    }
    void drop(uint32_t address) {
        for (uint32_t& line : lines_) {
            line = line == address / kLineBytes ? kEmpty : line;
        }
    }
    void flush() { lines_.fill(kEmpty); }

private:
    static constexpr uint32_t kWays = 4;
    static constexpr uint32_t kEmpty = ~0U;

    std::array<uint32_t, kWays> lines_ = {kEmpty, kEmpty, kEmpty, kEmpty};
    uint8_t bytes_[kWays][kLineBytes] = {};
    uint32_t oldest_ = 0;
};

struct Hart {
    enum class State : uint8_t {
        Held,  ///< In reset.
        Ready,
        Polling,  ///< Asleep until a word in `watched` changes.
        Blocked,  ///< Until another RISC-V gives the coprocessor an instruction.
    };

    std::array<uint32_t, kNoRegister + 1> x{};
    uint32_t pc = 0;
    /// A RISC-V runs ahead of the agenda in its turn. What it then asks of others is dated by this.
    uint64_t time = 0;
    State state = State::Held;
    bool on_agenda = false;
    Riscv riscv = kBrisc;
    Core* core = nullptr;

    DataCache cache;
    /// The addresses of the last loads, newest at `last_load`. Of them, a polling loop watches `watches`.
    std::array<uint32_t, kPollLoads> watched{};
    uint32_t last_load = 0;
    uint32_t watches = 0;
    uint32_t blocked_thread = 0;

    std::vector<uint8_t> private_memory;
    std::unique_ptr<Pipeline> pipeline;  ///< With timing only.

    [[nodiscard]] uint32_t watch(uint32_t age) const { return watched[(last_load - age) % kPollLoads]; }
};

/// Runs until the RISC-V sleeps, or jumps after the cycle `limit`. Gives the number of instructions. If it throws a
/// `CoreFault`, the pc is that of the culprit.
uint64_t interpret(Hart& hart, uint64_t limit);

}  // namespace npu::sim::tensix
