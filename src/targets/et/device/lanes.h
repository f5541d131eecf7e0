// Moves up to 16 elements between memory and a pair of registers, `v<R>` and `v<R + 1>`, where they are floats. Lanes
// beyond `count` are read as zero, and not written.
#pragma once

#include "targets/et/device/isa/memory.h"
#include "targets/et/device/plan.h"

namespace npu::et {

/// Calls `body(a, b, ...)` with the first registers of some pairs, and then with the second ones.
template <uint32_t... R, class Body>
NPU_INLINE void pairwise(const Body& body) {
    body(v<R>...);
    body(v<R + 1>...);
}

alignas(kVector) inline constexpr uint32_t kLaneNumbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};

template <uint32_t D>
NPU_INLINE void number_lanes(Vector<D> to) {
    load_cached(to, address_of(kLaneNumbers));
}

/// A line of the shire's scratchpad.
template <uint32_t R>
NPU_INLINE void load_line(Address from) {
    load<Scope::Shire>(v<R>, from);
    load<Scope::Shire>(v<R + 1>, from + kVector);
}

template <uint32_t R>
NPU_INLINE void store_line(Address to) {
    store<Scope::Shire>(v<R>, to);
    store<Scope::Shire>(v<R + 1>, to + kVector);
}

/// Stores the first lane alone in the shire's scratchpad. Overwrites the first temporary.
template <uint32_t A>
NPU_INLINE void store_word(Vector<A> from, Address to) {
    clear(temporary<0>);
    enable_lanes(1);
    scatter<Scope::Shire, 4>(from, to, temporary<0>);
    enable_all_lanes();
}

/// Past the caches. Overwrites the first two temporaries.
template <Scope S = Scope::Chip>
NPU_INLINE uint32_t read_word(Address from) {
    clear(temporary<0>);
    enable_lanes(1);
    gather<S, 4>(temporary<1>, from, temporary<0>);
    enable_all_lanes();
    return lane<0>(temporary<1>);
}

/// Puts the low halves of a pair's lanes side by side in its first register.
template <uint32_t R>
NPU_INLINE void join_halves() {
    pack_halves(v<R>, v<R>);
    enable_lanes(0xf0);
    pack_halves(v<R>, v<R + 1>);
    enable_all_lanes();
}

/// The same, from floats, for the engine: those that would be subnormal become zero.
template <uint32_t R>
NPU_INLINE void narrow_pair() {
    pairwise<R>([](auto x) { to_half(x, x); });
    join_halves<R>();
}

namespace slow {

/// These work on this pair, and keep subnormal halves, which the chip's conversions lose.
inline constexpr uint32_t kPair = 30;
void read(Address from, uint32_t count, uint32_t step, bool is_half);
void read_cached(Address from, uint32_t count, bool is_half);
void write(Address to, uint32_t count, uint32_t step, bool is_half);

}  // namespace slow

NPU_INLINE bool is_whole_line(const Operand& operand, Address at, uint32_t count) {
    return count >= kLineFloats && at % kVector == 0 && operand.step == 4 && operand.is_half == 0;
}

/// These two go past the caches, so harts may share lines and need evict nothing.
template <uint32_t R>
NPU_INLINE void read(const Operand& operand, Address row, uint32_t first, uint32_t count) {
    const Address from = row + uint64_t{first} * operand.step;
    if (is_whole_line(operand, from, count)) {
        load<Scope::Chip>(v<R>, from);
        load<Scope::Chip>(v<R + 1>, from + kVector);
    } else {
        slow::read(from, count, operand.step, operand.is_half != 0);
        pairwise<R, slow::kPair>([](auto to, auto x) { copy(to, x); });
    }
}

template <uint32_t R>
NPU_INLINE void write(const Operand& operand, Address row, uint32_t first, uint32_t count) {
    const Address to = row + uint64_t{first} * operand.step;
    if (is_whole_line(operand, to, count)) {
        store<Scope::Chip>(v<R>, to);
        store<Scope::Chip>(v<R + 1>, to + kVector);
    } else {
        pairwise<slow::kPair, R>([](auto out, auto x) { copy(out, x); });
        slow::write(to, count, operand.step, operand.is_half != 0);
    }
}

/// From dense elements, through the caches. The caller evicts them.
template <uint32_t R>
NPU_INLINE void read_cached(Address from, uint32_t count, bool is_half) {
    if (count >= kLineFloats && !is_half) {
        load_cached(v<R>, from);
        load_cached<kVector>(v<R + 1>, from);
    } else {
        slow::read_cached(from, count, is_half);
        pairwise<R, slow::kPair>([](auto to, auto x) { copy(to, x); });
    }
}

}  // namespace npu::et
