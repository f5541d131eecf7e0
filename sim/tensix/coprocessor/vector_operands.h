// How a vector instruction reads and writes registers: lane flags, and the slot after one that takes two cycles.
#pragma once

#include <bit>

#include "sim/tensix/coprocessor/vector_unit.h"

namespace npu::sim::tensix {

/// The fields that most instructions share.
struct Fields {
    explicit Fields(uint32_t word) : word(word) {}

    [[nodiscard]] uint32_t mode() const { return field(word, 0, 4); }
    [[nodiscard]] unsigned d() const { return field(word, 4, 4); }
    [[nodiscard]] unsigned c() const { return field(word, 8, 4); }
    [[nodiscard]] unsigned b() const { return field(word, 12, 4); }
    [[nodiscard]] unsigned a() const { return field(word, 16, 4); }
    [[nodiscard]] int32_t immediate() const { return static_cast<int32_t>(word << 8) >> 20; }
    // Loads and stores have their own.
    [[nodiscard]] unsigned moved() const { return field(word, 20, 4); }
    [[nodiscard]] uint32_t format() const { return field(word, 16, 4); }

    uint32_t word;
};

class Operands {
public:
    using Register = VectorUnit::Register;
    static constexpr unsigned kParts = VectorUnit::kParts;

    NPU_LANES_INLINE Operands(VectorUnit& unit, Thread& thread, uint32_t instruction)
        : unit_(unit),
          thread_(thread),
          in_(instruction),
          blackhole_(unit.backend.options.blackhole),
          in_slot_(unit.late.thread == &thread && unit.late.number + 1 == thread.number) {
        if (in_slot_) {
            enter_slot();
        }
    }

protected:
    static void require_form(bool modelled) {
        if (!modelled) [[unlikely]] {
            refuse("this mode or immediate is not modelled");
        }
    }

    void require_defined(uint32_t bits) const {
        const uint32_t missing = unit_.undefined & bits;
        if (missing != 0) [[unlikely]] {
            const int first = std::countr_zero(missing);
            const char* state =
                (missing & VectorUnit::kFlagsBit) != 0 ? "the lane flags (SFPENCC)" : "LaneConfig (SFPCONFIG)";
            hazard("it uses {}, never written: a card would have its last user's value",
                   first < 16 ? fmt::format("LReg {}", first) : state);
        }
    }

    /// What may follow SFPSWAP and SFPSHFT2, whatever it reads. Their pages say so.
    NPU_LANES_INLINE void enter_slot() {
        const Opcode previous = unit_.late.opcode;
        const Opcode opcode = opcode_of(in_.word);
        if (opcode == Opcode::SfpNop || (previous != Opcode::SfpSwap && previous != Opcode::SfpShft2)) {
            return;
        }
        if (previous == Opcode::SfpSwap || blackhole_) {
            thread_.stall_until(unit_.late.time + VectorUnit::kLatency);
            in_slot_ = false;
            return;
        }
        const bool is_simple = opcode >= Opcode::SfpDivP2 && opcode <= Opcode::SfpSetMan && opcode != Opcode::SfpSetCc;
        if (is_simple || opcode == Opcode::SfpSetSgn || opcode == Opcode::SfpXor || opcode == Opcode::SfpCast) {
            hazard("it may not come straight after SFPSHFT2: put an SFPNOP between");
        }
    }

    /// Blackhole stalls for a result that is not ready, except for the reads that it does not notice (SFPMAD.md).
    NPU_LANES_INLINE const Register& read(unsigned index, bool noticed = true) {
        require_defined(1U << index);
        if (in_slot_ && flag(unit_.late.written, index)) {
            if (!blackhole_ || !noticed) {
                hazard(
                    "it reads LReg {}, which the instruction before takes two cycles to write: put an SFPNOP between",
                    index);
            }
            thread_.stall_until(unit_.late.time + VectorUnit::kLatency);
            in_slot_ = false;
        }
        return unit_.registers[index];
    }

    void finish_late(uint32_t written) {
        unit_.late = {&thread_, thread_.number, thread_.time, written, opcode_of(in_.word)};
    }

    template <class Part>
    NPU_LANES_INLINE void write(unsigned index, Part part) {
        require_defined(VectorUnit::kLaneState);
        Register& to = unit_.registers[index];
        const bool all_enabled = unit_.all_enabled;
#pragma GCC unroll 4
        for (unsigned i = 0; i < kParts; ++i) {
            const auto value = as<Words>(part(i));
            to[i] = all_enabled ? value : blend(unit_.flags[i], value, to[i]);
        }
    }

    /// Only lanes that are enabled get a new flag.
    template <class Part>
    NPU_LANES_INLINE void narrow_flags(Part part) {
        require_defined(VectorUnit::kFlagsBit);
        for (unsigned i = 0; unit_.uses_flags && i < kParts; ++i) {
            unit_.flags[i] &= part(i);
        }
        unit_.all_enabled = !unit_.uses_flags;
    }

    VectorUnit& unit_;
    Thread& thread_;
    const Fields in_;
    const bool blackhole_;
    bool in_slot_;  ///< The instruction before this one has another cycle to go.
};

}  // namespace npu::sim::tensix
