// Division, square root and half precision for a processor that can only add and multiply floats.
#pragma once

#include "kernels/math/vector.h"

namespace npu::kernels::inline NPU_ISA::soft {

inline constexpr uint32_t kSignBit = 0x80000000;
inline constexpr uint32_t kExponentBits = 0x7f800000;
inline constexpr uint32_t kFractionBits = 0x007fffff;
inline constexpr uint32_t kOne = 0x3f800000;

NPU_INLINE float power_of_two(int32_t exponent) {
    return bits_as<float>(static_cast<uint32_t>(exponent + 127) << 23);
}

/// Within one unit in the last place. Subnormal operands count as zero.
[[gnu::noinline]] inline float divide(float dividend, float divisor) {
    const auto top = bits_as<uint32_t>(dividend);
    const auto bottom = bits_as<uint32_t>(divisor);
    const uint32_t top_exponent = top & kExponentBits;
    const uint32_t bottom_exponent = bottom & kExponentBits;
    if (bottom_exponent == 0 || bottom_exponent == kExponentBits) {
        // The reciprocal of zero is infinity, that of infinity zero, and that of a NaN a NaN.
        const bool is_nan = (bottom & ~kSignBit) > kExponentBits;
        return dividend * (is_nan ? divisor : bits_as<float>((bottom & ~kFractionBits) ^ kExponentBits));
    }
    if (top_exponent == 0 || top_exponent == kExponentBits) {
        return dividend * bits_as<float>((bottom & kSignBit) | (top_exponent == 0 ? 0 : kOne));
    }
    // Long division of the significands, to 26 bits, which the conversion to float rounds.
    uint32_t remainder = (top & kFractionBits) | (1U << 23);
    const uint32_t significand = (bottom & kFractionBits) | (1U << 23);
    uint32_t quotient = 0;
    for (int bit = 0; bit < 26; ++bit) {
        const bool fits = remainder >= significand;
        quotient = (quotient << 1) | (fits ? 1 : 0);
        remainder = (remainder - (fits ? significand : 0)) << 1;
    }
    quotient = (quotient << 1) | (remainder != 0 ? 1 : 0);
    const int32_t exponent = static_cast<int32_t>(top_exponent >> 23) - static_cast<int32_t>(bottom_exponent >> 23);
    const float result = static_cast<float>(static_cast<int32_t>(quotient)) * 0x1p-26F * power_of_two(exponent / 2) *
                         power_of_two(exponent - exponent / 2);
    return ((top ^ bottom) & kSignBit) != 0 ? -result : result;
}

/// Within two units in the last place.
[[gnu::noinline]] inline float square_root(float x) {
    if (const bool is_normal = x >= 0x1p-126F && x < kInfinity; !is_normal) {
        return x < 0 ? __builtin_nanf("") : x;
    }
    // Halving the exponent is right to 6%, and each of Heron's steps doubles the digits.
    auto root = bits_as<float>((bits_as<uint32_t>(x) >> 1) + (kOne >> 1));
    for (int step = 0; step < 3; ++step) {
        root = 0.5F * (root + divide(x, root));
    }
    return root;
}

/// Subnormal halves go through an integer, since some chips flush subnormal floats to zero.
NPU_INLINE float widen_half(uint16_t half) {
    const uint32_t sign = (half & 0x8000U) << 16;
    const uint32_t rest = half & 0x7fffU;
    if (rest < 0x0400) {
        return bits_as<float>(sign | bits_as<uint32_t>(static_cast<float>(static_cast<int32_t>(rest)) * 0x1p-24F));
    }
    const uint32_t rebias = rest >= 0x7c00 ? 255 - 31 : 127 - 15;
    return bits_as<float>(sign | ((rest << 13) + (rebias << 23)));
}

/// Rounds to the nearest, ties to even.
NPU_INLINE uint16_t narrow_half(float value) {
    const uint32_t sign = (bits_as<uint32_t>(value) >> 16) & 0x8000U;
    const uint32_t rest = bits_as<uint32_t>(value) & ~kSignBit;
    uint32_t half = 0;
    if (rest > kExponentBits) {
        half = 0x7e00;
    } else if (rest >= bits_as<uint32_t>(65520.0F)) {
        half = 0x7c00;
    } else if (rest < bits_as<uint32_t>(0x1p-14F)) {
        // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
        half = bits_as<uint32_t>(bits_as<float>(rest) + 0.5F) - bits_as<uint32_t>(0.5F);
    } else {
        half = (rest - ((127U - 15) << 23) + 0x0fff + ((rest >> 13) & 1)) >> 13;
    }
    return static_cast<uint16_t>(sign | half);
}

/// Applies a scalar function to each lane. The arrays keep compilers from unrolling the lanes into registers.
template <class To, class Lane, class... From>
NPU_INLINE To by_lane(Lane lane, const From*... from) {
    decltype(lane(*from...)) to[kLanes];
#pragma GCC unroll 1
    for (uint32_t i = 0; i < kLanes; ++i) {
        to[i] = lane(load<From>(from + i)...);
    }
    return load<To>(to);
}

NPU_INLINE Floats widen_halves(Shorts halves) {
    return by_lane<Floats>([](uint16_t half) { return widen_half(half); }, reinterpret_cast<const uint16_t*>(&halves));
}

NPU_INLINE Shorts narrow_halves(Floats values) {
    return by_lane<Shorts>([](float value) { return narrow_half(value); }, reinterpret_cast<const float*>(&values));
}

NPU_INLINE Floats divide(Floats dividend, Floats divisor) {
    return by_lane<Floats>([](float a, float b) { return divide(a, b); }, reinterpret_cast<const float*>(&dividend),
                           reinterpret_cast<const float*>(&divisor));
}

}  // namespace npu::kernels::inline NPU_ISA::soft
