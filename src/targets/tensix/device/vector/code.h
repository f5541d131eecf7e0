// Assembles the vector unit's instructions at compile time, from the SFP* pages of tt-isa-documentation. It keeps to
// what both chips have.
//
// Code works on one group of elements, which is two vectors. An operation is assembled for the even vector and then for
// the odd one, so that neither waits for a result that takes two cycles. Where one still would, an SFPNOP goes between.
#pragma once

#include <stdint.h>

#include "targets/tensix/device/isa/instructions.h"

namespace npu::tensix::device::vector {

/// The LReg that holds the even elements, and the one that holds the odd elements.
struct Register {
    uint8_t even, odd;

    [[nodiscard]] constexpr bool is_pair() const { return even != odd; }
};

inline constexpr Register kA = {0, 1}, kB = {2, 3}, kC = {4, 5}, kD = {6, 7};
/// The halves of kD, which both vectors share. Any operation with a literal operand may overwrite kT.
inline constexpr Register kS = {6, 6}, kT = {7, 7};
// These can only be read, or written by `configure`.
inline constexpr Register kZero = {9, 9}, kOne = {10, 10}, kLeastPower = {11, 11}, kLog2E = {12, 12};
inline constexpr Register kFirst = {13, 13}, kSecond = {14, 14};  // a pass's arguments
inline constexpr Register kEvenColumns = {15, 15};                // 0, 2, 4 and so on, as integers

constexpr Register even(Register pair) {
    return {pair.even, pair.even};
}

constexpr Register odd(Register pair) {
    return {pair.odd, pair.odd};
}

/// A place in Dst, whose row is added when the code is issued.
enum class Stream : uint8_t { X, Y, Cosines, Sines, None };
inline constexpr uint32_t kStreams = static_cast<uint32_t>(Stream::None);

enum class Opcode : uint8_t {
    Load = 0x70,
    LoadImmediate = 0x71,
    Store = 0x72,
    MultiplyImmediate = 0x74,
    AddImmediate = 0x75,
    AddToExponent = 0x76,
    Mantissa = 0x78,
    AddIntegers = 0x79,
    Shift = 0x7a,
    SetFlags = 0x7b,
    Move = 0x7c,
    And = 0x7e,
    Not = 0x80,
    SetExponent = 0x82,
    MultiplyAdd = 0x84,
    SetSign = 0x89,
    EnableFlags = 0x8a,
    Transpose = 0x8c,
    Xor = 0x8d,
    Nop = 0x8f,
    Cast = 0x90,
    Configure = 0x91,
    Swap = 0x92,
    Shuffle = 0x94,
};

/// The modes of SFPLOADI.
enum class Immediate : uint8_t { Bfloat16 = 0, Half = 1, LowerBits = 10 };

/// The modes of SFPSETCC. It looks at bits, so -0 is negative and not zero.
enum class Is : uint8_t { Negative = 0, NotNegative = 4, Zero = 6 };

/// The modes of SFPIADD that subtract, and set the flags by the difference.
enum class Compares : uint8_t { Below = 2, AtLeast = 10 };

NPU_INLINE constexpr uint32_t bits_of(float value) {
    return __builtin_bit_cast(uint32_t, value);
}

NPU_INLINE constexpr uint32_t word_of(Opcode opcode, uint32_t fields = 0) {
    return encode(static_cast<uint32_t>(opcode), fields);
}

NPU_INLINE constexpr uint32_t load_immediate(uint32_t to, Immediate mode, uint32_t value) {
    return word_of(Opcode::LoadImmediate, to << 20 | static_cast<uint32_t>(mode) << 16 | value);
}

/// It has no definition, so code that reaches it does not compile.
void cannot_assemble();

class Code {
public:
    struct Line {
        uint32_t word = 0;
        Stream stream = Stream::None;
        uint16_t uses = 0;  // a bit for each LReg that it reads
        uint16_t late = 0;  // the same for those that the next line may not read
    };

    [[nodiscard]] constexpr uint32_t size() const { return size_; }
    [[nodiscard]] constexpr const Line& operator[](uint32_t index) const { return lines_[index]; }

    [[nodiscard]] constexpr bool stores() const { return stores_; }
    [[nodiscard]] constexpr bool ends_late() const { return size_ != 0 && lines_[size_ - 1].late != 0; }
    /// Whether the first line may follow the last.
    [[nodiscard]] constexpr bool can_repeat() const { return (lines_[size_ - 1].late & lines_[0].uses) == 0; }

    // Which vectors

    template <class Body>
    constexpr void for_vector(uint32_t vector, Body body) {
        const uint32_t first = first_;
        const uint32_t last = last_;
        first_ = last_ = vector;
        body();
        first_ = first;
        last_ = last;
    }

    /// One after the other, so that each has kS, kT and the flags to itself.
    template <class Body>
    constexpr void for_each_vector(Body body) {
        for (uint32_t vector = first_, last = last_; vector <= last; ++vector) {
            for_vector(vector, body);
        }
    }

    /// The half of `result` that is written last, which until then can hold an operand for both.
    [[nodiscard]] constexpr Register spare(Register result) const { return first_ == last_ ? result : odd(result); }

    // Which lanes

    template <class Body>
    constexpr void where(Register x, Is condition, Body body) {
        for_each_vector([&] {
            const uint32_t from = pick(x, first_);
            append({word_of(Opcode::SetFlags, from << 8 | static_cast<uint32_t>(condition)), Stream::None, bit(from)});
            body();
            enable_lanes();
        });
    }

    /// Compares integers, and overwrites `limit` with the difference.
    template <class Body>
    constexpr void where(Register x, Compares how, Register limit, Body body) {
        unary(Opcode::AddIntegers, limit, x, static_cast<uint32_t>(how));
        body();
        enable_lanes();
    }

    /// A NaN counts as greater than infinity. Overwrites kS and kT.
    template <class Body>
    constexpr void where_magnitude(Register x, Compares how, float limit, Body body) {
        for_each_vector([&] {
            magnitude(kS, x);
            set(kT, limit);
            where(kS, how, kT, body);
        });
    }

    constexpr void enable_lanes() {
        constexpr uint32_t kUsesFlagsAndSetsThem = 3 << 12 | 10;
        append({word_of(Opcode::EnableFlags, kUsesFlagsAndSetsThem)});
    }

    // Moves

    constexpr void load(Register to, Stream stream) { access(Opcode::Load, to, stream); }

    constexpr void store(Stream stream, Register from) {
        access(Opcode::Store, from, stream);
        stores_ = true;
    }

    constexpr void set(Register to, float value) { set_bits(to, bits_of(value)); }

    /// One instruction if the bits are those of a bfloat16 or a normal half, and else two.
    constexpr void set_bits(Register to, uint32_t bits) {
        const uint32_t exponent = bits >> 23 & 0xff;
        const auto put = [&](Immediate mode, uint32_t value) {
            each(to.is_pair(), [&](uint32_t vector) {
                append({load_immediate(pick(to, vector), mode, value), Stream::None, bit(pick(to, vector))});
            });
        };
        if ((bits & 0x1fff) == 0 && exponent > 112 && exponent < 143) {
            put(Immediate::Half, (bits >> 16 & 0x8000) | (exponent - 112) << 10 | (bits >> 13 & 0x3ff));
            return;
        }
        put(Immediate::Bfloat16, bits >> 16);
        if ((bits & 0xffff) != 0) {
            put(Immediate::LowerBits, bits & 0xffff);
        }
    }

    constexpr void move(Register to, Register x) { unary(Opcode::Move, to, x); }

    /// Copies even(kA), whose lanes must be equal, to a constant.
    constexpr void configure(Register constant) {
        append({word_of(Opcode::Configure, uint32_t{constant.even} << 4), Stream::None, bit(0)});
    }

    constexpr void clear_lane_configuration() { append({word_of(Opcode::Configure, 15 << 4 | 1)}); }

    /// Within each quarter of a vector, by one lane.
    constexpr void rotate_lanes(Register to, Register x) {
        unary(Opcode::Shuffle, to, x, 3);
        append({word_of(Opcode::Nop)});  // few instructions may follow it, whatever they read
    }

    /// Quarter i of LReg j trades places with quarter j of LReg i, in each four LRegs.
    constexpr void transpose() { append({word_of(Opcode::Transpose), Stream::None, 0xff}); }

    // Floats

    constexpr void multiply_add(Register to, Register x, Register y, Register z) {
        each(to.is_pair() || x.is_pair() || y.is_pair() || z.is_pair(), [&](uint32_t vector) {
            const uint32_t a = pick(x, vector);
            const uint32_t b = pick(y, vector);
            const uint32_t c = pick(z, vector);
            const uint32_t d = pick(to, vector);
            append({word_of(Opcode::MultiplyAdd, a << 16 | b << 12 | c << 8 | d << 4), Stream::None,
                    static_cast<uint16_t>(bit(a) | bit(b) | bit(c)), bit(d)});
        });
    }

    constexpr void add(Register to, Register x, Register y) { multiply_add(to, kOne, x, y); }
    constexpr void multiply(Register to, Register x, Register y) { multiply_add(to, x, y, kZero); }

    constexpr void subtract(Register to, Register x, Register y) {
        set(kT, -1);
        multiply_add(to, y, kT, x);
    }

    // These two take a bfloat16.
    constexpr void add(Register x, float value) { with_immediate(Opcode::AddImmediate, x, value); }
    constexpr void multiply(Register x, float value) { with_immediate(Opcode::MultiplyImmediate, x, value); }

    constexpr void negate(Register to, Register x) { unary(Opcode::Move, to, x, 1); }
    constexpr void magnitude(Register to, Register x) { unary(Opcode::SetSign, to, x, 1); }
    /// Keeps the sign of `to`.
    constexpr void take_magnitude(Register to, Register x) { unary(Opcode::SetSign, to, x); }

    /// Swaps lanes until `lesser` has the lesser ones, with NaNs beyond the infinities. A constant keeps its value.
    constexpr void order(Register lesser, Register greater) { unary(Opcode::Swap, lesser, greater, 1); }

    // Bits

    constexpr void set_exponent(Register x, uint32_t biased) { unary(Opcode::SetExponent, x, x, 1, biased); }
    constexpr void add_to_exponent(Register x, uint32_t step) { unary(Opcode::AddToExponent, x, x, 1, step); }
    constexpr void mantissa(Register to, Register x) { unary(Opcode::Mantissa, to, x, 1); }
    constexpr void integer_to_float(Register x) { unary(Opcode::Cast, x, x); }

    constexpr void add_integer(Register to, Register x) { unary(Opcode::AddIntegers, to, x, kKeepsFlags); }
    /// to = x - to
    constexpr void subtract_from_integer(Register to, Register x) {
        unary(Opcode::AddIntegers, to, x, kKeepsFlags | 2);
    }

    /// To the left, or with a negative count to the right, bringing in zeros.
    constexpr void shift(Register x, int32_t count) {
        unary(Opcode::Shift, x, x, 1, static_cast<uint32_t>(count) & 0xfff);
    }

    constexpr void bit_and(Register to, Register x) { unary(Opcode::And, to, x); }
    constexpr void bit_xor(Register to, Register x) { unary(Opcode::Xor, to, x); }
    constexpr void bit_not(Register to, Register x) { unary(Opcode::Not, to, x); }

private:
    static constexpr uint32_t kCapacity = 224;
    static constexpr uint32_t kKeepsFlags = 4;

    static constexpr uint32_t pick(Register pair, uint32_t vector) { return vector == 0 ? pair.even : pair.odd; }
    static constexpr uint16_t bit(uint32_t index) { return static_cast<uint16_t>(1U << index); }

    template <class Body>
    constexpr void each(bool vectors_differ, Body body) const {
        for (uint32_t vector = first_; vector <= (vectors_differ ? last_ : first_); ++vector) {
            body(vector);
        }
    }

    constexpr void append(Line line) {
        if (size_ != 0 && (lines_[size_ - 1].late & line.uses) != 0) {
            lines_[size_++] = {word_of(Opcode::Nop)};
        }
        lines_[size_++] = line;
    }

    constexpr void unary(Opcode opcode, Register to, Register x, uint32_t mode = 0, uint32_t immediate = 0) {
        each(to.is_pair() || x.is_pair(), [&](uint32_t vector) {
            const uint32_t c = pick(x, vector);
            const uint32_t d = pick(to, vector);
            append({word_of(opcode, immediate << 12 | c << 8 | d << 4 | mode), Stream::None,
                    static_cast<uint16_t>(bit(c) | bit(d))});
        });
    }

    constexpr void with_immediate(Opcode opcode, Register x, float value) {
        if ((bits_of(value) & 0xffff) != 0) {
            cannot_assemble();
        }
        each(x.is_pair(), [&](uint32_t vector) {
            const uint32_t d = pick(x, vector);
            append({word_of(opcode, bits_of(value) >> 16 << 8 | d << 4), Stream::None, bit(d), bit(d)});
        });
    }

    /// Bit 1 of the row picks the odd columns. The address mode is 0, which is AddressMode::Stay.
    constexpr void access(Opcode opcode, Register x, Stream stream) {
        constexpr uint32_t kAny32Bits = 4 << 16;
        each(true, [&](uint32_t vector) {
            append({word_of(opcode, pick(x, vector) << 20 | kAny32Bits | vector << 1), stream, bit(pick(x, vector))});
        });
    }

    Line lines_[kCapacity] = {};
    uint32_t size_ = 0;
    uint32_t first_ = 0, last_ = 1;  // the vectors that operations are assembled for
    bool stores_ = false;
};

}  // namespace npu::tensix::device::vector
