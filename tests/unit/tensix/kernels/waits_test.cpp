// Takes each kind of wait out of the image, to show that our simulator would notice a missing one.
#include "runtime/error.h"
#include "unit/tensix/kernels/rig.h"

namespace npu::test::tensix {
namespace {

using npu::tensix::Wait;

/// Uses the vector unit, and multiplies alone and with the crew.
bool runs(Card card, std::optional<Wait> without) {
    npu::tensix::SimulationOptions options = small_card(card);
    options.simulator.seed = 1;
    options.card.without = without;
    Settings settings;
    if (without == Wait::Order) {  // the cores then run nothing forever, which is no hazard, and the watchdog ends it
        settings.timeout = std::chrono::milliseconds(300);
        settings.timeout_is_set = true;
    }
    try {
        Workbench bench(open_device(options, settings));
        add_attention(bench, {.tokens = 2, .keys = 32, .heads = 2});
        product(Type::F16, {288, 96}, {288, 1})(bench);
        product(Type::F16, {416, 272}, {416, 150})(bench);
        return bench.run() == FenceState::Done;
    } catch (const Error& error) {
        report(error.what());  // as early as the boot
        return false;
    }
}

TEST(WithAllWaits, OurSimulatorPasses) {
    EXPECT_TRUE(runs(Card::P150, std::nullopt));
    EXPECT_TRUE(runs(Card::N150, std::nullopt));
}

class WithoutWaits : public testing::TestWithParam<uint32_t> {};

TEST_P(WithoutWaits, OfOneKindOurSimulatorFails) {
    const auto kind = static_cast<Wait>(GetParam());
    EXPECT_FALSE(runs(Card::P150, kind));
    if (kind != Wait::Fence) {  // Wormhole has none
        EXPECT_FALSE(runs(Card::N150, kind));
    }
}

INSTANTIATE_TEST_SUITE_P(Kinds, WithoutWaits, testing::Range(0U, npu::tensix::kWaitKinds));

}  // namespace
}  // namespace npu::test::tensix
