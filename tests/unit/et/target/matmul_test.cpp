// The hot products on our simulator, against the host's portable kernel.
#include "support/devices.h"
#include "support/samples.h"
#include "unit/et/target/rig.h"

namespace npu::test {
namespace {

using et::Kernel;

double engine_tolerance(Type type) {
    if (is_quantised(type)) {
        return kRoundedToBytes;
    }
    return type == Type::F32 ? kUnrounded : kRoundedToHalves;
}

TEST(EtMatMul, VectorsAgreeForEveryType) {
    for_each_type([](Type type) {
        for (const uint32_t columns : {1, 3, 11}) {
            Rig{.crossover = kNeverEngine}.compare(product(type, {768, 150}, {768, columns}), Kernel::MatMul,
                                                   kUnrounded);
        }
    });
}

TEST(EtMatMul, TheEngineAgreesForEveryType) {
    for_each_type([](Type type) {
        for (const uint32_t columns : {1, 4, 20, 75}) {
            SCOPED_TRACE(columns);
            Rig{.crossover = kAlwaysEngine}.compare(product(type, {768, 70}, {768, columns}), Kernel::MatMul,
                                                    engine_tolerance(type));
        }
    });
}

TEST(EtMatMul, AgreesAcrossChunksRoundsAndJobs) {
    for (const Type type : {Type::F32, Type::F16, Type::Q8_0, Type::Q2_K}) {
        SCOPED_TRACE(traits(type).name);
        const Rig rig = {.shires = 1};
        rig.compare(product(type, {2304, 530}, {2304, 17}), Kernel::MatMul, engine_tolerance(type));
        rig.compare(product(type, {256, 1100}, {256, 130}), Kernel::MatMul, engine_tolerance(type));
    }
    Rig{.shires = 1}.compare(product(Type::Q4_0, {32, 40'000}, {32, 1}), Kernel::MatMul, kUnrounded);
}

TEST(EtMatMul, WeightsTooDeepForTheEngineGoToTheVectorUnits) {
    Rig{}.compare(product(Type::F32, {20'000, 16}, {20'000, 5}), Kernel::MatMul, kUnrounded);
}

TEST(EtMatMul, AgreesOnAnyNumberOfShires) {
    for (const uint32_t shires : {1, 7, 32}) {
        Rig{.shires = shires}.compare(product(Type::Q4_0, {608, 1000}, {608, 1}), Kernel::MatMul, kUnrounded);
        Rig{.shires = shires}.compare(product(Type::Q8_0, {608, 200}, {608, 90}), Kernel::MatMul, kRoundedToBytes);
    }
}

TEST(EtMatMul, TakesPlainFloatsAtAnyAlignmentAndInBatches) {
    for (const Type type : {Type::F16, Type::F32}) {
        for (const uint32_t depth : {1, 77, 96, 1040}) {
            for (const bool constant : {false, true}) {
                SCOPED_TRACE(testing::Message() << traits(type).name << " " << depth << " " << constant);
                Rig{}.compare(product(type, {depth, 33, 2, 2}, {depth, 9, 4, 2}, constant, Type::F16), Kernel::MatMul,
                              kUnrounded);
                Rig{}.compare(product(type, {depth, 33}, {depth, 1}, constant), Kernel::MatMul, engine_tolerance(type));
            }
        }
    }
}

TEST(EtMatMul, AgreesWithExpertsGatesAndAddends) {
    for (uint32_t variant = 0; variant < 4 * kRealTypes; ++variant) {
        SCOPED_TRACE(variant);
        // Two products are multiplied, and their errors add.
        Rig{}.compare([&](Workbench& bench) { add_sample(bench, Op::MatMul, variant); }, Kernel::MatMul,
                      2.5 * engine_tolerance(static_cast<Type>(variant / 4)));
    }
}

TEST(EtMatMul, GivesZerosForATokenWithNoExpert) {
    const std::vector<float> values = Rig{.shires = 1}.compute(
        [](Workbench& bench) {
            // Drawn first, whatever the compiler's order of arguments: other draws give some row a scale of zero.
            const TensorId weights = bench.weights(Type::Q4_0, {32, 16, 2});
            bench.step(Op::MatMul, bench.random(Type::F32, {16, 3}),
                       {weights, bench.random(Type::F32, {32, 3}), bench.integers({3}, {0, -1, 1})});
        },
        Kernel::MatMul);
    for (size_t i = 0; i < values.size(); ++i) {
        EXPECT_EQ(values[i] == 0, i / 16 == 1) << i;
    }
}

TEST(EtMatMul, GathersTheColumnsOfEachExpertForTheEngine) {
    const Build build = [](Workbench& bench) {
        constexpr uint32_t kSlots = 3;
        constexpr uint32_t kTokens = 150;
        std::vector<int32_t> experts(size_t{kSlots} * kTokens);
        // The first expert has several blocks, the last has no column, and some columns have no expert.
        std::ranges::generate(experts, [&] { return std::array{0, 0, 0, 1, 2, 3, -1}[bench.generator() % 7]; });
        bench.step(Op::MatMul, bench.random(Type::F32, {40, kSlots, kTokens}),
                   {bench.weights(Type::Q4_0, {96, 40, 5}), bench.random(Type::F32, {96, 1, kTokens}),
                    bench.integers({kSlots, kTokens}, experts)});
        EXPECT_EQ(last_task(bench.draft, 2, et::swept_tuning()).matmul.expert_slots, kSlots);
    };
    Rig{}.compare(build, Kernel::MatMul, kRoundedToBytes);
    Rig{.shires = 32}.compare(build, Kernel::MatMul, kRoundedToBytes);
}

TEST(EtMatMul, ConvolvesOnTheEngine) {
    for (const uint32_t variant : {0, 1, 3, 4}) {
        Rig{}.compare([&](Workbench& bench) { add_sample(bench, Op::Convolution, variant); }, Kernel::MatMul,
                      kUnrounded);
    }
}

TEST(EtMatMul, LeavesTheInputExactWhenAsked) {
    Rig{}.compare(
        [](Workbench& bench) {
            product(Type::Q4_0, {256, 64}, {256, 40})(bench);
            bench.draft.steps[0].command.parameters.matmul.exact_input = 1;
        },
        Kernel::MatMul, kUnrounded);
}

TEST(EtMatMul, KeepsBlockScalesThatAreSubnormalInF16) {
    for (const Type type : {Type::Q8_0, Type::Q4_0}) {
        for (const uint32_t columns : {1, 24}) {
            Rig{}.compare(
                [&](Workbench& bench) {
                    product(type, {256, 32}, {256, columns})(bench);
                    const uint64_t bytes = traits(type).bytes;
                    bench.buffer_of(0)->fill({0, 2, bench.buffer_of(0)->size() / bytes, bytes}, std::byte{1});
                },
                Kernel::MatMul, kRoundedToBytes);
        }
    }
}

TEST(EtMatMul, KeepsFloatsAtBothEndsOfTheirRange) {
    const auto scaled = [](Workbench& bench, TensorId tensor, float factor) {
        std::vector<float> values = bench.read(tensor);
        for (float& value : values) {
            value *= factor;
        }
        bench.write(tensor, values);
    };
    for (const uint32_t columns : {1, 24}) {
        for (const auto& [type, input] : {std::pair{Type::F16, 1e-6F}, {Type::BF16, 1e7F}}) {
            Rig{}.compare(
                [&](Workbench& bench) {
                    product(type, {256, 32}, {256, columns})(bench);
                    if (type == Type::F16) {  // leaves each a subnormal number
                        bench.buffer_of(0)->fill({1, 1, uint64_t{256} * 32, 2}, std::byte{1});
                    } else {
                        scaled(bench, 0, 1e9F);
                    }
                    scaled(bench, 1, input);
                },
                Kernel::MatMul, kRoundedToHalves);
        }
    }
}

TEST(EtMatMul, CarriesANanInTheInputToItsColumnAlone) {
    for (const Type type : {Type::Q4_0, Type::F16}) {
        for (const uint32_t crossover : {kAlwaysEngine, kNeverEngine}) {
            const std::vector<float> values = Rig{.crossover = crossover}.compute(
                [&](Workbench& bench) {
                    product(type, {64, 16}, {64, 2})(bench);
                    bench.write(1, {1, 2, NAN});
                },
                Kernel::MatMul);
            for (size_t i = 0; i < values.size(); ++i) {
                EXPECT_EQ(std::isnan(values[i]), i < 16) << i;
            }
        }
    }
}

TEST(EtMatMul, APackedWeightStillGivesItsRowsAndItsBytes) {
    for_each_type([](Type type) {
        const Build build = [&](Workbench& bench) {
            product(type, {256, 45}, {256, 1})(bench);
            bench.step(Op::GetRows, bench.empty(Type::F32, {256, 3}), {0, bench.integers({3}, {44, 0, 17})});
        };
        Workbench bench(Rig{}.open());
        build(bench);
        const std::vector<std::byte> original = bench.bytes(0);
        ASSERT_EQ(bench.run(), FenceState::Done);
        EXPECT_EQ(bench.device->stats().bytes_packed, original.size());
        EXPECT_TRUE(bench.bytes(0) == original);
        EXPECT_LE(normalised_error(bench.read(bench.draft.steps[1].command.destination),
                                   run_and_read(reference_device(), build)),
                  1e-14);
    });
}

TEST(EtMatMul, TheNumberOfColumnsAloneChoosesTheEngine) {
    const et::Tuning tuning = et::swept_tuning();
    for_each_type([&](Type type) {
        const uint32_t crossover = tuning.crossover[static_cast<uint32_t>(type)];
        for (const uint32_t depth : {256, 2048, 16384}) {
            for (const uint32_t columns : {1U, 2U, crossover, 512U}) {
                Draft draft = {.steps = {{.command = {.op = Op::MatMul, .destination = 2}}},
                               .views = {{.type = type, .constant = 1, .shape = {depth, 64, 1, 1}},
                                         {.shape = {depth, columns, 1, 1}},
                                         {.shape = {64, columns, 1, 1}}},
                               .buffers = {}};
                std::ranges::for_each(draft.views, make_dense);
                draft.steps[0].command.source[matmul_slot::kWeights] = 0;
                draft.steps[0].command.source[matmul_slot::kInput] = 1;
                const et::Task task = last_task(draft, 32, tuning);
                ASSERT_EQ(task.kernel, Kernel::MatMul);
                EXPECT_EQ(task.matmul.on_engine != 0, columns >= crossover) << depth << " by " << columns;
            }
        }
    });
}

TEST(EtMatMul, ALargeProductOfOneColumnHasEveryHartOfEveryShire) {
    Workbench bench(Rig{}.open());
    product(Type::Q4_0, {2048, 2048}, {2048, 1})(bench);
    const et::Crew crew = last_task(bench.draft, 32, et::swept_tuning()).crew;
    EXPECT_EQ(crew.shires, 32);
    EXPECT_EQ(crew.harts, et::kHarts);
}

}  // namespace
}  // namespace npu::test
