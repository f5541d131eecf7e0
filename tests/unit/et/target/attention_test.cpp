// Attention on the engine of our simulator, against the host's portable kernel.
#include "support/samples.h"
#include "unit/et/target/rig.h"

namespace npu::test {
namespace {

void compare(const AttentionProblem& problem, uint32_t shires = 2) {
    SCOPED_TRACE(testing::Message() << problem.tokens << " tokens, " << problem.keys << " keys, " << problem.key_size
                                    << " of " << traits(problem.type).name);
    Rig{.shires = shires}.compare([&](Workbench& bench) { add_attention(bench, problem); }, et::Kernel::Attention,
                                  problem.type == Type::F16 ? kRoundedToHalves : kUnrounded);
}

TEST(EtAttention, AgreesForFewAndManyQueries) {
    for (const uint32_t tokens : {1, 2, 4, 5, 50, 131}) {
        compare({.tokens = tokens, .keys = 131});
        compare({.tokens = tokens, .keys = 300, .heads = 2, .is_causal = false}, 1);
    }
    compare({.tokens = 100, .keys = 400}, 1);
}

TEST(EtAttention, AgreesWhenALongContextIsDividedAmongTheMinions) {
    compare({.tokens = 1, .keys = 5000, .heads = 4, .key_heads = 1});
    compare({.tokens = 2, .keys = 1500, .unused_keys = 1100}, 32);
}

TEST(EtAttention, AgreesForOddHeadSizesAndEveryTypeOfCache) {
    for (const uint32_t tokens : {1, 20}) {
        compare({.tokens = tokens, .keys = 70, .key_size = 41, .value_size = 27});
        compare({.tokens = tokens, .keys = 70, .key_size = 576, .value_size = 512});
        for (const Type type : {Type::F32, Type::BF16, Type::Q8_0, Type::Q4_1}) {
            compare({.tokens = tokens, .keys = 70, .type = type});
        }
    }
}

TEST(EtAttention, IgnoresWhatLiesInTheUnusedPartOfACache) {
    for (const uint32_t unused : {60, 61}) {
        compare({.tokens = 1, .keys = 128, .unused_keys = unused});
        compare({.tokens = 30, .keys = 128, .unused_keys = unused});
    }
}

TEST(EtAttention, GivesZerosForAQueryThatSeesNoKey) {
    compare({.tokens = 40, .keys = 33});
}

TEST(EtAttention, AgreesWithSinksSlopesAndASoftcap) {
    for (uint32_t variant = 0; variant < 12; variant += 3) {
        Rig{}.compare([&](Workbench& bench) { add_sample(bench, Op::Attention, variant); }, et::Kernel::Attention,
                      kRoundedToHalves);
    }
}

TEST(EtAttention, CarriesANanInAQueryToItsResultAlone) {
    const std::vector<float> values = Rig{}.compute(
        [](Workbench& bench) {
            add_attention(bench, {.tokens = 3, .keys = 40});
            bench.write(bench.draft.steps[0].command.source[attention_slot::kQueries], {NAN});
        },
        et::Kernel::Attention);
    for (size_t i = 0; i < values.size(); ++i) {
        EXPECT_EQ(std::isnan(values[i]), i < 64) << i;
    }
}

}  // namespace
}  // namespace npu::test
