// Builds the activations from the chip's base-2 exponential and its reciprocal.
#include "targets/et/device/activation.h"

#include "targets/et/device/lanes.h"

namespace npu::et {
namespace {

constexpr auto kOne = temporary<0>;
constexpr auto kConstant = temporary<1>;
constexpr auto kWork = temporary<2>;

/// Turns the work register from -t * log2(e) into the sigmoid of t.
NPU_INLINE void finish_sigmoid() {
    exp2(kWork, kWork);
    add(kWork, kWork, kOne);
    reciprocal(kWork, kWork);
}

void apply_sigmoid(float minus_slope_log2, bool times_x) {
    splat(kConstant, minus_slope_log2);
    pairwise<0>([&](auto x) {
        multiply(kWork, x, kConstant);
        finish_sigmoid();
        if (times_x) {
            multiply(x, x, kWork);
        } else {
            copy(x, kWork);
        }
    });
}

/// (1 + tanh(t)) / 2 is sigmoid(2t), and the constant is 2 sqrt(2 / pi).
void apply_gelu() {
    constexpr float kLinear = -1.59576912F * kLog2E;
    constexpr float kCubic = kLinear * 0.044715F;
    constexpr auto cubic = temporary<3>;
    splat(kConstant, kLinear);
    splat(cubic, kCubic);
    pairwise<0>([&](auto x) {
        multiply(kWork, x, x);
        multiply_add(kWork, kWork, cubic, kConstant);
        multiply(kWork, kWork, x);
        finish_sigmoid();
        multiply(x, x, kWork);
    });
}

/// The normal distribution's tail, from formula 7.1.26 of Abramowitz and Stegun, with its coefficients halved.
constexpr float kSeries[] = {0.5307027145F, -0.7265760135F, 0.7107068705F, -0.142248368F, 0.127414796F};

void apply_exact_gelu() {
    constexpr float kSlope = 0.3275911F * 0.70710678F;
    constexpr float kMinusHalfLog2E = -0.5F * kLog2E;
    constexpr auto tail = temporary<3>;
    constexpr auto is_positive = temporary<4>;
    pairwise<0>([&](auto x) {
        magnitude(kWork, x);
        splat(kConstant, kSlope);
        multiply_add(kWork, kWork, kConstant, kOne);
        reciprocal(kWork, kWork);
        clear(tail);
        for (const float coefficient : kSeries) {
            splat(kConstant, coefficient);
            add(tail, tail, kConstant);
            multiply(tail, tail, kWork);
        }
        splat(kConstant, kMinusHalfLog2E);
        multiply(kWork, x, x);
        multiply(kWork, kWork, kConstant);
        exp2(kWork, kWork);
        multiply(tail, tail, kWork);
        clear(kConstant);
        is_less(is_positive, kConstant, x);
        subtract(kWork, kOne, tail);
        replace_where(tail, is_positive, kWork);
        multiply(x, x, tail);
    });
}

/// The chip's maximum would drop a NaN.
void apply_relu() {
    pairwise<0>([](auto x) {
        clear(kConstant);
        is_less(kWork, x, kConstant);
        replace_where(x, kWork, kConstant);
    });
}

}  // namespace

void activate(Activation activation) {
    constexpr float kQuick = -1.702F * kLog2E;
    splat(kOne, 1.0F);
    switch (activation) {
    case Activation::Relu: apply_relu(); break;
    case Activation::Sigmoid: apply_sigmoid(-kLog2E, false); break;
    case Activation::Silu: apply_sigmoid(-kLog2E, true); break;
    case Activation::GeluQuick: apply_sigmoid(kQuick, true); break;
    case Activation::Gelu: apply_gelu(); break;
    case Activation::GeluErf: apply_exact_gelu(); break;
    default: break;
    }
}

}  // namespace npu::et
