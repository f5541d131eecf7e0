// When a RISC-V's instructions issue: the timing model's part of a core, after TensixTile/BabyRISCV/README.md.
//
// Each function takes the cycle at which an instruction would issue, and gives the cycle at which it does.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "sim/tensix/chip/architecture.h"
#include "sim/tensix/riscv/decode.h"

namespace npu::sim::tensix {

class Pipeline {
public:
    /// Cycles until a load's result can be used, without conflicts in L1's banks.
    static constexpr uint32_t kPrivateLatency = 2;
    static constexpr uint32_t kDrainLatency = 3;
    static constexpr uint32_t kRegisterLatency = 7;
    static constexpr uint32_t kL1Latency = 8;

    Pipeline(const Architecture& architecture, Riscv riscv)
        : blackhole_(architecture.blackhole),
          mispredict_cycles_(architecture.mispredict_cycles),
          lines_(riscv == kTrisc1 || riscv == kNcrisc ? kLines / 4 : kLines) {
        cached_.fill(~0U);
    }

    /// Waits for the instruction itself, for its operands, and for room among the eight in flight.
    uint64_t issue(const Instruction& instruction, uint32_t pc, uint64_t time) {
        if (const uint32_t line = pc / kLineBytes; line != line_) {
            // The prefetcher is taken to keep up with straight code.
            uint32_t& cached = cached_[line & (lines_ - 1)];
            time += cached != line && line != line_ + 1 ? kL1Latency : 0;
            cached = line_ = line;
        }
        slot_ = (slot_ + 1) % retired_.size();
        time = std::max({time, ready_[instruction.rs1], ready_[instruction.rs2], retired_[slot_]});
        ready_[instruction.rd] = 0;
        return time;
    }

    uint64_t load(uint8_t rd, uint32_t latency, uint64_t time) {
        if (latency > kPrivateLatency && !blackhole_) {
            uint64_t& oldest = loads_[next_load_++ % loads_.size()];
            time = std::max(time, oldest);
            oldest = time + latency - 1;
        }
        ready_[rd] = retired_[slot_] = time + latency;
        loaded_ = std::max(loaded_, time + latency);
        return time;
    }

    /// L1 takes a store every five cycles from a queue of four. Blackhole merges neighbours within 16 bytes.
    uint64_t store_to_l1(uint32_t address, uint64_t time) {
        const bool merges = blackhole_ && stored_ > time && address / 16 == store_ / 16 && address - store_ + 4 <= 8;
        store_ = address;
        if (merges) {
            merged_bytes_ += 4;
            // A whole block of 16 bytes needs no read before the write, and keeps pace with its four stores.
            stored_ -= merged_bytes_ == 16 ? 1 : 0;
            return time;
        }
        merged_bytes_ = 4;
        stored_ = std::max(stored_, time) + kStoreCycles;
        return std::max(time + kStoreQueue * kStoreCycles, stored_) - kStoreQueue * kStoreCycles;
    }

    uint64_t multiply(uint8_t rd, uint64_t time) {
        ready_[rd] = time + 2;
        return blackhole_ ? time : time + 1;
    }

    /// From 6 to 33 cycles, by the size of the dividend.
    static uint64_t divide(uint32_t dividend, uint32_t divisor, uint64_t time) {
        return time + (divisor <= 1 ? 1 : std::max<uint32_t>(5, std::bit_width(dividend)));
    }

    /// Wormhole's does nothing. Blackhole's waits for loads and stores, and nothing follows until it has retired.
    [[nodiscard]] uint64_t fence(uint64_t time) const {
        return blackhole_ ? std::max({time, loaded_, stored_}) + 2 : time;
    }

    [[nodiscard]] uint64_t mispredict(uint64_t time) const { return time + mispredict_cycles_; }

    /// Forgets the loads of a polling loop's turns that are taken back.
    void rewind() {
        ready_ = {};
        retired_ = {};
        loads_ = {};
        loaded_ = 0;
    }

private:
    static constexpr uint64_t kStoreCycles = 5;
    static constexpr uint64_t kStoreQueue = 4;
    /// The sizes are Wormhole's (InstructionCache.md). Direct mapping of lines as wide as L1 is a guess.
    static constexpr uint32_t kLineBytes = 16;
    static constexpr uint32_t kLines = 2048 / kLineBytes;

    bool blackhole_;
    uint32_t mispredict_cycles_;
    uint32_t lines_;
    uint32_t line_ = 0;
    std::array<uint32_t, kLines> cached_{};
    std::array<uint64_t, kNoRegister + 1> ready_{};
    std::array<uint64_t, 8> retired_{};
    size_t slot_ = 0;
    std::array<uint64_t, 4> loads_{};
    size_t next_load_ = 0;
    uint64_t loaded_ = 0;
    uint64_t stored_ = 0;
    uint32_t store_ = 0;
    uint32_t merged_bytes_ = 0;
};

}  // namespace npu::sim::tensix
