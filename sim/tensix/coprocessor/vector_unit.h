// The vector unit, or SFPU (VectorUnit.md): 32 lanes of 32 bits, as four rows of eight.
#pragma once

#include "sim/tensix/coprocessor/state.h"

namespace npu::sim::tensix {

struct VectorUnit {
    static constexpr unsigned kParts = 4;
    static constexpr unsigned kWritable = 8;  ///< The other registers are constants.
    static constexpr uint64_t kLatency = 2;
    static constexpr uint32_t kFlagsBit = 1 << 16, kLaneConfigBit = 1 << 17, kLaneState = kFlagsBit | kLaneConfigBit;
    using Register = std::array<Words, kParts>;

    explicit VectorUnit(Backend& backend);

    void execute(Thread& thread, uint32_t instruction);

    Backend& backend;
    std::array<Register, 16> registers{};
    std::array<Integers, kParts> flags{};  ///< The lanes that are enabled, if `uses_flags`.
    bool uses_flags = false;
    bool all_enabled = true;  ///< It may be false even so.

    /// A bit for each register, and above them for the flags and LaneConfig.
    uint32_t undefined = kLaneState;

    /// The last instruction that takes two cycles.
    struct Late {
        const Thread* thread = nullptr;
        uint64_t number = 0;
        uint64_t time = 0;
        uint32_t written = 0;  ///< A bit for each register.
        Opcode opcode = Opcode::SfpNop;
    } late;
};

}  // namespace npu::sim::tensix
