// Code for the elementary functions, good to a few units in the last place. Each may overwrite kA, kB, kC and kT.
#pragma once

#include "targets/tensix/device/vector/code.h"

namespace npu::tensix::device::vector {

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kLeastNan = __builtin_bit_cast(float, 0x7f800001U);
inline constexpr float kLeastNormal = 0x1p-126F;
inline constexpr uint32_t kExponentBits = 0x7f800000;

/// Adding this rounds to an integer, which then stands in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

/// What kLeastPower holds: `exponential` gives exactly 0 from here down.
inline constexpr float kLeastPowerValue = -88;

/// The coefficients start with the highest. `to` is not `x`.
template <uint32_t Count>
constexpr void polynomial(Code& code, Register to, Register x, const float (&coefficients)[Count]) {
    code.set(kT, coefficients[0]);
    code.set(code.spare(to), coefficients[1]);
    code.multiply_add(to, x, kT, code.spare(to));
    for (uint32_t i = 2; i < Count; ++i) {
        if (coefficients[i] == 0 || coefficients[i] == 1) {
            code.multiply_add(to, to, x, coefficients[i] == 0 ? kZero : kOne);
        } else {
            code.set(kT, coefficients[i]);
            code.multiply_add(to, to, x, kT);
        }
    }
}

/// kA = min(kA, limit). Overwrites only kB.
constexpr void cap(Code& code, float limit) {
    code.set(kB, limit);
    code.order(kA, kB);
}

/// Overwrites kS.
constexpr void pass_on_nan(Code& code, Register to, Register x) {
    code.where_magnitude(x, Compares::AtLeast, kLeastNan, [&] { code.move(to, x); });
}

/// kA = factor * e^kA, for kA up to 88. Without `splits_ln2`, the error grows to that of rounding kA itself.
constexpr void exponential(Code& code, float factor = 1, bool splits_ln2 = false) {
    code.order(kLeastPower, kA);
    code.set(kT, kRounder + 127);
    code.multiply_add(kB, kA, kLog2E, kT);  // the biased exponent of 2^n, in the low bits
    code.set(code.spare(kC), -1);
    code.multiply_add(kC, kB, code.spare(kC), kT);  // -n
    code.shift(kB, 23);
    if (splits_ln2) {
        code.set(kT, 0.693359375F);
        code.multiply_add(kA, kC, kT, kA);
        code.set(kT, -2.12194440e-4F);
        code.multiply_add(kA, kC, kT, kA);
    }
    code.multiply_add(kA, kA, kLog2E, splits_ln2 ? kZero : kC);
    // A minimax fit of 2^f from -1/2 to 1/2, within 2e-7. The first three are halves, which load in one instruction.
    polynomial(code, kC, kA,
               {0x1.5bcp-10F * factor, 0x1.3dp-7F * factor, 0x1.c6cp-5F * factor, 0x1.ebf9a6p-3F * factor,
                0x1.62e412p-1F * factor, factor});
    code.multiply(kA, kC, kB);
}

/// kB = 1 / kA for kA from 2^-126 to 2^125, and 0 from there to 1.5 * 2^126. It leaves -kA in kA.
constexpr void reciprocal(Code& code) {
    // Negating the bits of a float roughly negates its logarithm. This is within 5.1%.
    code.set_bits(kT, 0x7ef30000);
    code.move(kB, kA);
    code.subtract_from_integer(kB, kT);
    code.negate(kA, kA);
    // One step that cubes the error, and one that squares it.
    code.multiply_add(kC, kA, kB, kOne);
    code.multiply_add(kC, kC, kC, kC);
    code.multiply_add(kB, kB, kC, kB);
    code.multiply_add(kC, kA, kB, kOne);
    code.multiply_add(kB, kB, kC, kB);
}

/// kB = 1 / sqrt(kA) for a positive and finite kA, which it keeps. The first guess is within 3.5%.
constexpr void inverse_root(Code& code, uint32_t newton_steps) {
    code.set_bits(kT, 0x5f370000);
    code.magnitude(kB, kA);
    code.shift(kB, -1);
    code.subtract_from_integer(kB, kT);
    for (uint32_t step = 0; step < newton_steps; ++step) {
        code.multiply(kC, kA, kB);
        code.multiply(kC, kC, kB);
        code.multiply(kC, -0.5F);
        code.add(kC, 1.5F);
        code.multiply(kB, kB, kC);
    }
}

/// kB = 1 / (1 + e^kA). It does not pass on a NaN.
constexpr void falling_sigmoid(Code& code) {
    cap(code, 87.5F);  // where the reciprocal is 0
    exponential(code);
    code.add(kA, 1);
    reciprocal(code);
}

/// kB = tanh(x), where `fetch` puts x in kA. Overwrites kS.
template <class Fetch>
constexpr void hyperbolic_tangent(Code& code, Fetch fetch) {
    fetch();
    code.multiply(kA, -2);
    falling_sigmoid(code);
    code.multiply(kB, 2);
    code.add(kB, -1);
    fetch();
    code.multiply(kC, kA, kA);
    // Near zero the closed form cancels, so use the series.
    code.where_magnitude(kA, Compares::Below, 0.3125F, [&] {
        polynomial(code, kB, kC, {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1});
        code.multiply(kB, kB, kA);
    });
    pass_on_nan(code, kB, kA);
}

/// kA = the half whose bits are the upper ones of kA. Overwrites kS.
constexpr void widen(Code& code) {
    code.magnitude(kB, kA);
    code.shift(kB, -3);
    code.add_to_exponent(kB, 127 - 15);
    // That gave a subnormal a leading one. Taking it out gives less, and for any other half gives more.
    polynomial(code, kC, kB, {2, -0x1p-14F});
    code.order(kB, kC);
    code.where_magnitude(kB, Compares::AtLeast, 0x1p16F, [&] { code.set_exponent(kB, 255); });
    code.take_magnitude(kA, kB);
}

enum class Fold : uint8_t { Sum, Maximum };

/// Gives each lane of kS the sum or the maximum of all its lanes.
constexpr void fold_lanes(Code& code, Fold fold) {
    const auto take = [&](Register other) { fold == Fold::Sum ? code.add(kS, kS, other) : code.order(other, kS); };
    code.move(kC, kS);
    code.move(kT, kS);
    code.transpose();
    take(even(kC));
    take(odd(kC));
    take(kT);
    // From the longest distance down, all lanes add the same pairs, and so round alike.
    for (uint32_t distance = 4; distance != 0; distance /= 2) {
        for (uint32_t step = 0; step < distance; ++step) {
            code.rotate_lanes(kT, step == 0 ? kS : kT);
        }
        take(kT);
    }
}

}  // namespace npu::tensix::device::vector
