// The tuned attention against the portable kernel, on every instruction set.
#include <gtest/gtest.h>

#include <cmath>

#include "support/devices.h"
#include "support/samples.h"
#include "unit/host/instruction_sets.h"

namespace npu::test {
namespace {

struct Problem {
    uint32_t tokens;
    uint32_t keys;
    uint32_t heads = 6;
    uint32_t key_heads = 2;
    uint32_t key_size = 64;
    uint32_t value_size = 64;
    Type type = Type::F16;
    uint32_t unused_keys = 0;  // at the end: masked for all, and NaN
    bool is_causal = true;
    bool has_rows = false;
};

void add_attention(Workbench& bench, const Problem& of) {
    constexpr uint32_t kBatches = 2;
    const uint32_t used = of.keys - of.unused_keys;
    std::vector<float> mask;
    for (uint32_t token = 0; token < of.tokens; ++token) {
        for (uint32_t key = 0; key < of.keys; ++key) {
            mask.push_back(key + of.tokens > used + token ? -INFINITY : 0);
        }
    }
    std::vector<int32_t> rows;
    rows.reserve(size_t{kBatches} * of.keys);
    for (uint32_t i = 0; i < kBatches * of.keys; ++i) {
        rows.push_back(i % 7 == 3 ? -1 : static_cast<int32_t>(i * 5 % used));
    }
    const std::vector<TensorId> sources = {bench.random(Type::F32, {of.key_size, of.tokens, of.heads, kBatches}),
                                           bench.random(of.type, {of.key_size, of.keys, of.key_heads, kBatches}),
                                           bench.random(of.type, {of.value_size, of.keys, of.key_heads, kBatches}),
                                           of.is_causal ? bench.floats(Type::F16, {of.keys, of.tokens}, mask) : kAbsent,
                                           kAbsent,
                                           of.has_rows ? bench.integers({of.keys, kBatches}, rows) : kAbsent};
    for (const TensorId cache : {sources[1], sources[2]}) {
        const View& view = bench.view(cache);
        bench.buffer_of(cache)->fill(
            {used * view.stride[1], of.unused_keys * view.stride[1], uint64_t{of.key_heads} * kBatches, view.stride[2]},
            kPoison);
    }
    bench.step(Op::Attention, bench.empty(Type::F32, {of.value_size, of.heads, of.tokens, kBatches}), sources,
               logits(0.5F));
}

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

    static void compare(const Problem& problem) {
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
