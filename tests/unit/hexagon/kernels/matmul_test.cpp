// The HVX products and their packed weights.
#include "support/devices.h"
#include "support/samples.h"
#include "unit/hexagon/kernels/rig.h"

namespace npu::test::hvx {
namespace {

void compare_product(Type type, const Build& build, double factor = 1) {
    if (type == Type::F32) {
        compare(build, Kernel::Portable, 1e-11);
    } else {
        compare(build, Kernel::MatMul, factor * (is_float(type) ? kRoundedToShorts : kRoundedToBytes));
    }
}

TEST(HvxMatMul, AgreesForEveryTypeInPanelsAndInTheRowsAfterThem) {
    for_each_type([](Type type) {
        for (const uint32_t columns : {1, 6, 37}) {
            SCOPED_TRACE(columns);
            compare_product(type, product(type, {1280, columns == 1 ? 341U : 85U}, {1280, columns}));
        }
    });
}

TEST(HvxMatMul, AgreesWhenAWorkerStreamsManyPanels) {
    for (const uint32_t columns : {1, 7}) {
        const Build build = [&](Workbench& bench) {
            const Shape shape = {columns == 1 ? 8500U : 1400U, columns};
            const uint32_t depth = columns == 1 ? 64 : 1088;
            bench.step(Op::MatMul, bench.empty(Type::F32, shape),
                       {bench.weights(Type::Q4_0, {depth, shape[0]}), bench.random(Type::F32, {depth, columns}),
                        kAbsent, kAbsent, bench.random(Type::F32, {shape[0]}), bench.random(Type::F32, shape)});
        };
        compare_product(Type::Q4_0, build);
    }
}

TEST(HvxMatMul, TakesPlainWeightsInBatchesAndAnyDepth) {
    for (const uint32_t depth : {9, 77, 1040}) {
        compare_product(Type::F16, product(Type::F16, {depth, 33, 2, 2}, {depth, 9, 4, 2}, false, Type::F16));
    }
    for (const uint32_t depth : {32, 96, 1056}) {
        for (const bool constant : {false, true}) {
            compare_product(Type::Q4_0, product(Type::Q4_0, {depth, 70, 2, 2}, {depth, 5, 4, 2}, constant));
        }
    }
    compare(product(Type::MXFP4, {96, 64}, {96, 2}), Kernel::Portable, 1e-11);
}

TEST(HvxMatMul, AgreesWithExpertsGatesAndAddends) {
    for (uint32_t variant = 0; variant < 4 * kRealTypes; ++variant) {
        SCOPED_TRACE(variant);
        // Two products are multiplied, and their errors add.
        compare_product(
            static_cast<Type>(variant / 4), [&](Workbench& bench) { add_sample(bench, Op::MatMul, variant); }, 2.5);
    }
}

TEST(HvxMatMul, AgreesWithSiluOnAGate) {
    const Build build = [](Workbench& bench) {
        bench.step(Op::MatMul, bench.empty(Type::F32, {100, 3}),
                   {bench.weights(Type::F16, {256, 100}), bench.random(Type::F32, {256, 3}), kAbsent,
                    bench.weights(Type::F16, {256, 100})},
                   {.matmul = {Activation::Silu, 0}});
    };
    compare_product(Type::F16, build, 2.5);
}

TEST(HvxMatMul, GathersTheColumnsOfEachExpertAndGivesZerosForNone) {
    const Build build = [](Workbench& bench) {
        constexpr uint32_t kSlots = 3;
        constexpr uint32_t kTokens = 50;
        std::vector<int32_t> experts(size_t{kSlots} * kTokens);
        std::ranges::generate(experts, [&] { return std::array{1, 1, 1, 2, 4, -1}[bench.generator() % 6]; });
        bench.step(Op::MatMul, bench.random(Type::F32, {128, kSlots, kTokens}),
                   {bench.weights(Type::Q4_0, {96, 128, 6}), bench.random(Type::F32, {96, 1, kTokens}),
                    bench.integers({kSlots, kTokens}, experts)});
    };
    compare_product(Type::Q4_0, build);
}

/// The input's first block is `first`, and the rest is `rest`, each times numbers from -1 to 1.
Build scaled_input(Type type, float first, float rest) {
    return [=](Workbench& bench) {
        product(type, {8192, 64}, {8192, 1})(bench);
        std::vector<float> input = bench.read(1);
        for (size_t i = 0; i < input.size(); ++i) {
            input[i] *= i < 256 ? first : rest;
        }
        bench.write(1, input);
    };
}

TEST(HvxMatMul, KeepsItsAccuracyOverTheRangeOfFloats) {
    for (const Type type : {Type::F16, Type::Q4_0, Type::Q8_0, Type::Q4_K}) {
        for (const auto& [first, rest] :
             {std::pair(1e-25F, 1e-25F), {1e25F, 1e25F}, {1e4F, 1.0F}, {0.0F, 1e-9F}, {1.0F, 0.0F}}) {
            SCOPED_TRACE(testing::Message() << traits(type).name << " " << first << " " << rest);
            compare_product(type, scaled_input(type, first, rest), 2);
        }
    }
}

// Whole numbers, with 127 in each block, are not changed by rounding. So what is left is the error of the sums.
TEST(HvxMatMul, AddsSmallTermsAfterAnOutlierWithoutBias) {
    constexpr uint32_t kDepth = 14336;
    for (const Type type : {Type::F16, Type::Q4_0, Type::Q4_1, Type::Q8_0, Type::Q4_K, Type::Q5_K, Type::Q6_K}) {
        const Build build = [&](Workbench& bench) {
            product(type, {kDepth, 64}, {kDepth, 1})(bench);
            std::vector<float> input(kDepth);
            for (size_t i = 256; i < kDepth; ++i) {
                input[i] = i % 32 == 0 ? 127 : static_cast<float>(bench.generator() % 61) - 30;
            }
            input[100] = 127 * 256;
            bench.write(1, input);
        };
        SCOPED_TRACE(traits(type).name);
        compare(build, Kernel::MatMul, 1e-7);
    }
}

TEST(HvxMatMul, KeepsTheBitsOfSubnormalScales) {
    const Build build = [](Workbench& bench) {
        product(Type::Q8_0, {256, 64}, {256, 1})(bench);
        const std::array<std::byte, 2> least = {std::byte{1}};
        bench.buffer_of(0)->write({0, 2, uint64_t{8} * 64, traits(Type::Q8_0).bytes}, least.data(), 0);
    };
    compare_product(Type::Q8_0, build);
}

TEST(HvxMatMul, TheLargestCodesDoNotOverflow) {
    for_each_type([](Type type) {
        for (const uint8_t byte : {0x00, 0x77, 0x80, 0xf0, 0xfb}) {
            const Build build = [&](Workbench& bench) {
                product(type, {2048, 64}, {2048, 1})(bench);
                bench.buffer_of(0)->fill({0, bench.buffer_of(0)->size()}, std::byte{byte});
                bench.write(
                    1, std::vector<float>(2048, type == Type::MXFP4 || type == Type::BF16 ? -0x1.ffffp-30F : -1.9999F));
            };
            if (const float expected = run_and_read(reference_device(), build)[0];
                type != Type::F32 && std::isnormal(expected)) {
                EXPECT_NEAR(compute(build, Kernel::MatMul)[0] / expected, 1, 1e-3) << int{byte};
            }
        }
    });
}

TEST(HvxMatMul, CarriesANanToItsRowOrColumnAlone) {
    for (const Type type : {Type::F16, Type::Q4_0, Type::Q6_K}) {
        const Build build = [&](Workbench& bench) {
            product(type, {512, 64}, {512, 2})(bench);
            bench.write(1, {1, NAN});
            const uint64_t row_bytes = bench.view(0).stride[1];
            bench.buffer_of(0)->fill({40 * row_bytes, row_bytes}, kPoison);
        };
        const std::vector<float> values = compute(build, Kernel::MatMul);
        for (size_t i = 0; i < values.size(); ++i) {
            EXPECT_EQ(std::isnan(values[i]), i < 64 || i == 64 + 40) << traits(type).name << " " << i;
        }
    }
}

TEST(HvxWeights, ArePackedInPlaceAndStillReadAndWrittenAsTheyWere) {
    for_each_type([](Type type) {
        Workbench bench(npu());
        product(type, {512, 96, 2}, {512, 1, 2})(bench);
        std::vector<std::byte> bytes = bench.bytes(0);
        const uint64_t packed_before = npu()->stats().bytes_packed;
        ASSERT_EQ(bench.run(), FenceState::Done);
        EXPECT_EQ(npu()->stats().bytes_packed - packed_before, is_quantised(type) ? bytes.size() : 0);
        EXPECT_TRUE(bench.bytes(0) == bytes);

        const std::vector<float> result = bench.read(2);
        bench.buffer_of(0)->write({1001, 7}, bytes.data() + 1001, 0);
        EXPECT_TRUE(bench.bytes(0) == bytes);
        ASSERT_EQ(bench.run(), FenceState::Done);
        EXPECT_EQ(bench.read(2), result);
    });
}

TEST(HvxWeights, GiveTheirRowsWhileTheyArePacked) {
    for_each_type([](Type type) {
        const Build build = [&](Workbench& bench) {
            product(type, {1280, 136}, {1280, 1})(bench);
            bench.step(Op::GetRows, bench.empty(Type::F32, {1280, 5}),
                       {0, bench.integers({5}, {0, 33, 127, 128, 135})});
        };
        const uint64_t packed_before = npu()->stats().bytes_packed;
        EXPECT_LE(normalised_error(run_and_read(npu(), build), run_and_read(reference_device(), build)), kUnrounded);
        EXPECT_EQ(npu()->stats().bytes_packed > packed_before, is_quantised(type));
    });
}

}  // namespace
}  // namespace npu::test::hvx
