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

/// For the functions that take little of any model's time, and are simpler with branches.
template <class Function>
[[gnu::noinline]] void apply_each(const float* in, const float* factor, float* out, uint32_t count, Function function) {
    for (uint32_t i = 0; i < count; ++i) {
        const float value = function(in[i]);
        out[i] = factor != nullptr ? value * factor[i] : value;
    }
}

constexpr uint32_t kSignBit = 0x80000000;
constexpr float kE = 2.71828183F;

/// Unlike `exponential`, it is finite up to the largest float.
float full_exponential(float x) {
    return x > 88 ? exponential(x - 1) * kE : exponential(x);
}

float exponential_minus_one(float x) {
    // Near zero the difference cancels, so use the series.
    if (magnitude(x) < 0.25F) {
        return x + x * x * (0.5F + x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120 + x * (1.0F / 720)))));
    }
    return full_exponential(x) - 1;
}

float hard_sigmoid(float x) {
    return lesser(1.0F, greater(0.0F, (x + 3) * (1.0F / 6)));
}

float sign_of(float x) {
    return static_cast<float>((x > 0 ? 1 : 0) - (x < 0 ? 1 : 0));
}

/// Clears the bits of the fraction, since a conversion would fail beyond 2^31.
float truncate(float x) {
    const auto bits = bits_as<uint32_t>(x);
    const int32_t exponent = static_cast<int32_t>((bits >> 23) & 0xff) - 127;
    return bits_as<float>(bits & (exponent < 0 ? kSignBit : ~(0x007fffffU >> lesser(exponent, 23))));
}

float round_down(float x) {
    const float whole = truncate(x);
    return whole > x ? whole - 1 : whole;
}

float round_to_nearest(float x) {
    const float whole = truncate(x);
    return magnitude(x - whole) >= 0.5F ? whole + sign_of(x) : whole;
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

float logarithm(float x) {
    const bool is_tiny = x < 0x1p-126F;
    const float normal = is_tiny ? x * 0x1p23F : x;
    if (normal == 0) {
        return -kInfinity;
    }
    if (const bool is_positive_and_finite = normal > 0 && normal < kInfinity; !is_positive_and_finite) {
        return normal < 0 ? __builtin_nanf("") : normal;
    }
    // x = 2^n (1 + f), with 1 + f between the roots of 1/2 and of 2.
    const auto bits = bits_as<int32_t>(normal);
    const int32_t exponent = (bits - bits_as<int32_t>(0.70710678F)) >> 23;
    const float f = bits_as<float>(bits - exponent * (1 << 23)) - 1;
    const auto n = static_cast<float>(is_tiny ? exponent - 23 : exponent);
    // Fitted by least squares to what the series has after its second term, which needs no division.
    float rest = f * 0.0850695372F - 0.141974717F;
    rest = rest * f + 0.149509788F;
    rest = rest * f - 0.165879488F;
    rest = rest * f + 0.199605972F;
    rest = rest * f - 0.250009686F;
    rest = rest * f + 0.333339721F;
    return n * kLn2 + (f + f * f * (f * rest - 0.5F));
}

float softplus(float x) {
    const float small = exponential(-magnitude(x));
    const float sum = 1 + small;
    // What the sum rounded away, times roughly the logarithm's slope there.
    const float lost = (small - (sum - 1)) * (1 - 0.5F * small);
    return greater(0.0F, x) + (logarithm(sum) + lost);
}

void add_weighted_rows(const float* weights, uint32_t count, const uint8_t* rows, size_t pitch, float* sums,
                       uint32_t columns) {
    for_each_vector(columns, [&](auto at) {
        Floats sum = at.get(sums);
        for (uint32_t i = 0; i < count; ++i) {
            sum += weights[i] * at.get(reinterpret_cast<const float*>(rows + i * pitch));
        }
        at.put(sums, sum);
    });
}

void activate(Activation activation, const float* in, const float* factor, float* out, uint32_t count) {
    const auto with = [&](auto function) { apply(in, factor, out, count, function); };
    const auto each = [&](auto function) { apply_each(in, factor, out, count, function); };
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
    case Activation::Elu: each([](float x) { return x > 0 ? x : exponential_minus_one(x); }); break;
    case Activation::HardSigmoid: each([](float x) { return hard_sigmoid(x); }); break;
    case Activation::HardSwish: each([](float x) { return x * hard_sigmoid(x); }); break;
    case Activation::Softplus: each([](float x) { return softplus(x); }); break;
    case Activation::Step: each([](float x) { return x > 0 ? 1.0F : 0.0F; }); break;
    case Activation::Sign: each([](float x) { return sign_of(x); }); break;
    case Activation::Absolute: each([](float x) { return __builtin_fabsf(x); }); break;
    case Activation::Negate: with([](Floats x) { return -x; }); break;
    case Activation::Square: with([](Floats x) { return x * x; }); break;
    case Activation::SquareRoot: each([](float x) { return square_root(x); }); break;
    case Activation::Exponential: each([](float x) { return full_exponential(x); }); break;
    case Activation::ExponentialMinusOne: each([](float x) { return exponential_minus_one(x); }); break;
    case Activation::Logarithm: each([](float x) { return logarithm(x); }); break;
    case Activation::Floor: each([](float x) { return round_down(x); }); break;
    case Activation::Ceiling: each([](float x) { return -round_down(-x); }); break;
    case Activation::Round: each([](float x) { return round_to_nearest(x); }); break;
    case Activation::Truncate: each([](float x) { return truncate(x); }); break;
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
