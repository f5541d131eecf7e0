// The table of instructions, for both chips.
#include "sim/tensix/coprocessor/instructions.h"

namespace npu::sim::tensix {
namespace {

struct Row {
    Opcode opcode;
    const char* name;
    uint16_t blocked_by;
    uint32_t blackhole_bits;
    uint32_t wormhole_bits = blackhole_bits;
};

constexpr Row kRows[] = {
    {Opcode::Nop, "NOP", block::kEverything, 0},
    {Opcode::Replay, "REPLAY", block::kEverything, 0x07c3f3},
    {Opcode::ZeroAcc, "ZEROACC", block::kMatrix, 0x1dc001, 0x398001},
    {Opcode::MovA2D, "MOVA2D", block::kMatrix, 0x71e3f8, 0x71a3f8},
    {Opcode::MvMul, "MVMUL", block::kMatrix, 0xc1c3f8, 0xc183f8},
    {Opcode::SetRwc, "SETRWC", block::kMatrix, 0xdfffcf},
    {Opcode::IncRwc, "INCRWC", block::kMatrix, 0x13ffc0},
    {Opcode::Pacr, "PACR", block::kPacker, 0x018f11, 0x018f13},
    {Opcode::Unpacr, "UNPACR", block::kUnpacker, 0xff80c1},
    {Opcode::SetDmaReg, "SETDMAREG", block::kScalar, 0xffff7f},
    {Opcode::SetAdc, "SETADC", block::kMiscellaneous, 0xfcffff},
    {Opcode::SetAdcXy, "SETADCXY", block::kMiscellaneous, 0xe3ffcf},
    {Opcode::SetAdcZw, "SETADCZW", block::kMiscellaneous, 0xe3ffcf},
    {Opcode::SetAdcXx, "SETADCXX", block::kMiscellaneous, 0xefffff},
    {Opcode::DmaNop, "DMANOP", block::kScalar, 0},
    {Opcode::SfpLoad, "SFPLOAD", block::kVector, 0x7fe3fe, 0x7fc3fe},
    {Opcode::SfpLoadI, "SFPLOADI", block::kVector, 0x7fffff},
    {Opcode::SfpStore, "SFPSTORE", block::kVector, 0xffe3fe, 0xffc3fe},
    {Opcode::SfpMulI, "SFPMULI", block::kVector, 0xffff70},
    {Opcode::SfpAddI, "SFPADDI", block::kVector, 0xffff70},
    {Opcode::SfpDivP2, "SFPDIVP2", block::kVector, 0xffff71},
    {Opcode::SfpExExp, "SFPEXEXP", block::kVector, 0x000f7b},
    {Opcode::SfpExMan, "SFPEXMAN", block::kVector, 0x000f71},
    {Opcode::SfpIAdd, "SFPIADD", block::kVector, 0xffff7f},
    {Opcode::SfpShft, "SFPSHFT", block::kVector, 0xffff77, 0xffff71},
    {Opcode::SfpSetCc, "SFPSETCC", block::kVector, 0x000f06},
    {Opcode::SfpMov, "SFPMOV", block::kVector, 0x000f73},
    {Opcode::SfpAbs, "SFPABS", block::kVector, 0x000f71},
    {Opcode::SfpAnd, "SFPAND", block::kVector, 0x000f70},
    {Opcode::SfpOr, "SFPOR", block::kVector, 0x000f70},
    {Opcode::SfpNot, "SFPNOT", block::kVector, 0x000f70},
    {Opcode::SfpLz, "SFPLZ", block::kVector, 0x000f76},
    {Opcode::SfpSetExp, "SFPSETEXP", block::kVector, 0x0fff73},
    {Opcode::SfpSetMan, "SFPSETMAN", block::kVector, 0x000f71},
    {Opcode::SfpMad, "SFPMAD", block::kVector, 0x0fff73, 0x0fff70},
    {Opcode::SfpAdd, "SFPADD", block::kVector, 0x0fff73, 0x0fff70},
    {Opcode::SfpMul, "SFPMUL", block::kVector, 0x0fff71, 0x0fff70},
    {Opcode::SfpSetSgn, "SFPSETSGN", block::kVector, 0x001f71},
    {Opcode::SfpEnCc, "SFPENCC", block::kVector, 0x00300a},
    {Opcode::SfpCompC, "SFPCOMPC", block::kVector, 0},
    {Opcode::SfpTransp, "SFPTRANSP", block::kVector, 0},
    {Opcode::SfpXor, "SFPXOR", block::kVector, 0x000f70},
    {Opcode::SfpNop, "SFPNOP", block::kVector, 0},
    {Opcode::SfpCast, "SFPCAST", block::kVector, 0x000f70},
    {Opcode::SfpConfig, "SFPCONFIG", block::kVector, 0x0000f1},
    {Opcode::SfpSwap, "SFPSWAP", block::kVector, 0x000ff1},
    {Opcode::SfpShft2, "SFPSHFT2", block::kVector, 0x000f73},
    {Opcode::StallWait, "STALLWAIT", block::kAny, 0xff8c1f, 0xffe0ff},
    {Opcode::SemInit, "SEMINIT", block::kSync, 0xff03fc},
    {Opcode::SemPost, "SEMPOST", block::kSync, 0x0003fc},
    {Opcode::SemGet, "SEMGET", block::kSync, 0x0003fc},
    {Opcode::SemWait, "SEMWAIT", block::kSync, 0xff83ff},
    {Opcode::WrCfg, "WRCFG", block::kConfiguration, 0x3f87ff},
    {Opcode::SetC16, "SETC16", block::kConfiguration, 0xffffff},
};

constexpr InstructionSet make_set(bool blackhole) {
    constexpr uint32_t kOpcodeBits = 0xff00'0000;
    InstructionSet set{};
    for (const Row& row : kRows) {
        set[static_cast<uint8_t>(row.opcode)] = {
            row.name, kOpcodeBits | (blackhole ? row.blackhole_bits : row.wormhole_bits), row.blocked_by};
    }
    return set;
}

constexpr InstructionSet kBlackhole = make_set(true);
constexpr InstructionSet kWormhole = make_set(false);

}  // namespace

const InstructionSet& instruction_set(bool blackhole) {
    return blackhole ? kBlackhole : kWormhole;
}

}  // namespace npu::sim::tensix
