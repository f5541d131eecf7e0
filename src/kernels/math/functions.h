// Elementary functions and activations, good to a few units in the last place.
#pragma once

#include "kernels/math/platform.h"
#include "program/parameters.h"

namespace npu::kernels::inline NPU_ISA {

inline constexpr float kLn2 = 0.69314718F;

/// A float from 2^23 to 2^24 has no fraction. Adding this rounds to an integer, which then stands in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

/// e^x for x up to 88. It is 0 below -87, where the result would be subnormal.
NPU_INLINE Floats bounded_exponential(Floats x) {
    const Floats rounded = x * 1.44269504F + kRounder;
    const Floats n = rounded - kRounder;
    const Floats r = x - n * 0.693359375F + n * 2.12194440e-4F;  // ln 2 in two parts, of which the first is short
    Floats series = r * (1.0F / 720) + 1.0F / 120;
    series = series * r + 1.0F / 24;
    series = series * r + 1.0F / 6;
    series = series * r + 0.5F;
    series = series * r + 1.0F;
    series = series * r + 1.0F;
    const auto power = bits_as<Floats>((bits_as<Words>(rounded) + 127) << 23);
    return x < -87.0F ? Floats{} : series * power;
}

NPU_INLINE Floats exponential(Floats x) {
    return x > 88.0F ? splat(kInfinity) : bounded_exponential(x);
}

[[gnu::noinline]] inline float exponential(float x) {
    return exponential(splat(x))[0];
}

/// x / (1 + e^-t)
NPU_INLINE Floats times_sigmoid(Floats x, Floats t) {
    return divide(x, 1.0F + exponential(-t));
}

NPU_INLINE Floats hyperbolic_tangent(Floats x) {
    // Near zero the closed form cancels, so use the series.
    const Floats square = x * x;
    const Floats series =
        x + x * square * (-1.0F / 3 + square * (2.0F / 15 + square * (-17.0F / 315 + square * (62.0F / 2835))));
    return square < 0.09F ? series : times_sigmoid(splat(2), x + x) - 1.0F;
}

[[gnu::noinline]] inline float hyperbolic_tangent(float x) {
    return hyperbolic_tangent(splat(x))[0];
}

/// The normal distribution function, from formula 7.1.26 of Abramowitz and Stegun: within 1e-7.
NPU_INLINE Floats normal_distribution(Floats x) {
    const Floats z = magnitude(x) * 0.70710678F;
    const Floats t = divide(splat(1), 1.0F + 0.3275911F * z);
    const Floats series =
        t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    const Floats tail = 0.5F * series * bounded_exponential(-z * z);
    return x < 0.0F ? tail : 1.0F - tail;
}

/// The natural one.
float logarithm(float x);

/// log(1 + e^x)
float softplus(float x);

/// Adds to each of `columns` sums its column of `count` rows, each row times its weight. Rows are `pitch` bytes apart.
void add_weighted_rows(const float* weights, uint32_t count, const uint8_t* rows, size_t pitch, float* sums,
                       uint32_t columns);

/// out = activation(in), times `factor` unless that is null. `out` may be either input.
void activate(Activation activation, const float* in, const float* factor, float* out, uint32_t count);

/// The ALiBi slope of a head.
float alibi_slope(float max_bias, uint32_t head, uint32_t heads);

struct Rotation {
    float cosine;
    float sine;
};

/// Accurate for angles up to 2^31 radians, which long contexts approach.
Rotation rotation_by(float angle);

}  // namespace npu::kernels::inline NPU_ISA
