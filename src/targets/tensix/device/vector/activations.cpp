// The vector unit's code for each activation. Each function here leaves its result in kB.
#include "targets/tensix/device/vector/activations.h"

#include "targets/tensix/device/vector/functions.h"

namespace npu::tensix::device::vector {
namespace {

constexpr void fetch(Code& code) {
    code.load(kA, Stream::X);
}

constexpr void keep_nan(Code& code) {
    fetch(code);
    pass_on_nan(code, kB, kA);
}

constexpr void times_input(Code& code) {
    fetch(code);
    code.multiply(kB, kB, kA);
}

constexpr void relu(Code& code) {
    code.load(kB, Stream::X);
    code.order(kZero, kB);
}

constexpr void sigmoid_of_multiple(Code& code, float factor) {
    fetch(code);
    code.set(kT, -factor);
    code.multiply(kA, kA, kT);
    falling_sigmoid(code);
}

constexpr void sigmoid(Code& code) {
    sigmoid_of_multiple(code, 1);
    keep_nan(code);
}

constexpr void tangent(Code& code) {
    hyperbolic_tangent(code, [&] { fetch(code); });
}

constexpr void silu(Code& code) {
    sigmoid_of_multiple(code, 1);
    times_input(code);
}

constexpr void gelu_quick(Code& code) {
    sigmoid_of_multiple(code, 1.702F);
    times_input(code);
}

constexpr void gelu(Code& code) {
    // (1 + tanh(t)) / 2 is sigmoid(2t), and the constant is 2 sqrt(2 / pi).
    constexpr float kSlope = 1.59576912F;
    fetch(code);
    code.multiply(kB, kA, kA);
    polynomial(code, kC, kB, {-kSlope * 0.044715F, -kSlope});
    code.multiply(kA, kA, kC);
    falling_sigmoid(code);
    times_input(code);
}

/// relu(x) - |x| * P(a normal variable > |x|)
constexpr void gelu_erf(Code& code) {
    const auto fetch_distance = [&] {
        fetch(code);
        code.magnitude(kA, kA);
        cap(code, 16);
    };
    fetch_distance();
    // The logarithm of that probability: a minimax fit that makes the result good to 5e-8, and falls all the way.
    polynomial(code, kC, kA,
               {-7.66648498e-7F, 1.30849867e-5F, -6.32023221e-5F, -2.47185002e-4F, 5.08172018e-3F, -3.65033522e-2F,
                -0.318266362F, -0.797888219F, -0.693147181F});
    code.move(kA, kC);
    exponential(code);
    code.negate(kC, kA);
    fetch_distance();
    relu(code);
    code.multiply_add(kB, kA, kC, kB);
    keep_nan(code);
}

/// As the square of e^(x / 2), it is finite up to the largest float.
constexpr void full_exponential(Code& code) {
    fetch(code);
    code.multiply(kA, 0.5F);
    cap(code, 64);
    exponential(code, 1, true);
    code.multiply(kB, kA, kA);
    keep_nan(code);
}

constexpr void exponential_minus_one(Code& code) {
    full_exponential(code);
    code.add(kB, -1);
    // Near zero the difference cancels, so use the series.
    polynomial(code, kC, kA, {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 0});
    code.where_magnitude(kA, Compares::Below, 0.25F, [&] { code.move(kB, kC); });
}

constexpr void elu(Code& code) {
    exponential_minus_one(code);
    code.where(kA, Is::NotNegative, [&] { code.move(kB, kA); });
}

constexpr void hard_sigmoid(Code& code) {
    code.load(kB, Stream::X);
    code.add(kB, 3);
    code.set(kT, 1.0F / 6);
    code.multiply(kB, kB, kT);
    code.order(kZero, kB);
    code.order(kB, kOne);
    keep_nan(code);
}

constexpr void hard_swish(Code& code) {
    hard_sigmoid(code);
    code.multiply(kB, kB, kA);
}

/// relu(x) + log(1 + e^-|x|)
constexpr void softplus(Code& code) {
    fetch(code);
    code.magnitude(kA, kA);
    code.negate(kA, kA);
    exponential(code, 1, true);
    // A minimax fit of log(1 + s) / s from 0 to 1, within 5e-8.
    polynomial(code, kC, kA,
               {5.36481105e-3F, -3.00657433e-2F, 7.92044625e-2F, -0.137537971F, 0.191536531F, -0.248571634F,
                0.333213240F, -0.499996483F, 1});
    relu(code);
    code.multiply_add(kB, kC, kA, kB);
    keep_nan(code);
}

constexpr void sign(Code& code) {
    fetch(code);
    code.move(kB, kA);
    code.take_magnitude(kB, kOne);
    code.where_magnitude(kA, Compares::Below, __builtin_bit_cast(float, 1U), [&] { code.move(kB, kZero); });
    code.where_magnitude(kA, Compares::AtLeast, kLeastNan, [&] { code.move(kB, kZero); });
}

constexpr void step(Code& code) {
    sign(code);
    code.order(kZero, kB);
}

constexpr void absolute(Code& code) {
    fetch(code);
    code.magnitude(kB, kA);
}

constexpr void negate(Code& code) {
    fetch(code);
    code.negate(kB, kA);
}

constexpr void square(Code& code) {
    fetch(code);
    code.multiply(kB, kA, kA);
}

/// For a function of positive numbers that keeps infinity, with its argument in kA.
constexpr void mend_ends(Code& code, float at_zero) {
    code.where_magnitude(kA, Compares::AtLeast, kInfinity, [&] { code.move(kB, kA); });
    code.where(kA, Is::Negative, [&] { code.set(kB, __builtin_nanf("")); });
    code.where_magnitude(kA, Compares::Below, kLeastNormal, [&] { code.set(kB, at_zero); });
}

constexpr void square_root(Code& code) {
    fetch(code);
    inverse_root(code, 2);
    // The last step corrects the root itself, so that squares have exact ones.
    code.multiply(kC, kA, kB);
    code.negate(kD, kC);
    code.multiply_add(kD, kD, kC, kA);
    code.multiply(kB, 0.5F);
    code.multiply_add(kB, kD, kB, kC);
    mend_ends(code, 0);
}

constexpr void logarithm(Code& code) {
    // x = 2^n (1 + f), with 1 + f between the roots of 1/2 and of 2.
    constexpr uint32_t kRootOfHalf = bits_of(0.70710678F);
    code.load(kC, Stream::X);
    code.set_bits(kT, bits_of(1) - kRootOfHalf);
    code.add_integer(kC, kT);
    code.mantissa(kA, kC);
    code.set_bits(kT, kRootOfHalf);
    code.add_integer(kA, kT);
    code.add(kA, -1);
    code.shift(kC, -23);
    code.integer_to_float(kC);
    code.add(kC, -127);
    // The fit of kernels/math/functions.cpp.
    polynomial(code, kB, kA,
               {0.0850695372F, -0.141974717F, 0.149509788F, -0.165879488F, 0.199605972F, -0.250009686F, 0.333339721F,
                -0.5F, 1, 0});
    code.set(kT, 0.693147181F);
    code.multiply_add(kB, kC, kT, kB);
    fetch(code);
    mend_ends(code, -kInfinity);
}

/// From here up, floats have no fraction.
constexpr float kLeastWhole = 0x1p23F;

/// kB = floor(kA), and keeps kA.
constexpr void round_down(Code& code) {
    code.magnitude(kC, kA);
    code.add(kC, kLeastWhole);
    code.add(kC, -kLeastWhole);
    code.move(kB, kA);
    code.take_magnitude(kB, kC);
    code.subtract(kC, kA, kB);
    code.where(kC, Is::Negative, [&] { code.add(kB, -1); });
    code.where_magnitude(kA, Compares::AtLeast, kLeastWhole, [&] { code.move(kB, kA); });
}

constexpr void floor(Code& code) {
    fetch(code);
    round_down(code);
}

constexpr void ceiling(Code& code) {
    fetch(code);
    code.negate(kA, kA);
    round_down(code);
    code.negate(kB, kB);
}

template <bool ToNearest>
constexpr void round_magnitude(Code& code) {
    fetch(code);
    code.magnitude(kA, kA);
    round_down(code);
    if (ToNearest) {
        code.subtract(kC, kA, kB);
        code.where_magnitude(kC, Compares::AtLeast, 0.5F, [&] { code.add(kB, 1); });
    }
    code.move(kC, kB);
    code.load(kB, Stream::X);
    code.take_magnitude(kB, kC);
}

template <Source Compute>
constexpr void in_place(Code& code) {
    Compute(code);
    code.store(Stream::X, kB);
}

template <Source Compute>
constexpr Pass kPass = sweep<in_place<Compute>>;

}  // namespace

Pass pass_of(Activation activation) {
    switch (activation) {
    case Activation::None: break;
    case Activation::Relu: return kPass<relu>;
    case Activation::Sigmoid: return kPass<sigmoid>;
    case Activation::Tanh: return kPass<tangent>;
    case Activation::Silu: return kPass<silu>;
    case Activation::Gelu: return kPass<gelu>;
    case Activation::GeluErf: return kPass<gelu_erf>;
    case Activation::GeluQuick: return kPass<gelu_quick>;
    case Activation::Elu: return kPass<elu>;
    case Activation::HardSigmoid: return kPass<hard_sigmoid>;
    case Activation::HardSwish: return kPass<hard_swish>;
    case Activation::Softplus: return kPass<softplus>;
    case Activation::Step: return kPass<step>;
    case Activation::Sign: return kPass<sign>;
    case Activation::Absolute: return kPass<absolute>;
    case Activation::Negate: return kPass<negate>;
    case Activation::Square: return kPass<square>;
    case Activation::SquareRoot: return kPass<square_root>;
    case Activation::Exponential: return kPass<full_exponential>;
    case Activation::ExponentialMinusOne: return kPass<exponential_minus_one>;
    case Activation::Logarithm: return kPass<logarithm>;
    case Activation::Floor: return kPass<floor>;
    case Activation::Ceiling: return kPass<ceiling>;
    case Activation::Round: return kPass<round_magnitude<true>>;
    case Activation::Truncate: return kPass<round_magnitude<false>>;
    }
    return nullptr;
}

}  // namespace npu::tensix::device::vector
