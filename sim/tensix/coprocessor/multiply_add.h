// The arithmetic of SFPMAD, which is only partly fused: the product keeps 3 bits more than a float before the addition.
// Subnormal numbers count as zero. SFPMAD.md says so much; the last bits are those that ttsim 1.10 gives.
#pragma once

#include <array>

#include "sim/tensix/coprocessor/lanes.h"

namespace npu::sim::tensix {
namespace multiply_add_steps {

inline constexpr int kGuardBits = 3;
inline constexpr int kDropped = kMantissaBits - kGuardBits;
inline constexpr int kTopExponent = 255;

/// The top 28 bits of a product of significands, the last of them set if any below is. A float has all but a few of
/// them, and the low word of the product has the rest.
NPU_LANES_INLINE Integers short_product(Integers a, Integers b) {
    const Words low = as<Words>(a) * as<Words>(b);
    const Integers near = __builtin_convertvector(to_floats(a) * to_floats(b) * (1.0F / (1 << kDropped)), Integers);
    const Integers error = as<Integers>(low - (as<Words>(near) << kDropped)) >> kDropped;
    return (near + error) | (~(low << (32 - kDropped) == 0) & 1);
}

/// Lost bits stick to the last one, unless nothing else is left.
NPU_LANES_INLINE Integers aligned(Integers value, Integers distance) {
    const Integers count = smaller(distance, Integers{} + 31);
    const Integers kept = value >> count;
    return kept | (~((kept << count == value) | (kept == 0)) & 1);
}

/// Corrects the lanes in which an operand or the product is out of range.
template <bool Blackhole>
NPU_LANES_INLINE Words with_infinities(Words plain, Words a, Words b, Words c) {
    const Words product_sign = (a ^ b) & kSign;
    const Integers a_top = exponent_of(a) == kTopExponent;
    const Integers b_top = exponent_of(b) == kTopExponent;
    const Integers c_top = exponent_of(c) == kTopExponent;
    const Integers c_nan = (c & ~kSign) > kExponent;
    const Integers huge = a_top | b_top | (exponent_of(a) + exponent_of(b) - kBias >= kTopExponent);
    const Integers invalid = (a_top & (((a & kMantissa) != 0) | (exponent_of(b) == 0))) |
                             (b_top & (((b & kMantissa) != 0) | (exponent_of(a) == 0))) |
                             (c_top & ~c_nan & ((c & kSign) != product_sign) & (Blackhole ? a_top | b_top : huge));
    Words nan = splat(kQuietNan);
    if constexpr (!Blackhole) {
        // The adder's mantissa shows through.
        nan = (invalid ? product_sign : c & kSign) | kExponent | 1 | (plain & kMantissa);
    }
    const Words overflowed = huge ? product_sign | kExponent : plain;
    const Words ranged = c_top ? c : overflowed;
    return (invalid | c_nan) ? nan : ranged;
}

template <bool Blackhole>
NPU_LANES_INLINE Words in_range(Words a, Words b, Words c) {
    const Integers c_exponent = exponent_of(c);
    Integers product_exponent = exponent_of(a) + exponent_of(b) - kBias;
    Integers product = short_product(significand_of(a), significand_of(b));
    const Integers no_product = (product == 0) | (product_exponent < 0);
    product &= ~no_product;
    product_exponent = smaller(product_exponent, Integers{} + kTopExponent) & ~no_product;

    Integers exponent = larger(product_exponent, c_exponent);
    const Integers total = with_sign(aligned(product, exponent - product_exponent), a ^ b) +
                           with_sign(aligned(significand_of(c) << kGuardBits, exponent - c_exponent), c);
    const Integers size = magnitude(total);
    Integers excess = top_bit(size | 1) - (kMantissaBits + kGuardBits);
    exponent += excess;
    Integers sticky = size & 1;
    if constexpr (Blackhole) {
        excess -= exponent <= 0;
        exponent = larger(exponent, Integers{});
        sticky = ~((size & (excess | 1)) == 0) & 1;
    }
    const Integers right = larger(excess, Integers{});
    const Integers normal = (size << (right - excess) >> right) | (sticky & (excess > 0));
    const Integers kept = normal >> kGuardBits;
    const Integers bounded = smaller(larger(exponent, Integers{} - 1), Integers{} + (kTopExponent - 1));
    Integers rest = (bounded << kMantissaBits) + (kept & int32_t{kMantissa}) - ((normal & 7) + (kept & 1) > 4);
    rest = exponent >= kTopExponent ? Integers{} + int32_t{kExponent} : rest;

    const Integers is_zero = (size == 0) | (rest < int32_t{kHiddenBit});
    auto result = as<Words>(rest & ~is_zero);
    if constexpr (Blackhole) {
        result |= (size == 0 ? (a ^ b) & c : as<Words>(total)) & kSign;
    } else {
        result |= as<Words>(total & ~is_zero) & kSign;
    }
    return result;
}

}  // namespace multiply_add_steps

/// With a factor of 1, or with 0 to add, the host's floats round alike. False if a lane is too near the ends of their
/// range to rely on that.
template <size_t Parts>
NPU_LANES_INLINE bool multiply_or_add(const std::array<Words, Parts>& a, const std::array<Words, Parts>& b,
                                      const std::array<Words, Parts>& c, bool blackhole,
                                      std::array<Words, Parts>& result) {
    Integers doubtful{};
    for (size_t i = 0; i < Parts; ++i) {
        const Floats product = as<Floats>(flushed(a[i])) * as<Floats>(flushed(b[i]));
        const auto sum = as<Words>(product + as<Floats>(flushed(c[i])));
        const Integers exponent = exponent_of(sum);
        const Integers is_zero = sum << 1 == 0;
        const Integers may_be_zero = (smaller(exponent_of(a[i]), exponent_of(b[i])) == 0) | (exponent_of(c[i]) > 0);
        doubtful |= ((exponent < 2) & ~(is_zero & may_be_zero)) | (exponent > 253);
        result[i] = blackhole ? sum : sum & ~as<Words>(is_zero);
    }
    return !any(doubtful);
}

template <bool Blackhole, size_t Parts>
NPU_LANES_INLINE void multiply_add(const std::array<Words, Parts>& a, const std::array<Words, Parts>& b,
                                   const std::array<Words, Parts>& c, std::array<Words, Parts>& result) {
    using namespace multiply_add_steps;
    Integers largest{};
    for (size_t i = 0; i < Parts; ++i) {
        result[i] = in_range<Blackhole>(a[i], b[i], c[i]);
        largest = larger(larger(largest, exponent_of(c[i])), larger(exponent_of(a[i]), exponent_of(b[i])));
        largest = larger(largest, exponent_of(a[i]) + exponent_of(b[i]) - kBias);
    }
    if (any(largest >= kTopExponent)) {
        for (size_t i = 0; i < Parts; ++i) {
            result[i] = with_infinities<Blackhole>(result[i], a[i], b[i], c[i]);
        }
    }
}

}  // namespace npu::sim::tensix
