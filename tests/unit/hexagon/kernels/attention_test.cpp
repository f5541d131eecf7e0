// Attention in HVX's integers.
#include <gmock/gmock.h>

#include "support/devices.h"
#include "support/samples.h"
#include "unit/hexagon/kernels/rig.h"

namespace npu::test::hvx {
namespace {

void check(const AttentionProblem& problem) {
    SCOPED_TRACE(testing::Message() << problem.tokens << " tokens, " << problem.keys << " keys, " << problem.key_size
                                    << " of " << traits(problem.type).name);
    const Build build = [&](Workbench& bench) { add_attention(bench, problem); };
    const double error = normalised_error(compute(build, Kernel::Attention), run_and_read(reference_device(), build));
    // The logits of a long head are large, and magnify the rounding of their terms.
    EXPECT_LE(error, kRoundedToHalves * std::max(1U, problem.key_size / 128) * (is_quantised(problem.type) ? 4 : 1));
    EXPECT_GT(error, 1e-10) << "it was done again in floats";
}

TEST(HvxAttention, AgreesForFewAndManyQueries) {
    for (const uint32_t tokens : {1, 2, 5, 50}) {
        check({.tokens = tokens, .keys = 131});
        check({.tokens = tokens, .keys = 200, .heads = 2, .is_causal = false});
    }
}

TEST(HvxAttention, AgreesWhenTheWorkersDivideALongContext) {
    check({.tokens = 1, .keys = 8192, .heads = 4, .key_heads = 1});
    check({.tokens = 2, .keys = 1500, .unused_keys = 1400});
}

TEST(HvxAttention, AgreesForOddHeadSizesAndEveryTypeOfCache) {
    check({.tokens = 7, .keys = 70, .key_size = 41, .value_size = 27});
    check({.tokens = 7, .keys = 70, .key_size = 576, .value_size = 512});
    for (const Type type : {Type::F32, Type::BF16, Type::Q8_0, Type::Q4_0, Type::Q5_1}) {
        check({.tokens = 3, .keys = 70, .key_size = 96, .type = type});
    }
}

TEST(HvxAttention, FollowsRowIndicesAndIgnoresTheUnusedPartOfACache) {
    check({.tokens = 3, .keys = 150, .has_rows = true});
    check({.tokens = 1, .keys = 256, .unused_keys = 161});
    check({.tokens = 30, .keys = 128, .unused_keys = 60});
}

TEST(HvxAttention, GivesZerosForAQueryThatSeesNoKey) {
    check({.tokens = 40, .keys = 33});
}

TEST(HvxAttention, AgreesWithSinksSlopesAndASoftcap) {
    for (uint32_t variant = 0; variant < 12; variant += 3) {
        compare([&](Workbench& bench) { add_sample(bench, Op::Attention, variant); }, Kernel::Attention,
                kRoundedToHalves);
    }
}

TEST(HvxAttention, TurnsToFloatsForLogitsBeyondFixedPoint) {
    for (const uint32_t keys : {40, 1100}) {
        const Build build = [&](Workbench& bench) {
            add_attention(bench, {.tokens = 2, .keys = keys, .heads = 2});
            bench.draft.steps[0].command.parameters = logits(1e6F);
        };
        compare(build, Kernel::Attention, 1e-11);
    }
}

TEST(HvxAttention, TurnsToFloatsForValuesTooSmallForF16) {
    const Build build = [](Workbench& bench) {
        add_attention(bench, {.tokens = 2, .keys = 40, .type = Type::F32});
        const TensorId values = bench.draft.steps[0].command.source[attention_slot::kValues];
        std::vector<float> numbers = bench.read(values);
        std::ranges::transform(numbers, numbers.begin(), [](float number) { return number * 1e-8F; });
        bench.write(values, numbers);
    };
    compare(build, Kernel::Attention, 1e-11);
}

TEST(HvxAttention, StaysInIntegersForTheLowestFiniteMask) {
    const Build build = [](Workbench& bench) {
        add_attention(bench, {.tokens = 1, .keys = 100});
        bench.write(bench.draft.steps[0].command.source[attention_slot::kMask], std::vector<float>(70, -65504));
    };
    EXPECT_THAT(normalised_error(compute(build, Kernel::Attention), run_and_read(reference_device(), build)),
                testing::AllOf(testing::Gt(1e-10), testing::Lt(kRoundedToHalves)));
}

TEST(HvxAttention, CarriesANanOnlyToTheQueriesThatSeeIt) {
    for (const uint32_t slot : {attention_slot::kQueries, attention_slot::kKeys, attention_slot::kValues}) {
        const Build build = [&](Workbench& bench) {
            add_attention(bench, {.tokens = 3, .keys = 40});
            // Only the last token sees the last key.
            const TensorId tensor = bench.draft.steps[0].command.source[slot];
            const View& view = bench.view(tensor);
            bench.buffer_of(tensor)->fill({(view.shape[1] - 1) * view.stride[1], 4}, kPoison);
        };
        const std::vector<float> values = compute(build, Kernel::Attention);
        const std::vector<float> expected = run_and_read(reference_device(), build);
        const auto is_nan = [](float value) { return std::isnan(value); };
        EXPECT_TRUE(std::ranges::any_of(values, is_nan));
        EXPECT_TRUE(std::ranges::equal(values, expected, {}, is_nan, is_nan)) << slot;
    }
}

}  // namespace
}  // namespace npu::test::hvx
