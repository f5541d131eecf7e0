// The instructions on f registers, scalar and packed: where their operands come from, and where their results go.
#include "sim/et/chip/arithmetic.h"
#include "sim/et/chip/encoding.h"

namespace npu::sim::et {
namespace {

using enum Arithmetic;

/// Registers takes fs1 to fs3. Immediate replaces fs2, Integer replaces fs1, and Lane moves one lane of fs1 to lane 0.
enum class From : uint8_t { Registers, Immediate, Shift, Integer, Lane };

enum class To : uint8_t { Packed, Scalar, Mask, Signed, Unsigned, Boolean };

template <To to>
NPU_AVX2_INLINE void deliver(Hart& hart, const Op* op, Lanes result) {
    const int32_t first = _mm256_cvtsi256_si32(result);
    const uint32_t active = hart.masks[0];
    switch (to) {
    case To::Packed: store_masked(hart.f[op->rd], result, active); break;
    case To::Scalar: store_lanes(&hart.f[op->rd], _mm256_blend_epi32(_mm256_setzero_si256(), result, 1)); break;
    case To::Mask:
        hart.masks[op->rd] = (hart.masks[op->rd] & ~active) | (_mm256_movemask_ps(floats(result)) & active);
        break;
    case To::Signed: hart.x[op->rd] = first; break;
    case To::Unsigned: hart.x[op->rd] = static_cast<uint32_t>(first); break;
    case To::Boolean: hart.x[op->rd] = first & 1; break;
    }
}

template <From from>
NPU_AVX2_INLINE Lanes first_operand(const Hart& hart, const Op* op) {
    switch (from) {
    case From::Integer: return splat(hart.x[op->rs1]);
    case From::Lane: return splat(hart.f[op->rs1].lanes[op->rs2 % lane_count]);
    default: return load_lanes(&hart.f[op->rs1]);
    }
}

template <From from>
NPU_AVX2_INLINE Lanes second_operand(const Hart& hart, const Op* op) {
    switch (from) {
    case From::Immediate: return splat(op->immediate);
    case From::Shift: return splat(op->rs2);
    default: return load_lanes(&hart.f[op->rs2]);
    }
}

/// Apart from `execute`, so that the usual path there needs no stack frame.
template <To to, From from>
[[gnu::noinline]] NPU_AVX2 const Op* execute_in_mode(Hart& hart, const Op* op, Arithmetic operation, Rounding wanted) {
    deliver<to>(hart, op,
                compute_in_mode(operation, rounding_of(hart, wanted, op->immediate), first_operand<from>(hart, op),
                                second_operand<from>(hart, op), load_lanes(&hart.f[op->rs3])));
    return op + 1;
}

template <Arithmetic operation, To to, From from>
NPU_AVX2 const Op* execute(Hart& hart, const Op* op) {
    const Lanes a = first_operand<from>(hart, op);
    const Lanes b = second_operand<from>(hart, op);
    const Lanes c = load_lanes(&hart.f[op->rs3]);
    if constexpr (operation <= ToHalf) {
        const Rounding wanted = operation == ToHalf ? Rounding::Dynamic : Rounding{op->funct3};
        if ((wanted == Rounding::Dynamic ? hart.rounding : wanted) != Rounding::NearestEven) [[unlikely]] {
            return execute_in_mode<to, from>(hart, op, operation, wanted);
        }
        deliver<to>(hart, op, compute_rounded(operation, a, b, c));
    } else {
        deliver<to>(hart, op, compute_exact(operation, a, b, c));
    }
    return op + 1;
}

/// The one packed instruction that writes every lane, whatever m0 holds.
NPU_AVX2 const Op* choose_by_mask(Hart& hart, const Op* op) {
    store_lanes(&hart.f[op->rd],
                select(lanes_of(hart.masks[0]), load_lanes(&hart.f[op->rs1]), load_lanes(&hart.f[op->rs2])));
    return op + 1;
}

template <Arithmetic operation, To to = To::Packed, From from = From::Registers>
constexpr Encoding row(Pattern pattern, const char* operands, Unit unit, Immediate immediate = Immediate::Word) {
    return {pattern, execute<operation, to, from>, operands, unit, immediate};
}

template <Arithmetic operation>
constexpr Encoding scalar(Pattern pattern, const char* operands = "fff", Unit unit = Unit::Float) {
    return row<operation, To::Scalar>(pattern, operands, unit);
}

template <Arithmetic operation>
constexpr Encoding packed(Pattern pattern, const char* operands = "fff", Unit unit = Unit::Float) {
    return row<operation>(pattern, operands, unit);
}

template <Arithmetic operation>
constexpr Encoding integers(uint32_t funct3, uint32_t funct7) {
    return row<operation>(opcode(0x7b, funct3, funct7), "fff", Unit::PackedInteger);
}

template <Arithmetic operation>
constexpr Encoding unary(uint32_t funct3, uint32_t funct7, uint32_t rs2, Unit unit = Unit::PackedInteger) {
    return row<operation>(opcode(0x7b, funct3, funct7).rs2(rs2), "ff", unit);
}

template <Arithmetic operation>
constexpr Encoding immediate(Pattern pattern, const char* operands, Immediate kind) {
    return row<operation, To::Packed, From::Immediate>(pattern, operands, Unit::PackedInteger, kind);
}

template <Arithmetic operation>
constexpr Encoding shift(uint32_t funct3) {
    return row<operation, To::Packed, From::Shift>(opcode(0x7b, funct3, 0x27), "ff", Unit::PackedInteger);
}

constexpr Pattern scalar_op(uint32_t funct7) {
    return opcode(0x53).funct7(funct7);
}

constexpr Pattern packed_op(uint32_t funct7) {
    return opcode(0x7b).funct7(funct7);
}

constexpr Encoding encodings[] = {
    scalar<MultiplyAdd>(opcode(0x43).format(0), "ffff"),
    scalar<MultiplySubtract>(opcode(0x47).format(0), "ffff"),
    scalar<NegatedMultiplySubtract>(opcode(0x4b).format(0), "ffff"),
    scalar<NegatedMultiplyAdd>(opcode(0x4f).format(0), "ffff"),
    scalar<Add>(scalar_op(0x00)),
    scalar<Subtract>(scalar_op(0x04)),
    scalar<Multiply>(scalar_op(0x08)),
    scalar<CopySign>(scalar_op(0x10).funct3(0), "fff", Unit::PackedInteger),
    scalar<CopyOppositeSign>(scalar_op(0x10).funct3(1), "fff", Unit::PackedInteger),
    scalar<MultiplySigns>(scalar_op(0x10).funct3(2), "fff", Unit::PackedInteger),
    scalar<Minimum>(scalar_op(0x14).funct3(0)),
    scalar<Maximum>(scalar_op(0x14).funct3(1)),
    row<LessOrEqual, To::Boolean>(scalar_op(0x50).funct3(0), "xff", Unit::ToInteger),
    row<Less, To::Boolean>(scalar_op(0x50).funct3(1), "xff", Unit::ToInteger),
    row<Equal, To::Boolean>(scalar_op(0x50).funct3(2), "xff", Unit::ToInteger),
    row<ToSigned, To::Signed>(scalar_op(0x60).rs2(0), "xf", Unit::ToInteger),
    row<ToUnsigned, To::Signed>(scalar_op(0x60).rs2(1), "xf", Unit::ToInteger),
    row<FromSigned, To::Scalar, From::Integer>(scalar_op(0x68).rs2(0), "fx", Unit::Float),
    row<FromUnsigned, To::Scalar, From::Integer>(scalar_op(0x68).rs2(1), "fx", Unit::Float),
    row<First, To::Signed>(scalar_op(0x70).funct3(0).rs2(0), "xf", Unit::ToInteger),
    row<Classify, To::Signed>(scalar_op(0x70).funct3(1).rs2(0), "xf", Unit::ToInteger),
    row<First, To::Scalar, From::Integer>(scalar_op(0x78).funct3(0).rs2(0), "fx", Unit::PackedInteger),

    packed<MultiplyAdd>(opcode(0x5b).format(0), "ffff"),
    packed<MultiplySubtract>(opcode(0x5b).format(1), "ffff"),
    packed<NegatedMultiplySubtract>(opcode(0x5b).format(2), "ffff"),
    packed<NegatedMultiplyAdd>(opcode(0x5b).format(3), "ffff"),
    packed<Add>(packed_op(0x00)),
    packed<Subtract>(packed_op(0x04)),
    packed<Multiply>(packed_op(0x08)),
    packed<Minimum>(opcode(0x7b, 0, 0x14)),
    packed<Maximum>(opcode(0x7b, 1, 0x14)),
    packed<LessOrEqual>(opcode(0x7b, 0, 0x50)),
    packed<Less>(opcode(0x7b, 1, 0x50)),
    packed<Equal>(opcode(0x7b, 2, 0x50)),
    packed<Round>(packed_op(0x2c).rs2(1), "ff"),
    packed<ToSigned>(packed_op(0x60).rs2(0), "ff"),
    packed<ToUnsigned>(packed_op(0x60).rs2(1), "ff"),
    packed<FromSigned>(packed_op(0x68).rs2(0), "ff"),
    packed<FromUnsigned>(packed_op(0x68).rs2(1), "ff"),
    packed<Choose>(opcode(0x3f, 2).format(2), "ffff", Unit::PackedInteger),
    unary<FromHalf>(0, 0x68, 10, Unit::Float),
    unary<ToHalf>(0, 0x6c, 9, Unit::Float),
    unary<Classify>(1, 0x70, 0, Unit::Float),
    unary<Fraction>(0, 0x2c, 2, Unit::Float),
    unary<Log2>(0, 0x2c, 3, Unit::Transcendental),
    unary<Exp2>(0, 0x2c, 4, Unit::Transcendental),
    unary<Reciprocal>(0, 0x2c, 7, Unit::Reciprocal),
    unary<Not>(2, 0x03, 0),
    unary<SaturateSigned>(3, 0x03, 0),
    unary<SaturateUnsigned>(3, 0x03, 1),
    unary<PackBytes>(0, 0x13, 0),
    unary<PackHalves>(1, 0x13, 0),
    integers<CopySign>(0, 0x10),
    integers<CopyOppositeSign>(1, 0x10),
    integers<MultiplySigns>(2, 0x10),
    integers<AddIntegers>(0, 0x03),
    integers<ShiftLeft>(1, 0x03),
    integers<Xor>(4, 0x03),
    integers<ShiftRight>(5, 0x03),
    integers<Or>(6, 0x03),
    integers<And>(7, 0x03),
    integers<SubtractIntegers>(0, 0x07),
    integers<ShiftRightSigned>(5, 0x07),
    packed<MultiplyIntegers>(opcode(0x7b, 0, 0x0b)),
    packed<MultiplyHigh>(opcode(0x7b, 1, 0x0b)),
    packed<MultiplyHighUnsigned>(opcode(0x7b, 2, 0x0b)),
    integers<MinimumSigned>(0, 0x17),
    integers<MaximumSigned>(1, 0x17),
    integers<MinimumUnsigned>(2, 0x17),
    integers<MaximumUnsigned>(3, 0x17),
    integers<LessOrEqualSigned>(0, 0x53),
    integers<LessSigned>(1, 0x53),
    integers<EqualIntegers>(2, 0x53),
    integers<LessUnsigned>(3, 0x53),
    shift<ShiftLeft>(1),
    shift<ShiftRight>(5),
    shift<ShiftRightSigned>(7),
    immediate<AddIntegers>(opcode(0x3f, 0).format(2), "ff", Immediate::Packed),
    immediate<And>(opcode(0x3f, 1).format(2), "ff", Immediate::Packed),
    immediate<Swizzle>(packed_op(0x73), "ff", Immediate::Byte),
    immediate<Second>(opcode(0x1f), "f", Immediate::UpperFloat),
    immediate<Second>(opcode(0x5f), "f", Immediate::UpperInteger),
    row<First, To::Packed, From::Integer>(opcode(0x0b, 3), "fx", Unit::PackedInteger),
    row<First, To::Unsigned, From::Lane>(opcode(0x7b, 0, 0x70).with(23, 2, 0), "xf", Unit::ToInteger),
    row<First, To::Signed, From::Lane>(opcode(0x7b, 2, 0x70).with(23, 2, 0), "xf", Unit::ToInteger),
    row<LessOrEqual, To::Mask>(opcode(0x7b, 4, 0x50), "mff", Unit::ToMask),
    row<Less, To::Mask>(opcode(0x7b, 5, 0x50), "mff", Unit::ToMask),
    row<Equal, To::Mask>(opcode(0x7b, 6, 0x50), "mff", Unit::ToMask),
    row<LessSigned, To::Mask>(opcode(0x7b, 0, 0x1f), "mff", Unit::ToMask),
    row<NotZero, To::Mask>(opcode(0x7b, 4, 0x53).rs2(0), "mf", Unit::ToMask),
    {opcode(0x77, 0, 0), choose_by_mask, "fff", Unit::PackedInteger},
};

}  // namespace

std::span<const Encoding> float_encodings() {
    return encodings;
}

}  // namespace npu::sim::et
