// Adds up terms of any size in integers, for the 64 rows of a panel.
#pragma once

#include "targets/hexagon/device/hvx/wide.h"

namespace npu::hexagon {

/// Each lane is value * 2^exponent, with the exponent of its largest term. Terms leave room for all the others, so the
/// sum can't overflow. Word l of a vector of halves belongs to rows l and l + 32.
struct Sums {
    Both value;
    Int16s exponent;

    NPU_INLINE static Sums zero() { return {{}, splat_shorts(-kNotFinite)}; }

    NPU_INLINE void add(const Both& term, Int16s power) {
        const Int16s top = greater(exponent, power);
        const auto old_shift = Int32s(lesser(top - exponent, splat_shorts(31)));
        const auto new_shift = Int32s(lesser(top - power, splat_shorts(31)));
        value.half[0] = shift_right(value.half[0], old_shift) + shift_right(term.half[0], new_shift);
        value.half[1] = shift_right(value.half[1], Int32s(join_upper(old_shift, old_shift))) +
                        shift_right(term.half[1], Int32s(join_upper(new_shift, new_shift)));
        exponent = top;
    }

    /// 32 of the sums, times 2^power.
    [[nodiscard]] NPU_INLINE Wide wide(uint32_t half, int32_t power) const {
        return Wide::of_integers(value.half[half], signed_half(exponent, half) + power);
    }
};

/// The sums of a whole product. `Sums` is coarse where one term is far below its bound and the others are small, and
/// rounds down, so each takes only one group's terms.
struct Totals {
    Wide half[2];

    /// Takes the sums, times 2^power, or adds them unless they are the first.
    NPU_INLINE void take(const Sums& sums, int32_t power, bool is_first) {
        Wide parts[2] = {sums.wide(0, power), sums.wide(1, power)};
        if (!is_first) {
            parts[0] = half[0].normalised() + parts[0].normalised();
            parts[1] = half[1].normalised() + parts[1].normalised();
        }
        half[0] = parts[0];
        half[1] = parts[1];
    }
};

}  // namespace npu::hexagon
