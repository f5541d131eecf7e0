// The tuned attention against the portable kernel, on every instruction set.
#include <gtest/gtest.h>

#include "support/devices.h"
#include "support/problems.h"
#include "support/samples.h"
#include "unit/host/instruction_sets.h"

namespace npu::test {
namespace {

class TunedAttention : public testing::TestWithParam<host::InstructionSet> {
protected:
    template <class Build>
    static void compare_with(Build build) {
        Workbench tuned(host_device(GetParam()));
        Workbench reference(reference_device());
        for (Workbench* bench : {&tuned, &reference}) {
            build(*bench);
            ASSERT_EQ(bench->run(), FenceState::Done);
        }
        const TensorId result = tuned.draft.steps[0].command.destination;
        EXPECT_LE(normalised_error(tuned.read(result), reference.read(result)), 1e-10);
    }

    static void compare(const AttentionProblem& problem) {
        SCOPED_TRACE(testing::Message() << problem.tokens << " tokens, " << problem.keys << " keys");
        compare_with([&](Workbench& bench) { add_attention(bench, problem); });
    }
};

TEST_P(TunedAttention, AgreesForFewAndManyQueries) {
    for (const uint32_t tokens : {1, 2, 4, 5, 9, 50, 131}) {
        compare({.tokens = tokens, .keys = 131});
        compare({.tokens = tokens, .keys = 100, .is_causal = false});
    }
}

TEST_P(TunedAttention, AgreesWhenALongContextIsDividedAmongTheWorkers) {
    compare({.tokens = 1, .keys = 1500, .heads = 4, .key_heads = 1});
    compare({.tokens = 2, .keys = 1500, .unused_keys = 1100});
}

TEST_P(TunedAttention, AgreesForOddHeadSizesAndAQuantisedCache) {
    for (const uint32_t tokens : {1, 20}) {
        compare({.tokens = tokens, .keys = 70, .key_size = 41, .value_size = 27});
        compare({.tokens = tokens, .keys = 70, .key_size = 576, .value_size = 512});
        compare({.tokens = tokens, .keys = 70, .type = Type::Q8_0});
        compare({.tokens = tokens, .keys = 70, .type = Type::BF16});
    }
}

TEST_P(TunedAttention, IgnoresWhatLiesInTheUnusedPartOfACache) {
    compare({.tokens = 1, .keys = 128, .unused_keys = 61});
    compare({.tokens = 30, .keys = 128, .unused_keys = 61});
}

TEST_P(TunedAttention, FollowsRowIndicesAndSkipsTheirPadding) {
    compare({.tokens = 1, .keys = 110, .has_rows = true});
    compare({.tokens = 30, .keys = 110, .is_causal = false, .has_rows = true});
}

TEST_P(TunedAttention, AgreesWithSinksSlopesAndASoftcap) {
    for (uint32_t variant = 0; variant < 12; ++variant) {
        compare_with([&](Workbench& bench) { add_sample(bench, Op::Attention, variant); });
    }
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, TunedAttention, testing::ValuesIn(tuned_instruction_sets()));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(TunedAttention);

}  // namespace
}  // namespace npu::test
