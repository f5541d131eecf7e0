// RV64I and M without the loads and stores, and the instructions on mask registers.
#include <bit>
#include <limits>

#include "sim/et/chip/encoding.h"
#include "sim/et/chip/engine.h"

namespace npu::sim::et {
namespace {

enum class Operation : uint8_t {
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    And,
    Or,
    Xor,
    Equal,
    Unequal,
    Less,
    LessUnsigned,
    NotLess,
    NotLessUnsigned,
    Multiply,
    MultiplyHigh,
    MultiplyHighMixed,
    MultiplyHighUnsigned,
    Divide,
    DivideUnsigned,
    Remainder,
    RemainderUnsigned,
    PackBytes,
};
using enum Operation;

template <class Word>
Word signed_quotient(Word a, Word b) {
    using Signed = std::make_signed_t<Word>;
    if (b == 0) {
        return ~Word{0};
    }
    return b == ~Word{0} ? 0 - a : static_cast<Word>(static_cast<Signed>(a) / static_cast<Signed>(b));
}

template <Operation operation, class Word>
Word compute(Word a, Word b) {
    using Signed = std::make_signed_t<Word>;
    const auto signed_a = static_cast<Signed>(a);
    const auto signed_b = static_cast<Signed>(b);
    const Word shift = b % std::numeric_limits<Word>::digits;
    switch (operation) {
    case Add: return a + b;
    case Subtract: return a - b;
    case ShiftLeft: return a << shift;
    case ShiftRight: return a >> shift;
    case ShiftRightSigned: return signed_a >> shift;
    case And: return a & b;
    case Or: return a | b;
    case Xor: return a ^ b;
    case Equal: return a == b;
    case Unequal: return a != b;
    case Less: return signed_a < signed_b;
    case LessUnsigned: return a < b;
    case NotLess: return signed_a >= signed_b;
    case NotLessUnsigned: return a >= b;
    case Multiply: return a * b;
    case MultiplyHigh: return static_cast<Word>(__int128_t{signed_a} * signed_b >> 64);
    case MultiplyHighMixed: return static_cast<Word>(__int128_t{signed_a} * b >> 64);
    case MultiplyHighUnsigned: return static_cast<Word>(__uint128_t{a} * b >> 64);
    case Divide: return signed_quotient(a, b);
    case DivideUnsigned: return b == 0 ? ~Word{0} : a / b;
    case Remainder: return a - signed_quotient(a, b) * b;
    case RemainderUnsigned: return b == 0 ? a : a % b;
    case PackBytes: return (a & 0xff) | (b & 0xff) << 8;
    }
    return 0;
}

template <Operation operation, class Word = uint64_t>
const Op* on_registers(Hart& hart, const Op* op) {
    hart.x[op->rd] = static_cast<std::make_signed_t<Word>>(compute<operation, Word>(hart.x[op->rs1], hart.x[op->rs2]));
    return op + 1;
}

template <Operation operation, class Word = uint64_t>
const Op* on_immediate(Hart& hart, const Op* op) {
    hart.x[op->rd] = static_cast<std::make_signed_t<Word>>(compute<operation, Word>(hart.x[op->rs1], op->immediate));
    return op + 1;
}

template <Operation operation>
const Op* branch(Hart& hart, const Op* op) {
    // The hint keeps this a branch: as a conditional move, the next dispatch would wait for the comparison.
    if (__builtin_expect_with_probability(compute<operation, uint64_t>(hart.x[op->rs1], hart.x[op->rs2]), 1, 0.999)) {
        return op + op->immediate;
    }
    return op + 1;
}

const Op* load_upper(Hart& hart, const Op* op) {
    hart.x[op->rd] = op->immediate;
    return op + 1;
}

const Op* add_upper_to_pc(Hart& hart, const Op* op) {
    hart.x[op->rd] = hart.engine->code.address_of(op) + op->immediate;
    return op + 1;
}

const Op* jump(Hart& hart, const Op* op) {
    hart.x[op->rd] = hart.engine->code.address_of(op) + 4;
    return op + op->immediate;
}

const Op* jump_to_register(Hart& hart, const Op* op) {
    const Op* target = hart.engine->code.at((hart.x[op->rs1] + op->immediate) & ~uint64_t{1});
    hart.x[op->rd] = hart.engine->code.address_of(op) + 4;
    return target;
}

template <Operation operation>
const Op* on_masks(Hart& hart, const Op* op) {
    hart.masks[op->rd] = compute<operation, uint32_t>(hart.masks[op->rs1], hart.masks[op->rs2]);
    return op + 1;
}

const Op* invert_mask(Hart& hart, const Op* op) {
    hart.masks[op->rd] = ~hart.masks[op->rs1];
    return op + 1;
}

template <uint8_t inversion>
const Op* count_mask(Hart& hart, const Op* op) {
    hart.x[op->rd] = std::popcount<uint8_t>(hart.masks[op->rs1] ^ inversion);
    return op + 1;
}

const Op* set_mask(Hart& hart, const Op* op) {
    hart.masks[op->rd] = hart.x[op->rs1] | op->immediate;
    return op + 1;
}

const Op* set_all_masks(Hart& hart, const Op* op) {
    hart.masks = std::bit_cast<std::array<uint8_t, 8>>(hart.x[op->rs1]);
    return op + 1;
}

const Op* get_all_masks(Hart& hart, const Op* op) {
    hart.x[op->rd] = std::bit_cast<uint64_t>(hart.masks);
    return op + 1;
}

template <Operation operation>
constexpr Encoding full(uint32_t funct3, uint32_t funct7, Unit unit = Unit::Integer) {
    return {opcode(0x33, funct3, funct7), on_registers<operation>, "xxx", unit};
}

template <Operation operation>
constexpr Encoding word(uint32_t funct3, uint32_t funct7, Unit unit = Unit::Integer) {
    return {opcode(0x3b, funct3, funct7), on_registers<operation, uint32_t>, "xxx", unit};
}

template <Operation operation, class Word = uint64_t>
constexpr Encoding immediate(Pattern pattern) {
    return {pattern, on_immediate<operation, Word>, "xx", Unit::Integer, Immediate::I};
}

template <Operation operation>
constexpr Encoding branch_if(uint32_t funct3) {
    return {opcode(0x63, funct3), branch<operation>, "-xx", Unit::Branch, Immediate::B};
}

constexpr Encoding encodings[] = {
    immediate<Add>(opcode(0x13, 0)),
    immediate<ShiftLeft>(opcode(0x13, 1).with(26, 6, 0)),
    immediate<Less>(opcode(0x13, 2)),
    immediate<LessUnsigned>(opcode(0x13, 3)),
    immediate<Xor>(opcode(0x13, 4)),
    immediate<ShiftRight>(opcode(0x13, 5).with(26, 6, 0)),
    immediate<ShiftRightSigned>(opcode(0x13, 5).with(26, 6, 0x10)),
    immediate<Or>(opcode(0x13, 6)),
    immediate<And>(opcode(0x13, 7)),
    immediate<Add, uint32_t>(opcode(0x1b, 0)),
    immediate<ShiftLeft, uint32_t>(opcode(0x1b, 1, 0)),
    immediate<ShiftRight, uint32_t>(opcode(0x1b, 5, 0)),
    immediate<ShiftRightSigned, uint32_t>(opcode(0x1b, 5, 0x20)),
    branch_if<Equal>(0),
    branch_if<Unequal>(1),
    branch_if<Less>(4),
    branch_if<NotLess>(5),
    branch_if<LessUnsigned>(6),
    branch_if<NotLessUnsigned>(7),
    {opcode(0x37), load_upper, "x", Unit::Integer, Immediate::U},
    {opcode(0x17), add_upper_to_pc, "x", Unit::Integer, Immediate::U},
    {opcode(0x6f), jump, "x", Unit::Branch, Immediate::J},
    {opcode(0x67, 0), jump_to_register, "xx", Unit::Branch, Immediate::I},
    full<Add>(0, 0),
    full<Subtract>(0, 0x20),
    full<ShiftLeft>(1, 0),
    full<Less>(2, 0),
    full<LessUnsigned>(3, 0),
    full<Xor>(4, 0),
    full<ShiftRight>(5, 0),
    full<ShiftRightSigned>(5, 0x20),
    full<Or>(6, 0),
    full<And>(7, 0),
    full<Multiply>(0, 1, Unit::Multiply),
    full<MultiplyHigh>(1, 1, Unit::Multiply),
    full<MultiplyHighMixed>(2, 1, Unit::Multiply),
    full<MultiplyHighUnsigned>(3, 1, Unit::Multiply),
    full<Divide>(4, 1, Unit::Divide),
    full<DivideUnsigned>(5, 1, Unit::Divide),
    full<Remainder>(6, 1, Unit::Divide),
    full<RemainderUnsigned>(7, 1, Unit::Divide),
    word<Add>(0, 0),
    word<Subtract>(0, 0x20),
    word<ShiftLeft>(1, 0),
    word<ShiftRight>(5, 0),
    word<ShiftRightSigned>(5, 0x20),
    word<Multiply>(0, 1, Unit::MultiplyWord),
    word<Divide>(4, 1, Unit::DivideWord),
    word<DivideUnsigned>(5, 1, Unit::DivideWord),
    word<Remainder>(6, 1, Unit::DivideWord),
    word<RemainderUnsigned>(7, 1, Unit::DivideWord),
    word<PackBytes>(6, 0x40),
    {opcode(0x7b, 2, 0x33).rs2(0), invert_mask, "mm", Unit::PackedInteger},
    {opcode(0x7b, 4, 0x33), on_masks<Xor>, "mmm", Unit::PackedInteger},
    {opcode(0x7b, 6, 0x33), on_masks<Or>, "mmm", Unit::PackedInteger},
    {opcode(0x7b, 7, 0x33), on_masks<And>, "mmm", Unit::PackedInteger},
    {opcode(0x7b, 0, 0x29).rs2(0), count_mask<0>, "xm", Unit::ToInteger},
    {opcode(0x7b, 0, 0x2a).rs2(0), count_mask<0xff>, "xm", Unit::ToInteger},
    {opcode(0x7b).funct7(0x2b), set_mask, "mx", Unit::PackedInteger, Immediate::Byte},
    {opcode(0x7b, 1, 0x6b).rs2(0).with(7, 5, 0), set_all_masks, "mx", Unit::PackedInteger},
    {opcode(0x7b, 0, 0x6b).rs2(0).with(15, 5, 0), get_all_masks, "xm", Unit::ToInteger},
};

}  // namespace

std::span<const Encoding> integer_encodings() {
    return encodings;
}

}  // namespace npu::sim::et
