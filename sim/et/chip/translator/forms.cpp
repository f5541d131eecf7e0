// The translation of single instructions.
#include "sim/et/chip/translator/forms.h"

namespace npu::sim::et {
namespace {

using namespace x86;
using Kind = Form::Kind;

enum Opcode : uint32_t {
    sign_extend_word = 0x63,
    load_vector = 0x02'01'6f,
    store_vector = 0x02'01'7f,
    load_lane = 0x01'01'6e,
    store_lane = 0x01'01'7e,
    broadcast = 0x01'02'58,
    lanes_and = 0x01'01'db,
    lanes_and_not = 0x01'01'df,
    lanes_xor = 0x01'01'ef,
    lanes_add = 0x01'01'fe,
    compare_floats = 0x00'01'c2,
};

constexpr Form packed(Pattern pattern, Kind kind, uint32_t code = 0, uint8_t bytes = sizeof(Vector)) {
    return {pattern, kind, code, bytes, true};
}

constexpr Form forms[] = {
    {opcode(0x13, 0), Kind::IntegerConstant, add},
    {opcode(0x13, 4), Kind::IntegerConstant, bit_xor},
    {opcode(0x13, 6), Kind::IntegerConstant, bit_or},
    {opcode(0x13, 7), Kind::IntegerConstant, bit_and},
    {opcode(0x1b, 0), Kind::IntegerConstant, add, 4},
    {opcode(0x13, 1), Kind::ShiftConstant, left},
    {opcode(0x13, 5).with(30, 1, 0), Kind::ShiftConstant, right},
    {opcode(0x13, 5).with(30, 1, 1), Kind::ShiftConstant, right_signed},
    {opcode(0x1b, 1, 0), Kind::ShiftConstant, left, 4},
    {opcode(0x1b, 5, 0), Kind::ShiftConstant, right, 4},
    {opcode(0x1b, 5, 0x20), Kind::ShiftConstant, right_signed, 4},
    {opcode(0x13, 2), Kind::LessConstant, less},
    {opcode(0x13, 3), Kind::LessConstant, below},
    {opcode(0x33, 2, 0), Kind::Less, less},
    {opcode(0x33, 3, 0), Kind::Less, below},
    {opcode(0x33, 0, 0), Kind::Integer, 0x03},
    {opcode(0x33, 0, 0x20), Kind::Integer, 0x2b},
    {opcode(0x33, 0, 1), Kind::Integer, 0x0faf},
    {opcode(0x33, 4, 0), Kind::Integer, 0x33},
    {opcode(0x33, 6, 0), Kind::Integer, 0x0b},
    {opcode(0x33, 7, 0), Kind::Integer, 0x23},
    {opcode(0x3b, 0, 0), Kind::Integer, 0x03, 4},
    {opcode(0x3b, 0, 0x20), Kind::Integer, 0x2b, 4},
    {opcode(0x3b, 0, 1), Kind::Integer, 0x0faf, 4},
    {opcode(0x33, 1, 0), Kind::Shift, left},
    {opcode(0x33, 5, 0), Kind::Shift, right},
    {opcode(0x33, 5, 0x20), Kind::Shift, right_signed},
    {opcode(0x3b, 1, 0), Kind::Shift, left, 4},
    {opcode(0x3b, 5, 0), Kind::Shift, right, 4},
    {opcode(0x3b, 5, 0x20), Kind::Shift, right_signed, 4},
    {opcode(0x37), Kind::Upper},
    {opcode(0x17), Kind::UpperPlusPc},
    {opcode(0x6f), Kind::Jump},
    {opcode(0x67), Kind::JumpToRegister},
    {opcode(0x63, 0), Kind::Branch, equal},
    {opcode(0x63, 1), Kind::Branch, not_equal},
    {opcode(0x63, 4), Kind::Branch, less},
    {opcode(0x63, 5), Kind::Branch, not_less},
    {opcode(0x63, 6), Kind::Branch, below},
    {opcode(0x63, 7), Kind::Branch, not_below},
    {opcode(0x03, 0), Kind::Load, 0x0fbe, 1},
    {opcode(0x03, 1), Kind::Load, 0x0fbf, 2},
    {opcode(0x03, 2), Kind::Load, sign_extend_word, 4},
    {opcode(0x03, 3), Kind::Load, 0x8b, 8},
    {opcode(0x03, 4), Kind::Load, 0x0fb6, 1},
    {opcode(0x03, 5), Kind::Load, 0x0fb7, 2},
    {opcode(0x03, 6), Kind::Load, 0x8b, 4},
    {opcode(0x23, 0), Kind::Store, 0x88, 1},
    {opcode(0x23, 1), Kind::Store, 0x6689, 2},
    {opcode(0x23, 2), Kind::Store, 0x89, 4},
    {opcode(0x23, 3), Kind::Store, 0x89, 8},

    {opcode(0x07, 2), Kind::LoadFloat, load_lane, 4},
    {opcode(0x07, 5), Kind::LoadFloat, load_vector, 32},
    {opcode(0x27, 2), Kind::StoreFloat, store_lane, 4},
    {opcode(0x27, 5), Kind::StoreFloat, store_vector, 32},
    {opcode(0x53, 0, 0x70), Kind::FloatToInteger, sign_extend_word},
    {opcode(0x7b, 2, 0x70), Kind::FloatToInteger, sign_extend_word},
    {opcode(0x7b, 0, 0x70), Kind::FloatToInteger, 0x8b},
    {opcode(0x53, 0, 0x78), Kind::FromInteger},
    {opcode(0x53, 0, 0x10), Kind::CopySign},
    {opcode(0x53).funct7(0x00), Kind::Float, 0x01'58},
    {opcode(0x53).funct7(0x04), Kind::Float, 0x01'5c},
    {opcode(0x53).funct7(0x08), Kind::Float, 0x01'59},
    {opcode(0x43), Kind::MultiplyAdd, 0x01'02'a8},
    {opcode(0x47), Kind::MultiplyAdd, 0x01'02'aa},
    {opcode(0x4b), Kind::MultiplyAdd, 0x01'02'ac},
    {opcode(0x4f), Kind::MultiplyAdd, 0x01'02'ae},

    packed(opcode(0x0b, 0), Kind::LoadFloat, broadcast, 4),
    packed(opcode(0x0b, 2), Kind::LoadFloat, load_vector),
    packed(opcode(0x0b, 6), Kind::StoreFloat, store_vector),
    packed(opcode(0x0b, 3), Kind::FromInteger),
    packed(opcode(0x1f), Kind::Constant),
    packed(opcode(0x5f), Kind::Constant),
    packed(opcode(0x3f, 0), Kind::LanesConstant, lanes_add),
    packed(opcode(0x3f, 1), Kind::LanesConstant, lanes_and),
    packed(opcode(0x7b, 0, 0x03), Kind::Lanes, lanes_add),
    packed(opcode(0x7b, 1, 0x03), Kind::Lanes, 0x01'02'47),
    packed(opcode(0x7b, 4, 0x03), Kind::Lanes, lanes_xor),
    packed(opcode(0x7b, 5, 0x03), Kind::Lanes, 0x01'02'45),
    packed(opcode(0x7b, 6, 0x03), Kind::Lanes, 0x01'01'eb),
    packed(opcode(0x7b, 7, 0x03), Kind::Lanes, lanes_and),
    packed(opcode(0x7b, 0, 0x07), Kind::Lanes, 0x01'01'fa),
    packed(opcode(0x7b, 5, 0x07), Kind::Lanes, 0x01'02'46),
    packed(opcode(0x7b, 0, 0x0b), Kind::Lanes, 0x01'02'40),
    packed(opcode(0x7b, 0, 0x17), Kind::Lanes, 0x01'02'39),
    packed(opcode(0x7b, 1, 0x17), Kind::Lanes, 0x01'02'3d),
    packed(opcode(0x7b, 1, 0x27), Kind::LanesShift, 6),
    packed(opcode(0x7b, 5, 0x27), Kind::LanesShift, 2),
    packed(opcode(0x7b, 7, 0x27), Kind::LanesShift, 4),
    packed(opcode(0x7b).funct7(0x73), Kind::Swizzle),
    packed(opcode(0x7b, 0, 0x10), Kind::CopySign),
    packed(opcode(0x7b, 0, 0x68).rs2(10), Kind::FromHalf),
    packed(opcode(0x7b).funct7(0x68).rs2(0), Kind::ToFloat),
    packed(opcode(0x7b).funct7(0x00), Kind::Float, 0x01'58),
    packed(opcode(0x7b).funct7(0x04), Kind::Float, 0x01'5c),
    packed(opcode(0x7b).funct7(0x08), Kind::Float, 0x01'59),
    packed(opcode(0x5b).format(0), Kind::MultiplyAdd, 0x01'02'a8),
    packed(opcode(0x5b).format(1), Kind::MultiplyAdd, 0x01'02'aa),
    packed(opcode(0x5b).format(2), Kind::MultiplyAdd, 0x01'02'ac),
    packed(opcode(0x5b).format(3), Kind::MultiplyAdd, 0x01'02'ae),
};

Operand f_register(size_t number, size_t lane = 0) {
    return in_hart(offsetof(Hart, f) + sizeof(Vector) * number + 4 * lane);
}

class Writer {
public:
    Writer(Assembler& out, const uint8_t* constants, const Form& form, const Op& op)
        : out_(out), constants_(constants), form_(form), op_(op), wide_(form.bytes == 8) {}

    void integer(uint64_t pc) {
        const auto digit = static_cast<Digit>(form_.code);
        if (form_.kind <= Kind::LessConstant) {
            out_.load(rax, x_register(op_.rs1));
        }
        switch (form_.kind) {
        case Kind::Integer: out_.emit(wide_, form_.code, rax, x_register(op_.rs2)); break;
        case Kind::IntegerConstant: out_.with_constant(wide_, digit, direct(rax), op_.immediate); break;
        case Kind::ShiftConstant: out_.shift(wide_, digit, rax, op_.immediate & 63); break;
        case Kind::Shift:
            out_.load(rcx, x_register(op_.rs2));
            out_.emit(wide_, 0xd3, digit, direct(rax));
            break;
        case Kind::Less:
        case Kind::LessConstant:
            form_.kind == Kind::Less ? out_.emit(true, 0x3b, rax, x_register(op_.rs2))
                                     : out_.with_constant(true, compare, direct(rax), op_.immediate);
            out_.emit(false, 0x0f90 + form_.code, 0, direct(rax));
            out_.emit(false, 0x0fb6, rax, direct(rax));
            break;
        case Kind::FloatToInteger:
            out_.emit(form_.code == sign_extend_word, form_.code, rax, f_register(op_.rs1, op_.rs2 % lane_count));
            break;
        default: out_.set(rax, op_.immediate + (form_.kind == Kind::UpperPlusPc ? pc : 0)); break;
        }
        if (!wide_) {
            out_.emit(true, sign_extend_word, rax, direct(rax));
        }
        out_.store(x_register(op_.rd), rax);
    }

    /// The same test of the hart's checked lines as the handlers make.
    uint8_t* access() {
        static_assert(sizeof(CheckedLine) == 24);
        const bool loads = form_.kind == Kind::Load || form_.kind == Kind::LoadFloat;
        const auto entry = [](size_t member) {
            return at(rbx, in_hart(offsetof(Hart, checked) + member).offset, rcx, 3);
        };
        out_.load(rax, x_register(op_.rs1));
        out_.load_address(rdx, at(rax, op_.immediate + form_.bytes - 1));
        if (op_.immediate != 0) {
            out_.with_constant(true, add, direct(rax), op_.immediate);
        }
        out_.load(rcx, direct(rax), false);
        out_.shift(false, right, rcx, 6);
        out_.shift(true, right, rdx, 6);
        out_.with_constant(false, bit_and, direct(rcx), Hart::checked_lines - 1);
        out_.load_address(rcx, at(rcx, 0, rcx, 1));
        out_.emit(true, 0x3b, rdx, entry(loads ? offsetof(CheckedLine, readable) : offsetof(CheckedLine, writable)));
        uint8_t* miss = out_.jump_if(not_equal);
        out_.with_constant(false, bit_and, direct(rax), line_bytes - 1);
        out_.emit(true, 0x03, rax, entry(offsetof(CheckedLine, bytes)));
        move();
        return miss;
    }

    void lanes() {
        if (form_.kind == Kind::Constant || form_.kind == Kind::LanesConstant) {
            out_.set(rax, static_cast<uint32_t>(op_.immediate));
            out_.vector(load_lane, 0, 0, direct(rax), false);
            out_.vector(broadcast, 0, 0, direct(0));
        } else if (form_.kind == Kind::FromInteger) {
            out_.vector(broadcast, 0, 0, x_register(op_.rs1));
        } else {
            out_.vector(load_vector, 0, 0, f_register(op_.rs1));
        }
        compute();
        if (form_.kind >= Kind::FromHalf && form_.kind != Kind::ToFloat) {
            constexpr uint32_t unordered = 3;
            out_.vector(compare_floats, 1, 0, direct(0));
            out_.bytes({unordered});
            out_.vector(load_vector, 2, 0, constant(Constant::NaN));
            out_.vector(0x01'03'4a, 0, 0, direct(2));  // Blends by the register in the next byte.
            out_.bytes({1 << 4});
        }
        if (!form_.packed) {
            out_.vector(lanes_and, 0, 0, constant(Constant::FirstLane));
        }
        out_.vector(store_vector, 0, 0, f_register(op_.rd));
    }

private:
    [[nodiscard]] Operand constant(Constant which) const {
        return in_code(constants_ + sizeof(Vector) * static_cast<size_t>(which));
    }

    void move() {
        switch (form_.kind) {
        case Kind::Load:
            out_.emit(wide_ || form_.code != 0x8b, form_.code, rax, at(rax));
            out_.store(x_register(op_.rd), rax);
            break;
        case Kind::Store:
            out_.load(rdx, x_register(op_.rs2));
            out_.emit(wide_, form_.code, rdx, at(rax));
            break;
        case Kind::LoadFloat:
            out_.vector(form_.code, 0, 0, at(rax), form_.code != load_lane);
            out_.vector(store_vector, 0, 0, f_register(op_.rd));
            break;
        default:
            out_.vector(load_vector, 0, 0, f_register(op_.rs2));
            out_.vector(form_.code, 0, 0, at(rax), form_.code != store_lane);
        }
    }

    void compute() {
        switch (form_.kind) {
        case Kind::Lanes:
        case Kind::Float: out_.vector(form_.code, 0, 0, f_register(op_.rs2)); break;
        case Kind::LanesConstant: out_.vector(form_.code, 0, 0, f_register(op_.rs1)); break;
        case Kind::ToFloat: out_.vector(0x01'5b, 0, 0, direct(0)); break;
        case Kind::FromHalf: widen_halves(); break;
        case Kind::LanesShift:
            out_.vector(0x01'01'72, form_.code, 0, direct(0));
            out_.bytes({op_.rs2});
            break;
        case Kind::Swizzle:
            out_.vector(0x01'03'04, 0, 0, direct(0));
            out_.bytes({static_cast<uint32_t>(op_.immediate)});
            break;
        case Kind::CopySign:
            out_.vector(lanes_xor, 1, 0, f_register(op_.rs2));
            out_.vector(lanes_and, 1, 1, constant(Constant::Sign));
            out_.vector(lanes_xor, 0, 0, direct(1));
            break;
        case Kind::MultiplyAdd:
            out_.vector(load_vector, 1, 0, f_register(op_.rs2));
            out_.vector(form_.code, 0, 1, f_register(op_.rs3));
            break;
        default: break;
        }
    }

    void widen_halves() {
        out_.vector(lanes_and, 0, 0, constant(Constant::LowHalves));
        out_.vector(0x01'03'39, 0, 0, direct(1));  // The upper four lanes go to xmm1.
        out_.bytes({1});
        out_.vector(0x01'02'2b, 0, 0, direct(1), false);  // Packs the eight halves.
        out_.vector(0x01'02'13, 0, 0, direct(0));         // Widens them.
        out_.vector(lanes_and, 1, 0, constant(Constant::Magnitude));
        out_.vector(load_vector, 2, 0, constant(Constant::SmallestHalf));
        out_.vector(0x01'01'66, 2, 2, direct(1));  // Marks the subnormals.
        out_.vector(lanes_and, 1, 1, direct(2));
        out_.vector(lanes_and_not, 0, 1, direct(0));
    }

    Assembler& out_;
    const uint8_t* constants_;
    const Form& form_;
    const Op& op_;
    bool wide_;
};

}  // namespace

void write_constants(Assembler& out) {
    for (const uint32_t word : {0x7fc0'0000U, 0x8000'0000U, 0x7fff'ffffU, 0xffffU, 0x3880'0000U}) {
        for (uint32_t lane = 0; lane < lane_count; ++lane) {
            out.value(word);
        }
    }
    out.value(Vector{{~0U}});
}

const Form* find_form(uint32_t word) {
    const auto rounding = static_cast<Rounding>(field(word, 12, 3));
    for (const Form& form : forms) {
        if ((word & form.pattern.mask) == form.pattern.match) {
            return !form.rounds() || rounding == Rounding::NearestEven || rounding == Rounding::Dynamic ? &form
                                                                                                        : nullptr;
        }
    }
    return nullptr;
}

uint8_t* write_form(Assembler& out, const uint8_t* constants, const Form& form, const Op& op, uint64_t pc) {
    Writer writer(out, constants, form, op);
    if (op.unit == Unit::Memory) {
        return writer.access();
    }
    form.kind <= Kind::FloatToInteger ? writer.integer(pc) : writer.lanes();
    return nullptr;
}

}  // namespace npu::sim::et
