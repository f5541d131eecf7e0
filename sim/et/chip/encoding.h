// How instructions are described to the decoder. Each family lists its own, next to their handlers.
#pragma once

#include <span>

#include "sim/et/chip/state.h"

namespace npu::sim::et {

/// The fixed bits of an instruction.
struct Pattern {
    uint32_t mask;
    uint32_t match;

    [[nodiscard]] constexpr Pattern with(uint32_t first, uint32_t count, uint32_t value) const {
        return {mask | ((1U << count) - 1) << first, match | value << first};
    }
    [[nodiscard]] constexpr Pattern funct3(uint32_t value) const { return with(12, 3, value); }
    [[nodiscard]] constexpr Pattern funct7(uint32_t value) const { return with(25, 7, value); }
    [[nodiscard]] constexpr Pattern format(uint32_t value) const { return with(25, 2, value); }
    [[nodiscard]] constexpr Pattern rs2(uint32_t value) const { return with(20, 5, value); }
};

constexpr Pattern opcode(uint32_t value) {
    return {0x7f, value};
}

constexpr Pattern opcode(uint32_t value, uint32_t funct3) {
    return opcode(value).funct3(funct3);
}

constexpr Pattern opcode(uint32_t value, uint32_t funct3, uint32_t funct7) {
    return opcode(value, funct3).funct7(funct7);
}

enum class Immediate : uint8_t {
    Word,  ///< The whole instruction, which is what a trap reports.
    I,
    S,
    B,
    U,
    J,
    Packed,  ///< Ten bits.
    Byte,
    UpperInteger,
    UpperFloat,
};

struct Encoding {
    Pattern pattern;
    Handler run;
    /// A letter each for rd, rs1, rs2 and rs3: the register file x, f or m, or `-`. An `s` is an f register in the
    /// place of rd that is only read.
    const char* operands;
    Unit unit;
    Immediate immediate = Immediate::Word;
};

std::span<const Encoding> integer_encodings();
std::span<const Encoding> transfer_encodings();
std::span<const Encoding> float_encodings();
std::span<const Encoding> system_encodings();

}  // namespace npu::sim::et
