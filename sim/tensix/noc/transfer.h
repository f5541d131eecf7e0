// One request on a NoC, from the store that sends it until software has seen it end.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <vector>

#include "sim/tensix/chip/grid.h"
#include "sim/tensix/coprocessor/l1.h"

namespace npu::sim::tensix {

inline constexpr uint32_t kMostCores = 140;
inline constexpr uint8_t kAnyChannel = 0xFF;

/// The granules of L1 that a transfer covers whole. Only these are claimed, since another may rightly share the rest.
struct Granules {
    Granules(uint32_t address, uint32_t count)
        : start((address + L1::kGranule - 1) / L1::kGranule * L1::kGranule),
          bytes(std::max((address + count) / L1::kGranule * L1::kGranule, start) - start) {}
    bool operator==(const Granules&) const = default;

    uint32_t start;
    uint32_t bytes;
};

/// What a command buffer asks for.
struct Request {
    enum class Kind : uint8_t { Read, Write, Increment };

    Kind kind = Kind::Read;
    uint8_t noc = 0;
    uint8_t buffer = 0;
    uint8_t id = 0;                 ///< The transaction id, which chooses counters.
    uint8_t channel = kAnyChannel;  ///< Requests on one static virtual channel reach a tile in order.
    bool answered = false;          ///< Not posted.
    bool multicast = false;
    bool reserves_path = false;

    uint8_t core = 0;
    Riscv riscv = kBrisc;
    uint32_t pc = 0;
    Place origin;
    uint32_t local = 0;  ///< In the sender's L1: a write's source, or where a response goes.
    Node remote;
    Rectangle rectangle;
    uint64_t address = 0;  ///< In the remote tile.
    uint32_t bytes = 0;
    uint32_t operand = 0;  ///< What an increment adds, and then the old value.

    /// A write this small lands at once (NoC/Ordering.md), so a RISC-V may poll its target.
    [[nodiscard]] bool is_flag() const { return address % L1::kGranule + bytes <= L1::kGranule; }
};

struct Transfer : Request {
    std::vector<uint8_t> receivers;  ///< The cores that a write goes to.
    std::bitset<kMostCores> claims;  ///< Those of them in whose L1 it holds a claim.
    std::bitset<kMostCores> landed;
    bool claims_dram = false;
    std::vector<uint8_t> payload;
    uint32_t holders = 0;  ///< Events and lists that point here.
};

}  // namespace npu::sim::tensix
