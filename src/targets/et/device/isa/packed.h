// The minion's packed instructions, which no stock assembler knows, encoded as in the vendor's simulator.
//
// A compiler takes the f registers for 32 bits wide, and would lose seven lanes whenever it moved one. So the hot
// kernels are compiled for a processor without floats, and name their registers themselves: `v<3>` is f3. A function
// says which registers it takes. Any function may overwrite those from `kFirstTemporary` on, and portable code all.
#pragma once

#include <stdint.h>

#include "targets/et/device/hardware.h"

namespace npu::et {

template <uint32_t N>
struct Vector {
    static_assert(N < 32);
};

template <uint32_t N>
inline constexpr Vector<N> v = {};

inline constexpr uint32_t kFirstTemporary = 24;

template <uint32_t N>
inline constexpr Vector<kFirstTemporary + N> temporary = {};

/// Calls `body.operator()<I>()` for each I below `Count`.
template <uint32_t Count, uint32_t From = 0, class Body>
NPU_INLINE void unroll(const Body& body) {
    if constexpr (From < Count) {
        body.template operator()<From>();
        unroll<Count, From + 1>(body);
    }
}
// NOLINTNEXTLINE(bugprone-macro-parentheses): it starts a lambda
#define NPU_STEP(index) [&]<uint32_t index>() __attribute__((always_inline))

NPU_INLINE constexpr uint32_t bits_of(float value) {
    return __builtin_bit_cast(uint32_t, value);
}

namespace encoding {

inline constexpr uint32_t kMemory = 0x0b, kMultiplyAdd = 0x5b, kPacked = 0x7b;

template <uint32_t Opcode, uint32_t Funct3, uint32_t Funct7, uint32_t D, uint32_t A, uint32_t B>
NPU_INLINE void emit() {
    asm volatile(".insn r %0, %1, %2, x%3, x%4, x%5" ::"n"(Opcode), "n"(Funct3), "n"(Funct7), "n"(D), "n"(A), "n"(B));
}

/// Marks a write to a register in the assembly, where pad.cmake looks for it.
template <uint32_t D>
NPU_INLINE void wrote() {
    asm volatile("# wrote f%0" ::"n"(D));
}

template <uint32_t Funct7, uint32_t Funct3>
struct Binary {
    template <uint32_t D, uint32_t A, uint32_t B>
    NPU_INLINE void operator()(Vector<D> /*to*/, Vector<A> /*a*/, Vector<B> /*b*/) const {
        emit<kPacked, Funct3, Funct7, D, A, B>();
        wrote<D>();
    }
};

/// `Field` stands where a second source would: a variant, or an amount to shift by.
template <uint32_t Funct7, uint32_t Funct3, uint32_t Field>
struct Unary {
    template <uint32_t D, uint32_t A>
    NPU_INLINE void operator()(Vector<D> to, Vector<A> a) const {
        Binary<Funct7, Funct3>{}(to, a, v<Field>);
    }
};

template <uint32_t Variant>
struct Fused {
    template <uint32_t D, uint32_t A, uint32_t B, uint32_t C>
    NPU_INLINE void operator()(Vector<D> /*to*/, Vector<A> /*a*/, Vector<B> /*b*/, Vector<C> /*c*/) const {
        emit<kMultiplyAdd, 0, C * 4 + Variant, D, A, B>();
        wrote<D>();
    }
};

}  // namespace encoding

// The result comes first. Floats round to the nearest, and subnormal ones count as zero.

inline constexpr encoding::Binary<0x00, 0> add;
inline constexpr encoding::Binary<0x04, 0> subtract;
inline constexpr encoding::Binary<0x08, 0> multiply;
inline constexpr encoding::Binary<0x14, 0> minimum;  // these two pass over a NaN
inline constexpr encoding::Binary<0x14, 1> maximum;
inline constexpr encoding::Binary<0x50, 1> is_less;  // these two give a lane of ones or of zeros
inline constexpr encoding::Binary<0x50, 2> is_equal;
inline constexpr encoding::Fused<0> multiply_add;           // a * b + c
inline constexpr encoding::Fused<2> negative_multiply_add;  // c - a * b
inline constexpr encoding::Unary<0x2c, 0, 1> round_to_whole;
inline constexpr encoding::Unary<0x2c, 0, 3> log2;
inline constexpr encoding::Unary<0x2c, 0, 4> exp2;
inline constexpr encoding::Unary<0x2c, 0, 7> reciprocal;
inline constexpr encoding::Unary<0x60, 0, 0> to_integer;
inline constexpr encoding::Unary<0x68, 0, 0> to_float;
inline constexpr encoding::Unary<0x68, 0, 10> from_half;  // the low half of each lane
inline constexpr encoding::Unary<0x6c, 0, 9> to_half;

inline constexpr encoding::Binary<0x03, 0> add_integers;
inline constexpr encoding::Binary<0x07, 0> subtract_integers;
inline constexpr encoding::Binary<0x0b, 0> multiply_integers;
inline constexpr encoding::Binary<0x17, 2> minimum_unsigned;
inline constexpr encoding::Binary<0x17, 3> maximum_unsigned;
inline constexpr encoding::Binary<0x53, 3> is_less_unsigned;
inline constexpr encoding::Binary<0x03, 4> bit_xor;
inline constexpr encoding::Binary<0x03, 6> bit_or;
inline constexpr encoding::Binary<0x03, 7> bit_and;
template <uint32_t Bits>
inline constexpr encoding::Unary<0x27, 1, Bits> shift_left;
template <uint32_t Bits>
inline constexpr encoding::Unary<0x27, 5, Bits> shift_right;
template <uint32_t Bits>
inline constexpr encoding::Unary<0x27, 7, Bits> shift_right_signed;

/// The low byte or half of each lane, side by side, and repeated to fill the register.
inline constexpr encoding::Unary<0x13, 0, 0> pack_bytes;
inline constexpr encoding::Unary<0x13, 1, 0> pack_halves;

/// Within each four lanes: swaps neighbours, and swaps pairs.
inline constexpr encoding::Unary<0x73, 0xb1 % 8, 0xb1 / 8> swap_lanes;
inline constexpr encoding::Unary<0x73, 0x4e % 8, 0x4e / 8> swap_pairs;

template <uint32_t D, uint32_t A>
NPU_INLINE void copy(Vector<D> to, Vector<A> from) {
    bit_or(to, from, from);
}

template <uint32_t D, uint32_t A>
NPU_INLINE void magnitude(Vector<D> to, Vector<A> from) {
    encoding::Binary<0x10, 2>{}(to, from, from);
}

/// `to` keeps its lanes where `condition` has zeros. `other` is overwritten.
template <uint32_t D, uint32_t C, uint32_t A>
NPU_INLINE void replace_where(Vector<D> to, Vector<C> condition, Vector<A> other) {
    bit_xor(other, other, to);
    bit_and(other, other, condition);
    bit_xor(to, to, other);
}

template <uint32_t D>
NPU_INLINE void splat(Vector<D> /*to*/, uint32_t bits) {
    asm volatile(".insn i %0, 3, x%1, %z2, 0" ::"n"(encoding::kMemory), "n"(D), "rJ"(bits));
    encoding::wrote<D>();
}

template <uint32_t D>
NPU_INLINE void splat(Vector<D> to, float value) {
    splat(to, bits_of(value));
}

template <uint32_t D>
NPU_INLINE void clear(Vector<D> to) {
    splat(to, 0U);
}

template <uint32_t Lane, uint32_t A>
NPU_INLINE uint32_t lane(Vector<A> /*from*/) {
    uint32_t bits;  // NOLINT(cppcoreguidelines-init-variables)
    asm volatile(".insn r %1, 2, 0x70, %0, x%2, x%3" : "=r"(bits) : "n"(encoding::kPacked), "n"(A), "n"(Lane));
    return bits;
}

/// Packed instructions skip the lanes that are not enabled. Whoever disables some enables them again.
NPU_INLINE void enable_lanes(uint32_t mask) {
    asm volatile(".insn r %0, 0, 0x2b, x0, %1, x0" ::"n"(encoding::kPacked), "r"(mask));
}

NPU_INLINE void enable_first_lanes(uint32_t count) {
    enable_lanes(count < 8 ? (1U << count) - 1 : 0xff);
}

NPU_INLINE void enable_all_lanes() {
    encoding::emit<encoding::kPacked, 7, 0x2b, 0, 0, 31>();
}

/// Leaves `combine` of all lanes in each lane. Overwrites the first temporary.
template <uint32_t D, class Combine>
NPU_INLINE void fold_lanes(Vector<D> x, Combine combine) {
    constexpr auto other = temporary<0>;
    swap_lanes(other, x);
    combine(x, x, other);
    swap_pairs(other, x);
    combine(x, x, other);
    splat(other, lane<4>(x));
    splat(x, lane<0>(x));
    combine(x, x, other);
}

}  // namespace npu::et
