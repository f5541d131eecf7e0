// Just enough of an x86-64 assembler for the translator. It writes to memory that the caller has made large enough.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace npu::sim::et::x86 {

/// A vector register, or the digit that extends an opcode, takes the same places by its number.
enum Register : uint8_t { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi };

enum Condition : uint8_t {
    below = 2,
    not_below = 3,
    equal = 4,
    not_equal = 5,
    less = 12,
    not_less = 13,
    not_greater = 14
};

/// The digits of the arithmetic group and of the shifts.
enum Digit : uint8_t {
    add = 0,
    bit_or = 1,
    bit_and = 4,
    subtract = 5,
    bit_xor = 6,
    compare = 7,
    left = 4,
    right = 5,
    right_signed = 7
};

/// A register, or memory at base + index * 2^scale + offset, or at a place in the code.
struct Operand {
    enum class Kind : uint8_t { Register, Memory, Code };

    Kind kind;
    uint8_t base;
    int32_t offset = 0;
    uint8_t index = rsp;  ///< rsp means none.
    uint8_t scale = 0;
    const uint8_t* place = nullptr;
};

constexpr Operand direct(uint8_t number) {
    return {Operand::Kind::Register, number};
}

constexpr Operand at(Register base, int64_t offset = 0, Register index = rsp, uint8_t scale = 0) {
    return {Operand::Kind::Memory, base, static_cast<int32_t>(offset), index, scale};
}

/// Only for instructions without an immediate.
constexpr Operand in_code(const uint8_t* place) {
    return {Operand::Kind::Code, rbp, 0, rsp, 0, place};
}

class Assembler {
public:
    void bytes(std::initializer_list<uint32_t> values) {
        for (const uint32_t value : values) {
            *next++ = static_cast<uint8_t>(value);
        }
    }

    template <class T>
    void value(T number) {
        std::memcpy(next, &number, sizeof(T));
        next += sizeof(T);
    }

    /// An opcode above 0xff is two bytes. `wide` asks for 64 bits.
    void emit(bool wide, uint32_t opcode, uint8_t reg, const Operand& operand) {
        if (wide) {
            bytes({0x48});
        }
        opcode > 0xff ? bytes({opcode >> 8, opcode}) : bytes({opcode});
        address(reg, operand);
    }

    /// An AVX instruction. The opcode's three bytes are its prefix (1 for 66, 2 for F3), its map, and itself.
    void vector(uint32_t opcode, uint8_t reg, uint8_t second, const Operand& operand, bool full_width = true) {
        const uint32_t last = (15U - second) << 3 | (full_width ? 4 : 0) | opcode >> 16;
        const uint32_t map = opcode >> 8 & 0xff;
        map == 1 ? bytes({0xc5, 0x80 | last, opcode}) : bytes({0xc4, 0xe0 | map, last, opcode});
        address(reg, operand);
    }

    void load(Register to, const Operand& from, bool wide = true) { emit(wide, 0x8b, to, from); }
    void store(const Operand& to, Register from) { emit(true, 0x89, from, to); }
    void load_address(Register to, const Operand& of) { emit(true, 0x8d, to, of); }

    void set(Register to, uint64_t number) {
        bytes({0x48, 0xb8U + to});
        value(number);
    }

    void with_constant(bool wide, Digit operation, const Operand& operand, int32_t number) {
        const bool small = number == static_cast<int8_t>(number);
        emit(wide, small ? 0x83 : 0x81, operation, operand);
        small ? value(static_cast<int8_t>(number)) : value(number);
    }

    void shift(bool wide, Digit direction, Register reg, uint32_t count) {
        emit(wide, 0xc1, direction, direct(reg));
        bytes({count});
    }

    /// These give the end of the instruction, which `aim` takes. Without a target they lead to the next instruction.
    uint8_t* jump(const uint8_t* target = nullptr) { return relative({0xe9}, target); }
    uint8_t* jump_if(Condition condition, const uint8_t* target = nullptr) {
        return relative({0x0f, 0x80U + condition}, target);
    }
    void call(const uint8_t* target) { relative({0xe8}, target); }

    static void aim(uint8_t* end, const uint8_t* target) {
        const auto distance = static_cast<int32_t>(target - end);
        std::memcpy(end - 4, &distance, 4);
    }

    uint8_t* next = nullptr;

private:
    uint8_t* relative(std::initializer_list<uint32_t> opcode, const uint8_t* target) {
        bytes(opcode);
        next += 4;
        aim(next, target != nullptr ? target : next);
        return next;
    }

    void address(uint32_t reg, const Operand& operand) {
        if (operand.kind == Operand::Kind::Register) {
            bytes({0xc0 | reg << 3 | operand.base});
        } else if (operand.kind == Operand::Kind::Code) {
            relative({reg << 3 | rbp}, operand.place);
        } else {
            const bool small = operand.offset == static_cast<int8_t>(operand.offset);
            const uint32_t mode = (small ? 0x40 : 0x80) | reg << 3;
            if (operand.index == rsp && operand.base != rsp) {
                bytes({mode | operand.base});
            } else {
                bytes({mode | rsp, uint32_t{operand.scale} << 6 | uint32_t{operand.index} << 3 | operand.base});
            }
            small ? value(static_cast<int8_t>(operand.offset)) : value(operand.offset);
        }
    }
};

}  // namespace npu::sim::et::x86
