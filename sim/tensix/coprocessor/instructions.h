// The instructions that are modelled: their names, what holds them at a wait gate, and which bits they may have.
// Sources: tt-isa-documentation's page for each, and the field tables data/{bh,wh}/tensix_isa.json of ttsim 1.10.
#pragma once

#include <array>
#include <cstdint>

namespace npu::sim::tensix {

enum class Opcode : uint8_t {
    Nop = 0x02,
    Replay = 0x04,
    ZeroAcc = 0x10,
    MovA2D = 0x12,
    MvMul = 0x26,
    SetRwc = 0x37,
    IncRwc = 0x38,
    Pacr = 0x41,
    Unpacr = 0x42,
    SetDmaReg = 0x45,
    SetAdc = 0x50,
    SetAdcXy = 0x51,
    SetAdcZw = 0x54,
    SetAdcXx = 0x5e,
    DmaNop = 0x60,
    SfpLoad = 0x70,
    SfpLoadI = 0x71,
    SfpStore = 0x72,
    SfpMulI = 0x74,
    SfpAddI = 0x75,
    SfpDivP2 = 0x76,
    SfpExExp = 0x77,
    SfpExMan = 0x78,
    SfpIAdd = 0x79,
    SfpShft = 0x7a,
    SfpSetCc = 0x7b,
    SfpMov = 0x7c,
    SfpAbs = 0x7d,
    SfpAnd = 0x7e,
    SfpOr = 0x7f,
    SfpNot = 0x80,
    SfpLz = 0x81,
    SfpSetExp = 0x82,
    SfpSetMan = 0x83,
    SfpMad = 0x84,
    SfpAdd = 0x85,
    SfpMul = 0x86,
    SfpSetSgn = 0x89,
    SfpEnCc = 0x8a,
    SfpCompC = 0x8b,
    SfpTransp = 0x8c,
    SfpXor = 0x8d,
    SfpNop = 0x8f,
    SfpCast = 0x90,
    SfpConfig = 0x91,
    SfpSwap = 0x92,
    SfpShft2 = 0x94,
    StallWait = 0xa2,
    SemInit = 0xa3,
    SemPost = 0xa4,
    SemGet = 0xa5,
    SemWait = 0xa6,
    WrCfg = 0xb0,
    SetC16 = 0xb2,
};

constexpr Opcode opcode_of(uint32_t instruction) {
    return static_cast<Opcode>(instruction >> 24);
}

constexpr uint32_t field(uint32_t word, unsigned first, unsigned count) {
    return word >> first & ((1U << count) - 1);
}

constexpr bool flag(uint32_t word, unsigned bit) {
    return field(word, bit, 1) != 0;
}

/// The bits of a wait's block mask (STALLWAIT.md). The lowest covers several units.
namespace block {
inline constexpr uint16_t kMiscellaneous = 1, kSync = 2, kPacker = 4 | 1, kUnpacker = 8 | 1, kScalar = 0x20 | 1;
inline constexpr uint16_t kMatrix = 0x40, kConfiguration = 0x80, kVector = 0x100, kAny = 0x1ff;
/// Stands for all of the above at once, which alone holds a NOP.
inline constexpr uint16_t kEverything = 0x200;
}  // namespace block

struct InstructionForm {
    const char* name = nullptr;
    uint32_t bits = 0;  ///< Any other is reserved, or selects something that is not modelled.
    uint16_t blocked_by = 0;
};

using InstructionSet = std::array<InstructionForm, 256>;

const InstructionSet& instruction_set(bool blackhole);

}  // namespace npu::sim::tensix
