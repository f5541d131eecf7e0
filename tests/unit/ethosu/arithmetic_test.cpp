// The corners of the model's pooling, element-wise operations and output stage that no layer from Vela reaches.
#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <vector>

#include "sim/ethosu/operations/elementwise.h"
#include "sim/ethosu/operations/pooling.h"
#include "sim/ethosu/operations/scaling.h"
#include "sim/ethosu/operations/sigmoid.h"

namespace npu::sim::ethosu {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Values = std::vector<int32_t>;

constexpr ElementType kInt8{1, true};
constexpr ElementType kInt16{2, true};
constexpr ElementType kInt32{4, true};

/// Runs one operation whose feature maps are single rows of depth 1.
class Arithmetic : public testing::Test, Bus {
protected:
    static constexpr uint64_t kMapBytes = 256;

    static FeatureMap row(uint64_t slot, uint32_t width, ElementType type) {
        return {.shape = {1, width, 1}, .type = type, .bases = {slot * kMapBytes}, .width0 = width, .stride_x = 4};
    }

    static Operation combining(ElementwiseMode mode, uint32_t width, ElementType input, ElementType output) {
        Operation operation;
        operation.kind = Kind::Elementwise;
        operation.elementwise = mode;
        operation.ifm = row(0, width, input);
        operation.ifm2 = row(1, width, input);
        operation.ofm = row(2, width, output);
        operation.has_global_scale = true;
        operation.activation = {.min = 0x8000, .max = 0x7fff};
        return operation;
    }

    static Operation pooling(PoolingMode mode, Axis axis) {
        const uint32_t width = axis.pad_before + axis.extent + axis.pad_after - axis.size + 1;
        Operation operation = combining(ElementwiseMode::Mul, width, kInt8, kInt8);
        operation.kind = Kind::Pooling;
        operation.pooling = mode;
        operation.kernel.x = axis;
        operation.ifm = row(0, axis.extent, kInt8);
        return operation;
    }

    Values run(const Operation& operation, const Values& ifm = {}, const Values& ifm2 = {}) {
        Context context(*this, {}, shram_, is_reset_, UINT64_MAX);
        for (uint32_t x = 0; x < ifm.size(); ++x) {
            operation.ifm.write(context, 0, x, 0, {&ifm[x], 1});
        }
        for (uint32_t x = 0; x < ifm2.size(); ++x) {
            operation.ifm2.write(context, 0, x, 0, {&ifm2[x], 1});
        }
        (operation.kind == Kind::Pooling ? pool : elementwise)(operation, context);
        Values ofm(operation.ofm.shape.width);
        for (uint32_t x = 0; x < ofm.size(); ++x) {
            operation.ofm.read(context, 0, x, 0, {&ofm[x], 1});
        }
        return ofm;
    }

    void expect_refusal(const Operation& operation, const char* text) {
        EXPECT_THAT([&] { run(operation); }, ThrowsMessage<Fault>(HasSubstr(text)));
    }

private:
    std::byte* map(uint64_t address, uint64_t size, Access /*access*/) override {
        return address + size <= memory_.size() ? &memory_[address] : nullptr;
    }

    std::array<std::byte, 3 * kMapBytes> memory_{};
    Shram shram_{};
    std::atomic<bool> is_reset_ = false;
};

TEST(Scaling, TheRoundingsDifferInHalvesAndSigns) {
    const auto quarters = [](Rounding rounding) {
        Values results;
        for (const int64_t value : {-7, -6, -5, 5, 6, 7}) {
            results.push_back(rescale(value, {1U << 30, 32}, rounding));
        }
        return results;
    };
    EXPECT_THAT(quarters(Rounding::Truncate), ElementsAre(-1, -1, -1, 1, 1, 1));
    EXPECT_THAT(quarters(Rounding::Natural), ElementsAre(-2, -1, -1, 1, 2, 2));
    EXPECT_THAT(quarters(Rounding::Double), ElementsAre(-2, -2, -1, 2, 2, 2));
}

TEST(Scaling, AProductOfMoreThan64BitsLosesNothing) {
    constexpr int64_t kLargest = (int64_t{1} << 39) - 1;
    EXPECT_EQ(rescale(kLargest, {UINT32_MAX, 63}, Rounding::Truncate), 255);
    EXPECT_EQ(rescale(-kLargest, {UINT32_MAX, 63}, Rounding::Natural), -256);
    EXPECT_EQ(rescale(kLargest, {UINT32_MAX, 0}, Rounding::Natural), INT32_MAX);
    EXPECT_EQ(rescale(-kLargest, {UINT32_MAX, 0}, Rounding::Double), INT32_MIN);
}

TEST(BuiltInFunctions, StayWithinTwoCountsOfTheRealCurves) {
    Values arguments{INT32_MIN, INT32_MAX};
    for (int32_t x = -140'000; x <= 140'000; x += 7) {
        arguments.push_back(x);
    }
    for (const int32_t x : arguments) {
        const double real = x / (3.0 * 4096);
        ASSERT_NEAR(fixed_tanh(x), 32768 * std::tanh(real), 2) << x;
        ASSERT_NEAR(fixed_sigmoid(x), 32768 / (1 + std::exp(-real)), 2) << x;
    }
}

TEST_F(Arithmetic, A32BitOutputSaturatesAndIgnoresZeroPointAndClamp) {
    Operation operation = combining(ElementwiseMode::Add, 3, kInt32, kInt32);
    operation.ofm.zero_point = 9;
    EXPECT_THAT(run(operation, {INT32_MAX, INT32_MIN, 70'000}, {1, -1, 1}), ElementsAre(INT32_MAX, INT32_MIN, 70'001));
}

TEST_F(Arithmetic, OperandsOf32BitsTakeTheShiftButNotTheMultiplier) {
    Operation operation = combining(ElementwiseMode::Mul, 2, kInt32, kInt32);
    operation.ofm_scale = {12345, 32};
    EXPECT_THAT(run(operation, {INT32_MIN, 1 << 20}, {INT32_MIN, -(3 << 20)}), ElementsAre(1 << 30, -768));
}

TEST_F(Arithmetic, AReversedScalarIsTheFirstOperandAndTakesItsScale) {
    Operation operation = combining(ElementwiseMode::Sub, 2, kInt8, kInt16);
    operation.second = {.is_first = true, .is_scalar = true, .scalar = 12};
    operation.ifm2.zero_point = 2;
    operation.opa_scale.multiplier = 100;
    EXPECT_THAT(run(operation, {1, -5}), ElementsAre(999, 1005));
}

TEST_F(Arithmetic, APaddedAverageCountsOnlyTheInputAndRoundsHalvesAwayFromZero) {
    const Operation operation =
        pooling(PoolingMode::Average, {.size = 3, .pad_before = 1, .pad_after = 1, .extent = 4});
    EXPECT_THAT(run(operation, {1, 2, -8, 3}), ElementsAre(2, -2, -1, -3));
}

TEST_F(Arithmetic, UpscalingRepeatsElementsOrPutsZerosBetweenThem) {
    Operation operation = pooling(PoolingMode::Max, {.extent = 4});
    operation.ifm.zero_point = 1;
    operation.kernel.upscale = Upscale::Nearest;
    EXPECT_THAT(run(operation, {5, -3}), ElementsAre(4, 4, -4, -4));
    operation.kernel.upscale = Upscale::Zeros;
    EXPECT_THAT(run(operation, {5, -3}), ElementsAre(4, 0, -4, 0));
}

TEST_F(Arithmetic, ASumOverDepthWrapsAsItsAccumulatorDoes) {
    Operation operation = pooling(PoolingMode::ReduceSum, {});
    operation.ifm.type = operation.ofm.type = kInt32;
    operation.ifm.shape.depth = 2;  // the next column is the second channel
    operation.ifm.width0 = 2;
    operation.ofm_scale.shift = 1;
    EXPECT_THAT(run(operation, {INT32_MAX, 1}), ElementsAre(-(1 << 30)));
    operation.accumulator = Accumulator::Int40;
    EXPECT_THAT(run(operation, {INT32_MAX, 1}), ElementsAre(1 << 30));
}

TEST_F(Arithmetic, WhatIsNotModelledIsRefusedByName) {
    expect_refusal(combining(ElementwiseMode::Clz, 1, kInt8, kInt8), "need 32-bit operands");
    expect_refusal(pooling(PoolingMode::Max, {.pad_before = 1}), "nothing but padding");
    expect_refusal(pooling(PoolingMode::Average, {.size = 9, .pad_before = 1, .extent = 8}), "at most 8 x 8");

    Operation operation = combining(ElementwiseMode::Abs, 1, kInt8, kInt8);
    operation.activation.function = Function::Tanh;
    expect_refusal(operation, "only for an int16 OFM");
    operation = combining(ElementwiseMode::Abs, 1, kInt16, kInt16);
    operation.activation = {.function = Function::Table, .table = 1};
    expect_refusal(operation, "past the end of SHRAM");
}

// The sanitizers judge the arithmetic on the way.
TEST_F(Arithmetic, AnySettingsAreRefusedOrGiveOutputsWithinTheClamp) {
    std::mt19937 random(1);
    const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
    const auto word = [&] {
        return std::array<uint32_t, 6>{0, 1, INT32_MAX, 1U << 31, UINT32_MAX, below(UINT32_MAX)}[below(6)];
    };
    const auto element = [&] { return static_cast<int32_t>(word()); };
    const auto type = [&] { return ElementType{1U << below(3), below(4) > 0}; };

    int clamped = 0;
    for (int i = 0; i < 40'000; ++i) {
        Operation operation = combining(static_cast<ElementwiseMode>(below(10)), 1, type(), type());
        operation.kind = below(4) == 0 ? Kind::Pooling : Kind::Elementwise;
        operation.pooling = static_cast<PoolingMode>(below(3));
        operation.operand_scaling = static_cast<OperandScaling>(below(3));
        operation.ifm_rounding = operation.ofm_rounding = static_cast<Rounding>(below(3));
        operation.activation = {static_cast<Function>(below(2) * below(4)), below(8), ClipRange::OfmPrecision, 3, 100};
        for (Scale* scale : {&operation.ofm_scale, &operation.opa_scale, &operation.opb_scale}) {
            *scale = {word(), word() % 64};
        }
        for (FeatureMap* map : {&operation.ifm, &operation.ifm2, &operation.ofm}) {
            map->zero_point = static_cast<int16_t>(word());
        }
        try {
            const int32_t output = run(operation, {element()}, {element()}).front();
            if (operation.ofm.type.bytes < 4 && operation.activation.function != Function::Table) {
                ASSERT_TRUE(output >= 3 && output <= 100) << "case " << i << " gave " << output;
                ++clamped;
            }
        } catch (const Fault&) {
            continue;
        }
    }
    EXPECT_GT(clamped, 10'000);
}

}  // namespace
}  // namespace npu::sim::ethosu
