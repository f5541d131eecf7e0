// The accesses that are strided, misaligned, short, or of halves.
#include "targets/et/device/lanes.h"

namespace npu::et::slow {
namespace {

constexpr auto kOffsets = temporary<5>;

NPU_INLINE void set_offsets(uint32_t step) {
    number_lanes(kOffsets);
    splat(temporary<0>, step);
    multiply_integers(kOffsets, kOffsets, temporary<0>);
}

/// Calls `access(register, address)` with the lanes of each register enabled that are among the first `count`.
template <class Access>
NPU_INLINE void by_lane(Address at, uint32_t count, uint32_t step, Access access) {
    set_offsets(step);
    enable_first_lanes(count);
    access(v<kPair>, at);
    if (count > 8) {
        enable_first_lanes(count - 8);
        access(v<kPair + 1>, at + uint64_t{8} * step);
    }
    enable_all_lanes();
}

/// A subnormal half counts units of 2^-24. The conversion leaves only its sign.
void widen() {
    constexpr auto rest = temporary<0>;
    constexpr auto is_small = temporary<1>;
    constexpr auto unit = temporary<2>;
    constexpr auto mask = temporary<3>;
    constexpr auto normal = temporary<4>;
    splat(unit, 0x1p-24F);
    splat(mask, 0x7fffU);
    splat(normal, 0x400U);
    pairwise<kPair>([&](auto x) {
        bit_and(rest, x, mask);
        is_less_unsigned(is_small, rest, normal);
        bit_and(rest, rest, is_small);
        to_float(rest, rest);
        multiply(rest, rest, unit);
        from_half(x, x);
        bit_or(x, x, rest);
    });
}

/// Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so an addition does their rounding.
void narrow() {
    constexpr auto rest = temporary<0>;
    constexpr auto is_small = temporary<1>;
    constexpr auto half = temporary<2>;
    constexpr auto normal = temporary<3>;
    constexpr auto sign = temporary<4>;
    splat(half, 0.5F);
    splat(normal, 0x1p-14F);
    pairwise<kPair>([&](auto x) {
        shift_right<31>(sign, x);
        shift_left<15>(sign, sign);
        magnitude(rest, x);
        is_less(is_small, rest, normal);
        add(rest, rest, half);
        subtract_integers(rest, rest, half);
        bit_or(rest, rest, sign);
        to_half(x, x);
        replace_where(x, is_small, rest);
    });
}

NPU_INLINE void clear_pair() {
    pairwise<kPair>([](auto x) { clear(x); });
}

}  // namespace

void read(Address from, uint32_t count, uint32_t step, bool is_half) {
    clear_pair();
    if (is_half) {
        by_lane(from, count, step, [](auto x, Address at) { gather<Scope::Chip, 2>(x, at, kOffsets); });
        widen();
    } else {
        by_lane(from, count, step, [](auto x, Address at) { gather<Scope::Chip, 4>(x, at, kOffsets); });
    }
}

void read_cached(Address from, uint32_t count, bool is_half) {
    clear_pair();
    if (is_half) {
        by_lane(from, count, 2, [](auto x, Address at) { gather_cached<2>(x, at, kOffsets); });
        widen();
    } else {
        by_lane(from, count, 4, [](auto x, Address at) { gather_cached<4>(x, at, kOffsets); });
    }
}

void write(Address to, uint32_t count, uint32_t step, bool is_half) {
    if (!is_half) {
        by_lane(to, count, step, [](auto x, Address at) { scatter<Scope::Chip, 4>(x, at, kOffsets); });
        return;
    }
    narrow();
    if (count >= kLineFloats && step == 2 && to % kVector == 0) {
        join_halves<kPair>();
        store<Scope::Chip>(v<kPair>, to);
    } else {
        by_lane(to, count, step, [](auto x, Address at) { scatter<Scope::Chip, 2>(x, at, kOffsets); });
    }
}

}  // namespace npu::et::slow
