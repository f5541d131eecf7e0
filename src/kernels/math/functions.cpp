// The functions that are too large to inline.
#include "kernels/math/functions.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

// Out of line, so that the activations don't share one large stack frame.
template <class Function>
[[gnu::noinline]] void apply(const float* in, const float* factor, float* out, uint32_t count, Function function) {
    for_each_vector(count, [&](auto at) {
        const Floats value = function(at.get(in));
        at.put(out, factor != nullptr ? value * at.get(factor) : value);
    });
}

/// |angle| in units of 2^-32 turns, modulo one turn. Integers keep the digits that a float remainder would lose.
uint32_t turns_in(float angle) {
    constexpr uint64_t kTurnsPerRadian = 0x28be60db9391054a;  // 2^64 / (2 pi)
    const auto bits = bits_as<uint32_t>(angle);
    const uint64_t significand = (bits & 0x007fffffU) | 0x00800000U;
    const int32_t exponent = static_cast<int32_t>((bits >> 23) & 0xff) - 150;
    const uint64_t turns =
        significand * (kTurnsPerRadian >> 32) + ((significand * (kTurnsPerRadian & 0xffffffffU)) >> 32);
    return static_cast<uint32_t>(exponent < 0 ? turns >> lesser(-exponent, 63) : turns << lesser(exponent, 63));
}

}  // namespace

void activate(Activation activation, const float* in, const float* factor, float* out, uint32_t count) {
    const auto with = [&](auto function) { apply(in, factor, out, count, function); };
    switch (activation) {
    case Activation::None: with([](Floats x) { return x; }); break;
    case Activation::Relu: with([](Floats x) { return greater(Floats{}, x); }); break;
    case Activation::Sigmoid: with([](Floats x) { return times_sigmoid(splat(1), x); }); break;
    case Activation::Tanh: with([](Floats x) { return hyperbolic_tangent(x); }); break;
    case Activation::Silu: with([](Floats x) { return times_sigmoid(x, x); }); break;
    case Activation::GeluErf: with([](Floats x) { return x * normal_distribution(x); }); break;
    case Activation::GeluQuick: with([](Floats x) { return times_sigmoid(x, 1.702F * x); }); break;
    case Activation::Gelu:
        // (1 + tanh(t)) / 2 is sigmoid(2t), and the constant is 2 sqrt(2 / pi).
        with([](Floats x) { return times_sigmoid(x, 1.59576912F * x * (1.0F + 0.044715F * x * x)); });
        break;
    }
}

float alibi_slope(float max_bias, uint32_t head, uint32_t heads) {
    if (!(max_bias > 0)) {
        return 1;
    }
    // Heads up to a power of two form a geometric series, and the rest take the half steps of that series.
    uint32_t series = 1;
    while (series <= heads / 2) {
        series *= 2;
    }
    const float steps = head < series ? static_cast<float>(head) + 1 : static_cast<float>(head - series) + 0.5F;
    return exponential(-kLn2 * divide(max_bias * steps, static_cast<float>(series)));
}

Rotation rotation_by(float angle) {
    const uint32_t turns = angle < 0 ? 0 - turns_in(angle) : turns_in(angle);
    const uint32_t quadrant = (turns + (1U << 29)) >> 30;
    // Multiplying by zero carries over a NaN or an infinity, which the integers lost.
    const float x = static_cast<float>(static_cast<int32_t>(turns - (quadrant << 30))) * 1.46291808e-9F + angle * 0;
    const float xx = x * x;
    const float sine = x + x * xx * (-1.0F / 6 + xx * (1.0F / 120 + xx * (-1.0F / 5040 + xx * (1.0F / 362880))));
    const float cosine = 1 + xx * (-0.5F + xx * (1.0F / 24 + xx * (-1.0F / 720 + xx * (1.0F / 40320))));
    const Rotation turned = (quadrant & 1) != 0 ? Rotation{-sine, cosine} : Rotation{cosine, sine};
    return (quadrant & 2) != 0 ? Rotation{-turned.cosine, -turned.sine} : turned;
}

}  // namespace npu::kernels::inline NPU_ISA
