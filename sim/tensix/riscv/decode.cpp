// The encodings are those of the RISC-V unprivileged specification, and of BabyRISCV/PushTensixInstruction.md.
#include "sim/tensix/riscv/decode.h"

#include <algorithm>
#include <bit>

namespace npu::sim::tensix {
namespace {

using enum Operation;

enum Opcode : uint32_t {
    kLoad = 0x03,
    kFence = 0x0F,
    kImmediate = 0x13,
    kAuipc = 0x17,
    kStore = 0x23,
    kRegister = 0x33,
    kLui = 0x37,
    kBranch = 0x63,
    kJalr = 0x67,
    kJal = 0x6F,
};

// By funct3.
constexpr Operation kLoads[] = {Lb, Lh, Lw, Illegal, Lbu, Lhu, Illegal, Illegal};
constexpr Operation kStores[] = {Sb, Sh, Sw, Illegal, Illegal, Illegal, Illegal, Illegal};
constexpr Operation kBranches[] = {Beq, Bne, Illegal, Illegal, Blt, Bge, Bltu, Bgeu};
constexpr Operation kImmediates[] = {Addi, Slli, Slti, Sltiu, Xori, Srli, Ori, Andi};
constexpr Operation kPlain[] = {Add, Sll, Slt, Sltu, Xor, Srl, Or, And};
constexpr Operation kAlternate[] = {Sub, Illegal, Illegal, Illegal, Illegal, Sra, Illegal, Illegal};
constexpr Operation kMultiplies[] = {Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu};
constexpr uint32_t kAlternateFunct7 = 0x20;

uint32_t field(uint32_t word, uint32_t first, uint32_t count) {
    return word >> first & ((1U << count) - 1);
}

Operation on_registers(uint32_t funct3, uint32_t funct7) {
    switch (funct7) {
    case 0: return kPlain[funct3];
    case 1: return kMultiplies[funct3];
    case kAlternateFunct7: return kAlternate[funct3];
    default: return Illegal;
    }
}

Operation on_immediate(uint32_t funct3, uint32_t funct7) {
    const Operation operation = kImmediates[funct3];
    if ((operation != Slli && operation != Srli) || funct7 == 0) {
        return operation;
    }
    return operation == Srli && funct7 == kAlternateFunct7 ? Srai : Illegal;
}

}  // namespace

Instruction decode(uint32_t word, uint32_t pc) {
    if (word % 4 != 3 && word != 0) {
        return {word, std::rotr(word, 2), Tensix, kNoRegister, 0, 0, false};
    }
    const uint8_t rd = field(word, 7, 5) != 0 ? field(word, 7, 5) : kNoRegister;
    const auto rs1 = static_cast<uint8_t>(field(word, 15, 5));
    const auto rs2 = static_cast<uint8_t>(field(word, 20, 5));
    const uint32_t funct3 = field(word, 12, 3);
    const uint32_t sign = 0 - (word >> 31);
    const uint32_t immediate = sign << 12 | word >> 20;
    const auto jump = [&](Operation operation, uint32_t offset, uint8_t link, uint8_t left, uint8_t right) {
        return Instruction{word, pc + offset, operation, link, left, right, 0 - offset < 4 * kPollInstructions};
    };

    switch (field(word, 0, 7)) {
    case kLui: return {word, word & ~0xFFFU, Addi, rd, 0, 0, false};
    case kAuipc: return {word, pc + (word & ~0xFFFU), Addi, rd, 0, 0, false};
    case kImmediate: return {word, immediate, on_immediate(funct3, word >> 25), rd, rs1, 0, false};
    case kRegister: return {word, 0, on_registers(funct3, word >> 25), rd, rs1, rs2, false};
    case kLoad: return {word, immediate, kLoads[funct3], rd, rs1, 0, false};
    case kStore: return {word, (immediate & ~31U) | field(word, 7, 5), kStores[funct3], kNoRegister, rs1, rs2, false};
    case kFence: return {word, 0, funct3 == 0 ? Fence : Illegal, kNoRegister, 0, 0, false};
    case kJalr: return {word, immediate, funct3 == 0 ? Jalr : Illegal, rd, rs1, 0, false};
    case kBranch:
        return jump(kBranches[funct3],
                    sign << 12 | field(word, 7, 1) << 11 | field(word, 25, 6) << 5 | field(word, 8, 4) << 1,
                    kNoRegister, rs1, rs2);
    case kJal:
        return jump(Jal, sign << 20 | field(word, 12, 8) << 12 | field(word, 20, 1) << 11 | field(word, 21, 10) << 1,
                    rd, 0, 0);
    default: return {word, 0, Illegal, kNoRegister, 0, 0, false};
    }
}

bool only_polls(const Instruction* first, const Instruction* last) {
    uint64_t inputs = 0;
    uint64_t written = 0;
    for (const Instruction* at = first; at <= last; ++at) {
        if (at->operation > Jal) {
            return false;
        }
        inputs |= (uint64_t{1} << at->rs1 | uint64_t{1} << at->rs2) & ~written;
        written |= uint64_t{1} << at->rd;
    }
    return (inputs & written) == 0 && count_loads(first, last) <= kPollLoads;
}

uint32_t count_loads(const Instruction* first, const Instruction* last) {
    return static_cast<uint32_t>(std::count_if(
        first, last + 1, [](const Instruction& at) { return at.operation >= Lb && at.operation <= Lhu; }));
}

}  // namespace npu::sim::tensix
