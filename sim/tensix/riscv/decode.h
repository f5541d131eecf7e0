// RV32IM instructions, and Tensix instructions in line with them, taken apart for the interpreter.
#pragma once

#include <cstdint>

namespace npu::sim::tensix {

// clang-format off
enum class Operation : uint8_t {
    Illegal,
    Add, Sub, Sll, Slt, Sltu, Xor, Srl, Sra, Or, And,
    Addi, Slli, Slti, Sltiu, Xori, Srli, Srai, Ori, Andi,
    Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu,
    Lb, Lh, Lw, Lbu, Lhu,
    Fence,
    Beq, Bne, Blt, Bge, Bltu, Bgeu, Jal, Jalr,
    Sb, Sh, Sw,
    Tensix,
};
// clang-format on

/// Where results for x0 go.
inline constexpr uint8_t kNoRegister = 32;

/// All zeros is the word 0, which is illegal. A source that an operation lacks is x0.
struct Instruction {
    uint32_t word;
    uint32_t immediate;  ///< For a branch or `jal`, the target. `lui` and `auipc` are an `addi` to x0.
    Operation operation;
    uint8_t rd;
    uint8_t rs1;
    uint8_t rs2;
    bool may_poll;  ///< It jumps back a short way, and is not yet known to close a loop that does more than poll.
};

Instruction decode(uint32_t word, uint32_t pc);

/// The most that a polling loop may have of each.
inline constexpr uint32_t kPollInstructions = 16;
inline constexpr uint32_t kPollLoads = 4;

/// Whether a second turn of this loop can only differ from the first if a word that it loads has changed.
bool only_polls(const Instruction* first, const Instruction* last);
uint32_t count_loads(const Instruction* first, const Instruction* last);

}  // namespace npu::sim::tensix
