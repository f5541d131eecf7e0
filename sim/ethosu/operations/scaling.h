// The NPU's fixed-point arithmetic: scales, the three roundings, saturation and wrapping.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "sim/ethosu/operation.h"

namespace npu::sim::ethosu {

/// Holds any accumulator times any multiplier.
using Wide = __int128_t;

/// `Double` rounds twice, as gemmlowp does: half up at this bit, and then half away from zero.
inline constexpr uint32_t kFirstRoundingShift = 31;

/// `value` / 2^`shift`. Both `value` and 2^`shift` must leave `Integer`'s two highest bits free.
template <typename Integer>
[[nodiscard]] constexpr Integer shift_right(Integer value, uint32_t shift, Rounding rounding) {
    const Integer unit = Integer{1} << shift;
    const Integer sign = value >> (8 * sizeof value - 1);  // 0 or -1: a branch on data would be mispredicted
    if (rounding == Rounding::Truncate) {
        return (value + (sign & (unit - 1))) >> shift;
    }
    if (rounding == Rounding::Double && shift > kFirstRoundingShift) {
        value += (sign | 1) * (Integer{1} << (kFirstRoundingShift - 1));
    }
    return (value + (unit >> 1)) >> shift;
}

/// 32-bit operands have none.
[[nodiscard]] constexpr int32_t operand_zero_point(const FeatureMap& map) {
    return map.type.bytes < 4 ? map.zero_point : 0;
}

/// What an accumulator keeps of a sum.
[[nodiscard]] constexpr int64_t wrap(int64_t sum, Accumulator accumulator) {
    const int spare_bits = accumulator == Accumulator::Int40 ? 24 : 32;
    return sum << spare_bits >> spare_bits;
}

template <typename Narrow, typename Integer>
[[nodiscard]] constexpr Narrow saturate(Integer value) {
    return static_cast<Narrow>(
        std::clamp<Integer>(value, std::numeric_limits<Narrow>::min(), std::numeric_limits<Narrow>::max()));
}

/// `value` x `scale`, saturated. The shift may be up to 126.
[[nodiscard]] constexpr int32_t rescale(int64_t value, Scale scale, Rounding rounding) {
    constexpr int64_t kSmall = int64_t{1} << 30;
    if (value > -kSmall && value < kSmall && scale.shift < 62) [[likely]] {
        return saturate<int32_t>(shift_right(value * scale.multiplier, scale.shift, rounding));
    }
    return saturate<int32_t>(shift_right(Wide{value} * scale.multiplier, scale.shift, rounding));
}

}  // namespace npu::sim::ethosu
