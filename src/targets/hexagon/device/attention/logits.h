// Turns a tile's scores into the weights of its values, in fixed point.
#pragma once

#include "kernels/math/functions.h"
#include "targets/hexagon/device/hvx/exponential.h"
#include "targets/hexagon/device/hvx/halves.h"
#include "targets/hexagon/device/matmul/sums.h"

namespace npu::hexagon {

inline constexpr auto kMinusInfinity = static_cast<int16_t>(0xfc00);

/// The weights of 64 keys: each value * 2^power, with values of at most 2^14.
struct KeyWeights {
    Both values;
    Int32s power;  // the same in every lane
};

class Logits {
public:
    NPU_INLINE explicit Logits(const LogitParameters& parameters)
        : is_capped_(parameters.softcap != 0),
          // cap * tanh(x / cap) is cap * (2 sigmoid(2x / cap) - 1).
          scale_(Wide::of(kLog2E *
                          (is_capped_ ? kernels::divide(2 * parameters.scale, parameters.softcap) : parameters.scale))),
          cap_(Wide::of(kLog2E * parameters.softcap)) {}

    /// `power` is what the scores lack. `mask` is F16, in the order of the keys, and not all minus infinity.
    NPU_INLINE KeyWeights weigh(const Sums& scores, int32_t power, Int16s mask, float slope) {
        const Halves<Type::F16> parts{Int16s(NPU_HVX(vshuffh)(Int32s(mask)))};
        const Int16s mantissas = parts.with_sign(parts.size);
        const Int16s exponents = parts.marked_exponent();
        const Wide mask_scale = Wide::of(kLog2E * slope);
        Both logits;
#pragma unroll
        for (uint32_t half = 0; half < 2; ++half) {
            const Wide score = capped(scores.wide(half, power).normalised() * scale_);
            const Wide bias =
                mask_scale * Wide::of_integers(signed_half(mantissas, half) * (1 << 16),
                                               signed_half(exponents, half) - 16 - Halves<Type::F16>::kBias);
            const Int32s is_masked = signed_half(parts.bits, half) == kMinusInfinity;
            const Int32s excess = greater(score.excess(kPoint, 3), bias.excess(kPoint, 2));
            trouble_ = is_masked ? trouble_ : greater(trouble_, excess);
            logits.half[half] = is_masked ? splat_words(kMasked) : score.fixed(kPoint) + bias.fixed(kPoint);
        }
        const Int32s top = (greatest_of(greater(logits.half[0], logits.half[1])) >> kPoint) - 13;
        const auto weight = [&](Int32s logit) {
            const Wide exact = power_of_two<kPoint>(logit);
            return (Wide{exact.mantissa, exact.exponent - top}.fixed(1) + 1) >> 1;
        };
        return {{weight(logits.half[0]), weight(logits.half[1])}, top};
    }

    /// Positive in some lane if a logit was too large for fixed point, or not finite.
    [[nodiscard]] NPU_INLINE Int32s trouble() const { return trouble_; }

private:
    // Logits are in powers of two. A score must be below 2^16, and a mask below 2^17, as any finite F16 is.
    static constexpr int32_t kPoint = 12;
    static constexpr int32_t kMasked = -(1 << 30);

    [[nodiscard]] NPU_INLINE Wide capped(const Wide& score) const {
        if (!is_capped_) {
            return score;
        }
        const Wide result = cap_ * Wide::of_integers(binary_sigmoid(score).fixed(30) - (1 << 29), splat_words(-29));
        return {result.mantissa, score.exponent > kNotFinite / 2 ? score.exponent : result.exponent};
    }

    bool is_capped_;
    Wide scale_;
    Wide cap_;
    Int32s trouble_ = {};
};

}  // namespace npu::hexagon
