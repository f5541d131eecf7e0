// The x86 code for the commonest instructions. Any other, and any unusual case of these, goes to its handler.
//
// Translated code keeps the guest's registers in the `Hart`, which rbx points into, and uses rax, rcx, rdx and ymm0 to
// ymm2 freely. It assumes that m0 is full and that floats round to the nearest, which a block checks when it starts.
#pragma once

#include <cstddef>

#include "sim/et/chip/encoding.h"
#include "sim/et/chip/translator/assembler.h"

namespace npu::sim::et {

/// With rbx this far into the hart, every x register is within a one-byte offset.
constexpr int32_t hart_bias = 128;

constexpr x86::Operand in_hart(size_t offset) {
    return x86::at(x86::rbx, static_cast<int64_t>(offset) - hart_bias);
}

constexpr x86::Operand x_register(size_t number) {
    return in_hart(offsetof(Hart, x) + 8 * number);
}

/// The vectors that translated code needs. They lie at the start of its memory.
enum class Constant : uint8_t { NaN, Sign, Magnitude, LowHalves, SmallestHalf, FirstLane };
void write_constants(x86::Assembler& out);

struct Form {
    enum class Kind : uint8_t {
        Integer,
        IntegerConstant,
        Shift,
        ShiftConstant,
        Less,
        LessConstant,
        Upper,
        UpperPlusPc,
        Load,
        Store,
        Branch,
        Jump,
        JumpToRegister,
        FloatToInteger,
        // The rest write to an f register, or store one.
        LoadFloat,
        StoreFloat,
        Lanes,
        LanesConstant,
        LanesShift,
        Constant,
        FromInteger,
        Swizzle,
        CopySign,
        FromHalf,
        // The rest round.
        Float,
        MultiplyAdd,
        ToFloat,
    };

    Pattern pattern;
    Kind kind;
    uint32_t code = 0;  ///< The x86 opcode, digit or condition.
    uint8_t bytes = 8;  ///< Of an operand.
    bool packed = false;

    [[nodiscard]] bool rounds() const { return kind >= Kind::Float; }
};

/// Null if only the handler can run the instruction.
const Form* find_form(uint32_t word);

/// For every form but the jumps and branches. Gives a jump that must lead to the handler, or null.
uint8_t* write_form(x86::Assembler& out, const uint8_t* constants, const Form& form, const Op& op, uint64_t pc);

}  // namespace npu::sim::et
