// What the threads and the units share.
#pragma once

#include "sim/tensix/coprocessor/coprocessor.h"
#include "sim/tensix/coprocessor/dst.h"
#include "sim/tensix/coprocessor/instructions.h"
#include "sim/tensix/coprocessor/registers.h"

namespace npu::sim::tensix {

/// A counter with the value that a carriage return goes back to.
struct Counter {
    uint32_t value = 0;
    uint32_t start = 0;

    void set(uint32_t to) { value = start = to; }

    /// As an address mode says. `limit` is a power of two.
    void step(uint32_t by, bool returns, bool clears, uint32_t limit) {
        if (clears) {
            set(0);
        } else if (returns) {
            set((start + by) & (limit - 1));
        } else {
            value = (value + by) & (limit - 1);
        }
    }
};

/// An unpacker's or the packers' ADCs (ADCs.md). Channel 0 is the input, and channel 1 the output, but for its X, which
/// is the input's last.
struct AddressCounters {
    enum Index : uint8_t { kX, kY, kZ, kW, kLastX, kOutputY, kOutputZ, kOutputW, kCount };
    static constexpr uint32_t kLimits[4] = {1 << 18, 1 << 13, 1 << 8, 1 << 8};

    void set(unsigned index, uint32_t value) {
        counters[index].set(value & (kLimits[index % 4] - 1));
        defined |= 1U << index;
    }
    void step(Index index, uint32_t by, bool returns = false, bool clears = false) {
        counters[index].step(by, returns, clears, kLimits[index % 4]);
    }
    void require_defined() const {
        if (defined != (1U << kCount) - 1) [[unlikely]] {
            hazard("its address counters (mask {:#x}) were never set: a card would have its last user's",
                   ~defined & 0xff);
        }
    }
    uint32_t operator[](Index index) const { return counters[index].value; }

    std::array<Counter, kCount> counters;
    uint32_t defined = 0;
};

inline constexpr uint32_t kSourceRows = 64;

struct Thread {
    explicit Thread(bool blackhole) : registers(Registers::Kind::Own, blackhole) {}

    /// Holds the instruction at the wait gate.
    void stall_until(uint64_t cycle) { time = std::max(time, cycle); }

    /// The Dst row of a matrix or vector instruction's address.
    [[nodiscard]] uint32_t dst_row(uint32_t address) const {
        if (rwcs_defined != kAllRwcs) [[unlikely]] {
            hazard("the thread's RWCs were never all set: a card would have its last user's");
        }
        registers.require(own::kState);
        return Dst::row_at(address + rwc_dst.value + registers[own::kDstOffset]);
    }

    /// Moves the RWCs (RWCs.md). The vector unit leaves the fidelity phase alone.
    void apply_address_mode(uint32_t mode, bool moves_phase) {
        mode += 4 * registers[own::kModeBank];
        registers.require(own::kBiasMode + mode);
        const uint32_t sources = registers[own::kSourceMode + mode];
        const uint32_t rest = registers[own::kDstMode + mode];
        if (sources != 0) {
            rwc_sources[0].step(field(sources, 0, 6), flag(sources, 6), flag(sources, 7), kSourceRows);
            rwc_sources[1].step(field(sources, 8, 6), flag(sources, 14), flag(sources, 15), kSourceRows);
        }
        if (rest != 0) {
            rwc_dst.step(field(rest, 0, 10), flag(rest, 10), flag(rest, 11), Dst::kAddresses);
            if (moves_phase) {
                phase = flag(rest, 15) ? 0 : (phase + field(rest, 13, 2)) % 4;
            }
        }
    }

    uint64_t time = 0;    ///< The cycle in which the current instruction passes the wait gate.
    uint64_t number = 1;  ///< Of the current instruction. Drains count too.
    Epochs known{};
    Epochs issued{};                      ///< The epoch of the thread's last instruction for each unit,
    std::array<uint64_t, kUnits> ends{};  ///< and the cycle at which that ends.

    /// The units that read what the WRCFG with this number wrote.
    uint64_t configured_at = 0;
    uint8_t configured = 0;

    static constexpr uint32_t kAllRwcs = 0xf;
    Counter rwc_sources[2];
    Counter rwc_dst;
    uint32_t phase = 0;
    uint32_t rwcs_defined = 0;

    AddressCounters adcs[3];  ///< The two unpackers', then the packers'.
    Registers registers;
    std::array<uint32_t, 64> scalars{};
    uint64_t unsettled = 0;  ///< A bit for each that was written, and not waited for.
};

/// SrcA or SrcB: two banks that pass between an unpacker and the matrix unit (SrcASrcB.md).
struct Source {
    struct Bank {
        std::array<Row, kSourceRows> rows{};
        bool filled = false;  ///< The matrix unit has it.
        uint64_t since = 0;   ///< The cycle at which it last changed hands.
        uint64_t epoch = 0;   ///< Of the UNPACR that handed it over.
        Format format = Format::Fp32;
    };

    Bank banks[2];
    unsigned unpacker_bank = 0;
    unsigned matrix_bank = 0;
};

struct Backend {
    Backend(const Coprocessor::Options& options, L1& l1, Coprocessor::Counters& counters)
        : options(options),
          avx2(!options.portable && host_has_avx2()),
          l1(l1),
          counters(counters),
          registers(Registers::Kind::Shared, options.blackhole),
          random(options.seed) {}

    /// Notes that the thread's current instruction keeps a unit busy until `end`.
    void occupy(Thread& thread, Unit unit, uint64_t end) {
        if (thread.configured_at + 1 == thread.number && (thread.configured & bit_of(unit)) != 0) [[unlikely]] {
            hazard("it comes straight after a WRCFG that it depends on, which takes two cycles");
        }
        used[unit] = thread.issued[unit] = epoch;
        thread.ends[unit] = std::max(thread.ends[unit], end);
    }

    void use_dst(const Thread& thread, Unit unit, bool writes, uint32_t first, uint32_t count) {
        dst.use(unit, writes, first, count, epoch, thread.known);
    }

    /// Gives the bytes.
    uint8_t* use_l1(const Thread& thread, Unit unit, uint64_t address, uint32_t count) {
        if (address + count > l1.size()) [[unlikely]] {
            refuse("{} bytes at {:#x} lie outside L1", count, address);
        }
        l1.use(static_cast<L1::Client>(unit), epoch, static_cast<uint32_t>(address), count, for_l1(thread.known));
        return l1.bytes() + address;
    }

    /// Cycles by which a unit is late with an instruction: mostly none, at times a few, and rarely many.
    uint64_t delay() {
        if (options.seed == 0) {
            return 0;
        }
        random = random * 6364136223846793005 + 1442695040888963407;  // Knuth's MMIX generator
        const auto bits = static_cast<uint32_t>(random >> 32);
        const uint32_t chance = bits >> 22;
        if (chance == 0) {
            return bits % 2048;
        }
        return chance < 64 ? bits % 32 : 0;
    }

    const Coprocessor::Options options;
    const bool avx2;
    L1& l1;
    Coprocessor::Counters& counters;
    Registers registers;
    uint64_t random;

    uint64_t epoch = 1;
    Epochs used{};                ///< The epoch of each unit's last instruction.
    uint8_t reconfigured = 0xff;  ///< Units that have yet to read their registers again.
    bool released = false;        ///< A bank or a semaphore has changed, which may let another thread go on.
    unsigned packers_used = 1;    ///< How many a wait has to name, on Wormhole.

    Dst dst;
    /// For each block of Dst, the first cycle in which the matrix unit or a packer may read it (Dst.md).
    std::array<uint64_t, Dst::kRows / Dst::kBlockRows> dst_ready{};
    Source sources[2];
};

/// After a write to a block of Dst, nothing reads it for four cycles.
inline constexpr uint64_t kDstWriteCycles = 5;

/// A register with two strides, of which Wormhole gives the first only 12 bits.
struct Strides {
    Strides() = default;
    Strides(uint32_t value, bool blackhole, uint32_t element_bytes) {
        const unsigned split = blackhole ? 16 : 12;
        if ((field(value, 0, split) | value >> split) % element_bytes != 0) {
            refuse("the strides in {:#x} are not multiples of an element's {} bytes", value, element_bytes);
        }
        first = field(value, 0, split) / element_bytes;
        second = (value >> split) / element_bytes;
    }

    uint32_t first = 0;  ///< In elements.
    uint32_t second = 0;
};

}  // namespace npu::sim::tensix
