// The tuned products against the portable kernel, on every instruction set.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "program/codebooks.h"
#include "support/devices.h"
#include "support/problems.h"
#include "support/samples.h"
#include "unit/host/instruction_sets.h"

namespace npu::test {
namespace {

/// Rounding a uniform input to 8 bits costs 1/254^2 of its energy, which is 1.6e-5; to BF16, less. The rest is F32.
constexpr double kRoundedInput = 4e-5;
constexpr double kExactInput = 1e-11;
/// Both operands in 16 bits; see matmul/shorts.h.
constexpr double kRoundedToShorts = 1e-7;
constexpr uint32_t kNever = UINT32_MAX;

/// Those with panels, of every target and of the CPU alone.
std::vector<Type> packed_types() {
    std::vector<Type> types;
    for (uint32_t number = 0; number < kTypeCount; ++number) {
        if (host::has_panels(static_cast<Type>(number))) {
            types.push_back(static_cast<Type>(number));
        }
    }
    return types;
}

/// The kernels don't mind which points a codebook has. The hosts' tests use ggml's.
void make_up_codebooks() {
    std::mt19937 generator(1);
    const auto fill = [&](std::span<uint32_t> points, uint32_t mask) {
        std::ranges::generate(points, [&] { return static_cast<uint32_t>(generator()) & mask; });
    };
    fill(codebooks.iq1, 0x33333333);
    fill(codebooks.iq2_xxs, 0x33333333);
    fill(codebooks.iq2_xs, 0x33333333);
    fill(codebooks.iq2_s, 0x33333333);
    fill(codebooks.iq3_xxs, 0x07070707);
    fill(codebooks.iq3_s, 0x07070707);
}

class TunedMatMul : public testing::TestWithParam<host::InstructionSet> {
protected:
    TunedMatMul() { make_up_codebooks(); }

    /// `build` adds steps, and the last one's result is compared. Returns the tuned device.
    static std::shared_ptr<Device> compare(const std::function<void(Workbench&)>& build, double tolerance,
                                           uint32_t crossover = 8) {
        host::InstructionSet set = GetParam();
        std::ranges::fill(set.tuning.crossover, crossover);
        return compare_on(set, build, tolerance);
    }

    static std::shared_ptr<Device> compare_on(const host::InstructionSet& set, const Build& build, double tolerance) {
        Workbench tuned(host_device(set));
        Workbench reference(reference_device());
        for (Workbench* bench : {&tuned, &reference}) {
            build(*bench);
            EXPECT_EQ(bench->run(), FenceState::Done);
        }
        const TensorId result = tuned.draft.steps.back().command.destination;
        EXPECT_LE(normalised_error(tuned.read(result), reference.read(result)), tolerance);
        return tuned.device;
    }

    static double tolerance_for(Type type) {
        if (is_quantised(type) || (type == Type::BF16 && GetParam().has_bf16)) {
            return kRoundedInput;
        }
        return type == Type::F32 ? kExactInput : kRoundedToShorts;
    }
};

TEST_P(TunedMatMul, AgreesForEveryTypeAndTileWidth) {
    for (const Type type : packed_types()) {
        for (const uint32_t columns : {1, 2, 3, 7, 13, 23}) {
            SCOPED_TRACE(testing::Message() << traits(type).name << " by " << columns);
            const auto device =
                compare(product(type, {512, columns == 7 ? 96U : 150U}, {512, columns}), tolerance_for(type));
            EXPECT_GT(device->stats().bytes_packed, 0);
        }
    }
}

TEST_P(TunedMatMul, RoundsNothingOfF16BelowTheCrossoverOrWhenAsked) {
    compare(product(Type::F16, {1100, 50}, {1100, 23}), kExactInput, kNever);
    compare(
        [](Workbench& bench) {
            product(Type::F16, {1100, 50}, {1100, 23})(bench);
            bench.draft.steps[0].command.parameters.matmul.exact_input = 1;
        },
        kExactInput);
}

TEST_P(TunedMatMul, AgreesWithEveryTuning) {
    for (uint32_t variant = 0; variant < 12; ++variant) {
        SCOPED_TRACE(variant);
        host::InstructionSet set = GetParam();
        std::ranges::fill(set.tuning.crossover, 1);
        set.tuning.adds_first = variant % 2 == 0;
        set.tuning.job_rows = host::kLeastJobRows * (1 + variant % 4);
        set.tuning.integer_depth = host::kLeastIntegerDepth * (1 + variant % 8);
        const Type type = variant % 3 == 0 ? Type::Q4_K : Type::F16;
        compare_on(set, product(type, {2304, 290}, {2304, 9}), tolerance_for(type));
    }
}

TEST_P(TunedMatMul, DoesNotOverflowIn16BitsWhenEveryProductIsTheLargest) {
    for (const uint32_t depth : {2, 8, 512, 1030}) {
        compare(
            [&](Workbench& bench) {
                product(Type::F16, {depth, 16}, {depth, 9})(bench);
                bench.write(0, std::vector<float>(size_t{depth} * 16, -60'000));
                bench.write(1, std::vector<float>(size_t{depth} * 9, -1e20F));
            },
            10 * kRoundedToShorts);  // equal values are all rounded the same way
    }
}

TEST_P(TunedMatMul, StaysAccurateIn16BitsBesideAnOutlier) {
    compare(
        [](Workbench& bench) {
            product(Type::F16, {1024, 64}, {1024, 9})(bench);
            std::vector<float> input = bench.read(1);
            for (size_t i = 5; i < input.size(); i += 1024) {
                input[i] = 1e4F;
            }
            bench.write(1, input);
        },
        512.0 / 12 / 16'383 / 16'383 * 2);  // the noise of a stretch's steps against the outlier, with room
}

TEST_P(TunedMatMul, ConvertsASharedInputAgainOnceItIsOverwritten) {
    for (const uint32_t columns : {1, 70}) {
        compare(
            [&](Workbench& bench) {
                product(Type::Q4_0, {512, 32}, {512, columns})(bench);
                const auto multiply = [&](Type type) {
                    const TensorId result = bench.empty(Type::F32, {48, columns});
                    bench.step(Op::MatMul, result, {bench.weights(type, {512, 48}), 1});
                    return result;
                };
                const TensorId shared = multiply(Type::Q4_0);
                const TensorId other_form = multiply(Type::Q6_K);
                bench.step(Op::Scale, 1, {1}, {.scale = {-2, 0.5F}});
                const TensorId fresh = multiply(Type::Q6_K);
                const TensorId both = bench.empty(Type::F32, {96, columns});
                bench.step(Op::Concatenate, both, {shared, other_form});
                bench.step(Op::Concatenate, bench.empty(Type::F32, {144, columns}), {both, fresh});
            },
            kRoundedInput);
    }
}

TEST_P(TunedMatMul, AgreesAcrossTheBlocksOfDepthAndColumns) {
    for (const Type type : {Type::F16, Type::BF16, Type::Q4_0, Type::Q6_K}) {
        SCOPED_TRACE(traits(type).name);
        compare(product(type, {4352, 40}, {4352, 14}), tolerance_for(type));
        compare(product(type, {256, 17}, {256, 1100}), tolerance_for(type));
    }
}

TEST_P(TunedMatMul, AgreesForOddDepthsBatchesAndInputTypes) {
    for (const uint32_t columns : {1, 9}) {
        compare(product(Type::F16, {77, 33, 2, 3}, {77, columns, 4, 6}, true, Type::F16), kExactInput, kNever);
        compare(product(Type::BF16, {77, 33}, {77, columns}), kExactInput, kNever);
        compare(product(Type::F16, {77, 33, 2, 3}, {77, columns, 4, 6}, true, Type::F16), kRoundedToShorts);
        compare(product(Type::Q4_1, {96, 33, 2}, {96, columns, 6}, true, Type::Q8_0), kRoundedInput);
    }
}

TEST_P(TunedMatMul, LeavesTheInputExactForWeightsThatAreNotConstant) {
    for (const Type type : {Type::F32, Type::F16, Type::Q8_0, Type::Q4_K}) {
        EXPECT_EQ(compare(product(type, {768, 37, 2}, {768, 5, 4}, false), kExactInput)->stats().bytes_packed, 0);
    }
}

TEST_P(TunedMatMul, LeavesTheInputExactWhenAsked) {
    compare(
        [](Workbench& bench) {
            product(Type::Q4_0, {256, 64}, {256, 4})(bench);
            bench.draft.steps[0].command.parameters.matmul.exact_input = 1;
        },
        kExactInput);
}

TEST_P(TunedMatMul, AgreesWithExpertsGatesAndAddends) {
    for (uint32_t variant = 0; variant < 4 * kRealTypes; ++variant) {
        SCOPED_TRACE(variant);
        // Two products are multiplied, and their errors add.
        compare([&](Workbench& bench) { add_sample(bench, Op::MatMul, variant); },
                2.5 * tolerance_for(static_cast<Type>(variant / 4)));
    }
}

TEST_P(TunedMatMul, AgreesWhenOnlyTheGateCouldBePacked) {
    compare(
        [](Workbench& bench) {
            add_sample(bench, Op::MatMul, 4 * static_cast<uint32_t>(Type::Q5_0));
            bench.view(bench.draft.steps[0].command.source[matmul_slot::kWeights]).constant = 0;
        },
        kExactInput);
}

TEST_P(TunedMatMul, GivesZerosForATokenWithNoExpert) {
    Workbench bench(host_device(GetParam()));
    const std::vector<TensorId> sources = {bench.weights(Type::Q4_0, {32, 16, 2}), bench.random(Type::F32, {32, 2}),
                                           bench.integers({2}, {-1, 1})};
    const TensorId result = bench.random(Type::F32, {16, 2});
    bench.step(Op::MatMul, result, sources);
    ASSERT_EQ(bench.run(), FenceState::Done);
    const std::vector<float> values = bench.read(result);
    EXPECT_EQ(std::count(values.begin(), values.begin() + 16, 0.0F), 16);
    EXPECT_EQ(std::count(values.begin() + 16, values.end(), 0.0F), 0);
}

/// The bytes that are no scales.
Range codes_in_block(Type type) {
    const uint64_t bytes = traits(type).bytes;
    switch (type) {
    case Type::Q2_K: return {16, 80};
    case Type::Q3_K: return {0, 96};
    case Type::Q6_K: return {0, 192};
    case Type::Q5_0: return {2, bytes};
    case Type::Q5_1: return {4, bytes};
    default: return {traits(type).elements == 32 ? bytes % 16 : 16, bytes};
    }
}

TEST_P(TunedMatMul, DoesNotOverflowOnTheLargestCodes) {
    for (auto number = static_cast<uint32_t>(Type::Q4_0); number < kRealTypes; ++number) {
        for (const uint8_t code : {0x00, 0x77, 0x80, 0xff}) {
            const auto type = static_cast<Type>(number);
            SCOPED_TRACE(testing::Message() << traits(type).name << " full of " << int{code});
            const auto build = [&](Workbench& bench) {
                product(type, {256, 16}, {256, 2})(bench);
                const uint64_t bytes = traits(type).bytes;
                const Range codes = codes_in_block(type);
                bench.buffer_of(0)->fill({codes.begin, codes.size(), bench.buffer_of(0)->size() / bytes, bytes},
                                         std::byte{code});
                std::vector<float> input(512, 1);
                std::fill(input.begin() + 256, input.end(), -1);
                bench.write(1, input);
                // A bias gives the comparison something to measure by where every weight is zero.
                bench.draft.steps[0].command.source[matmul_slot::kBias] = bench.random(Type::F32, {16});
            };
            compare(build, 1e-9, kNever);
            compare(build, GetParam().name == "avx2" ? kRoundedToShorts : 1e-9, 1);
        }
    }
}

TEST_P(TunedMatMul, CarriesANanInTheInputToItsColumn) {
    for (const uint32_t crossover : {kNever, 1U}) {
        host::InstructionSet set = GetParam();
        std::ranges::fill(set.tuning.crossover, crossover);
        Workbench bench(host_device(set));
        product(Type::Q4_0, {64, 16}, {64, 2})(bench);
        bench.write(1, {1, 2, NAN});
        ASSERT_EQ(bench.run(), FenceState::Done);
        const std::vector<float> values = bench.read(2);
        for (size_t i = 0; i < values.size(); ++i) {
            EXPECT_EQ(std::isnan(values[i]), i < 16) << i;
        }
    }
}

TEST_P(TunedMatMul, GetsRowsFromATableThatIsPackedForAProduct) {
    for (const Type type : packed_types()) {
        const auto device = compare(
            [&](Workbench& bench) {
                product(type, {1280, 45}, {1280, 1})(bench);
                const TensorId rows = bench.integers({3}, {44, 0, 17});
                bench.step(Op::GetRows, bench.empty(Type::F32, {1280, 3}), {0, rows});
            },
            1e-14);
        EXPECT_GT(device->stats().bytes_packed, 0);
    }
}

TEST_P(TunedMatMul, PacksWithoutChangingAByte) {
    for (const Type type : packed_types()) {
        for (const uint32_t rows : {45, 64}) {  // whole panels are packed in place
            Workbench bench(host_device(GetParam()));
            product(type, {512, rows, 2}, {512, 1, 2})(bench);
            const std::vector<std::byte> original = bench.bytes(0);
            ASSERT_EQ(bench.run(), FenceState::Done);
            EXPECT_EQ(bench.device->stats().bytes_packed, original.size());
            EXPECT_TRUE(bench.bytes(0) == original) << traits(type).name;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, TunedMatMul, testing::ValuesIn(tuned_instruction_sets()));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(TunedMatMul);

}  // namespace
}  // namespace npu::test
