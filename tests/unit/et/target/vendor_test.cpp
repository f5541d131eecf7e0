// Every hot kernel on the vendor's simulator, with its checkers on, against ours.
#include "support/samples.h"
#include "unit/et/target/layer.h"
#include "unit/et/target/rig.h"

namespace npu::test {
namespace {

using et::Kernel;

/// The simulators differ in the last digit of exponentials, reciprocals and the F16 engine's sums. Where a result
/// is rounded to 8 or 16 bits after one of those, an element now and then goes the other way.
constexpr double kLastDigits = 1e-10, kLastDigitsBeforeRounding = 1e-7;

class EtVendor : public testing::Test {
protected:
    void SetUp() override {
        if (settings_from_environment().et_sysemu.empty()) {
            GTEST_SKIP() << "GGML_NPU_ET_SYSEMU does not name the vendor's simulator";
        }
    }

    static void compare(const Build& build, Kernel kernel, double tolerance = kLastDigits, uint32_t crossover = 0) {
        EXPECT_LE(normalised_error(Rig{.transport = "sysemu", .crossover = crossover}.compute(build, kernel),
                                   Rig{.crossover = crossover}.compute(build, kernel)),
                  tolerance);
    }
};

TEST_F(EtVendor, ProductsOnTheVectorUnitsHaveTheSameBits) {
    for (uint32_t type = 0; type < kRealTypes; ++type) {
        SCOPED_TRACE(kTypeTraits[type].name);
        compare(product(static_cast<Type>(type), {512, 70}, {512, 2}), Kernel::MatMul, 0, kNeverEngine);
    }
}

TEST_F(EtVendor, ProductsOnTheEngineAgree) {
    for (uint32_t type = 0; type < kRealTypes; ++type) {
        SCOPED_TRACE(kTypeTraits[type].name);
        compare(product(static_cast<Type>(type), {512, 40}, {512, 20}), Kernel::MatMul, kLastDigitsBeforeRounding);
    }
    for (const Type type : {Type::F16, Type::Q4_K}) {
        compare(product(type, {1280, 1030}, {1280, 17}), Kernel::MatMul, kLastDigitsBeforeRounding);
    }
    for (const uint32_t depth : {77, 128}) {
        compare(product(Type::F16, {depth, 33, 2}, {depth, 9, 4}, false, Type::F16), Kernel::MatMul);
        compare(product(Type::F32, {depth, 33, 2}, {depth, 9, 4}, false), Kernel::MatMul, 0);
    }
    for (const uint32_t variant : {0, 2}) {  // an expert for each column, and then the columns of each expert
        compare([&](Workbench& bench) { add_sample(bench, Op::MatMul, variant); }, Kernel::MatMul);
    }
    compare([](Workbench& bench) { add_sample(bench, Op::Convolution, 0); }, Kernel::MatMul, 0);
}

TEST_F(EtVendor, AttentionAgrees) {
    for (const AttentionProblem problem : {AttentionProblem{.tokens = 1, .keys = 256, .unused_keys = 61},
                                           {.tokens = 100, .keys = 160},
                                           {.tokens = 3, .keys = 70, .key_size = 41, .value_size = 27},
                                           {.tokens = 3, .keys = 70, .type = Type::Q8_0}}) {
        compare([&](Workbench& bench) { add_attention(bench, problem); }, Kernel::Attention, kLastDigitsBeforeRounding);
    }
    compare([](Workbench& bench) { add_sample(bench, Op::Attention, 0); }, Kernel::Attention,
            kLastDigitsBeforeRounding);
}

TEST_F(EtVendor, TheKernelsForRowsAgree) {
    compare(norm({1000, 3}, true), Kernel::Norm);
    compare(norm({64, 200}, false), Kernel::Norm);
    for (const Activation which : {Activation::Relu, Activation::Silu, Activation::Gelu, Activation::GeluErf}) {
        compare(gated({301, 3}, which), Kernel::Map);
    }
    compare(rope(RopeMode::Adjacent, {80, 5, 4}, 21, 1000, false), Kernel::Rope, kLastDigitsBeforeRounding);
    compare(rope(RopeMode::Halves, {64, 3, 4}, 32, 7, true), Kernel::Rope, kLastDigitsBeforeRounding);
}

TEST_F(EtVendor, ItsCheckersFindNothingInALayer) {
    for (const uint32_t tokens : {1, 20}) {
        compare(layer(Type::F32, tokens), Kernel::MatMul, 1e-5);
    }
}

}  // namespace
}  // namespace npu::test
