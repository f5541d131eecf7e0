// The kernels' own maths against the C library's.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "kernels/math/functions.h"

namespace npu::kernels {
namespace {

TEST(Exponential, IsWithinThreeUnitsInTheLastPlace) {
    for (int step = -8600; step <= 8800; ++step) {
        const float x = static_cast<float>(step) / 100;
        ASSERT_NEAR(exponential(x) / std::exp(double{x}), 1, 3.6e-7) << x;
    }
}

TEST(Exponential, KeepsNanAndSaturates) {
    EXPECT_TRUE(std::isnan(exponential(NAN)));
    EXPECT_EQ(exponential(-kInfinity), 0);
    EXPECT_EQ(exponential(100.0F), kInfinity);
}

TEST(HyperbolicTangent, IsAccurateNearZeroAndFarOut) {
    for (int step = -2000; step <= 2000; ++step) {
        const float x = std::sinh(static_cast<float>(step) / 400) / 4;
        ASSERT_NEAR(hyperbolic_tangent(x), std::tanh(double{x}), 1e-6 * std::abs(std::tanh(x))) << x;
    }
}

float activated(Activation activation, float x) {
    activate(activation, &x, nullptr, &x, 1);
    return x;
}

TEST(Logarithm, IsWithinTwoUnitsInTheLastPlaceFromSubnormalsToTheLargestFloat) {
    for (int step = -10'000; step <= 8870; ++step) {
        for (const float x : {std::exp(static_cast<float>(step) / 100), 1 + static_cast<float>(step) / 20'000}) {
            ASSERT_NEAR(logarithm(x), std::log(double{x}), 2.4e-7 * std::abs(std::log(double{x}))) << x;
        }
    }
    EXPECT_EQ(logarithm(0), -kInfinity);
    EXPECT_EQ(logarithm(kInfinity), kInfinity);
    EXPECT_TRUE(std::isnan(logarithm(-1)));
    EXPECT_TRUE(std::isnan(logarithm(NAN)));
}

TEST(Activations, ThatAreBuiltOnTheExponentialKeepTheirDigitsNearZeroAndFarOut) {
    for (int step = -2060; step <= 2071; ++step) {
        const float x = std::sinh(static_cast<float>(step) / 400);
        const double power = std::exp(double{x});
        ASSERT_NEAR(activated(Activation::Exponential, x), power, 5e-7 * power) << x;
        ASSERT_NEAR(activated(Activation::ExponentialMinusOne, x), power - 1, 1e-6 * std::abs(power - 1)) << x;
        ASSERT_NEAR(activated(Activation::Softplus, x), std::log1p(power), 5e-7 * std::log1p(power)) << x;
    }
    EXPECT_EQ(activated(Activation::Exponential, 88.8F), kInfinity);
    EXPECT_EQ(activated(Activation::Softplus, kInfinity), kInfinity);
    EXPECT_EQ(activated(Activation::Softplus, -kInfinity), 0);
}

TEST(Activations, ThatRoundGiveTheBitsOfTheCLibrary) {
    for (const float size :
         {0.0F, 1e-30F, 0.49999997F, 0.5F, 1.0F, 1.5F, 2.5F, 8388607.5F, 8388609.0F, 3e9F, kInfinity}) {
        for (const float x : {size, -size}) {
            const auto bits = [&](Activation activation) { return bits_as<uint32_t>(activated(activation, x)); };
            EXPECT_EQ(bits(Activation::Floor), bits_as<uint32_t>(std::floor(x))) << x;
            EXPECT_EQ(bits(Activation::Ceiling), bits_as<uint32_t>(std::ceil(x))) << x;
            EXPECT_EQ(bits(Activation::Round), bits_as<uint32_t>(std::round(x))) << x;
            EXPECT_EQ(bits(Activation::Truncate), bits_as<uint32_t>(std::trunc(x))) << x;
        }
    }
}

TEST(Rotation, IsAccurateAtTheAnglesOfLongContexts) {
    for (int step = -3000; step <= 3000; ++step) {
        const float angle = std::sinh(static_cast<float>(step) / 200);
        const Rotation rotation = rotation_by(angle);
        ASSERT_NEAR(rotation.cosine, std::cos(double{angle}), 3e-7) << angle;
        ASSERT_NEAR(rotation.sine, std::sin(double{angle}), 3e-7) << angle;
    }
}

TEST(SoftFloat, DividesAndTakesRootsWithoutTheInstructions) {
    std::mt19937 generator(1);  // NOLINT(cert-msc51-cpp): the same numbers each time
    std::uniform_real_distribution<float> exponents(-30, 30);
    for (int i = 0; i < 20'000; ++i) {
        const float a = std::exp(exponents(generator));
        const float b = std::exp(exponents(generator)) * (i % 2 == 0 ? 1.0F : -1.0F);
        ASSERT_NEAR(soft::divide(a, b) / (double{a} / b), 1, 2.4e-7) << a << " / " << b;
        ASSERT_NEAR(soft::square_root(a) / std::sqrt(double{a}), 1, 2.4e-7) << a;
    }
    EXPECT_EQ(soft::divide(1.0F, 0.0F), kInfinity);
    EXPECT_EQ(soft::divide(1.0F, kInfinity), 0);
    EXPECT_TRUE(std::isnan(soft::divide(0.0F, 0.0F)));
    EXPECT_EQ(soft::square_root(0.0F), 0);
}

TEST(SoftFloat, ConvertsEveryHalfAndRoundsTiesToEven) {
    for (uint16_t half = 0; half < 0x7bff; ++half) {
        const auto exponent = static_cast<int>(half >> 10);
        const float value =
            std::ldexp(static_cast<float>((half & 1023) + (exponent != 0 ? 1024 : 0)), std::max(exponent, 1) - 25);
        ASSERT_EQ(soft::widen_half(half), value);
        ASSERT_EQ(soft::narrow_half(-value), half | 0x8000);
        const float tie = (value + soft::widen_half(half + 1)) / 2;
        ASSERT_EQ(soft::narrow_half(tie), half + half % 2);
    }
    EXPECT_EQ(soft::narrow_half(1e6F), 0x7c00);
    EXPECT_TRUE(std::isnan(soft::widen_half(soft::narrow_half(NAN))));
}

}  // namespace
}  // namespace npu::kernels
