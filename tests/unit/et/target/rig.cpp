// The rig.
#include "unit/et/target/rig.h"

#include "support/devices.h"
#include "targets/et/card/open.h"

namespace npu::test {
namespace {

et::Options options_of(const Rig& rig) {
    et::Options options = rig.options;
    if (rig.crossover != 0) {
        options.tuning.crossover.fill(rig.crossover);
    }
    return options;
}

}  // namespace

std::shared_ptr<Device> Rig::open() const {
    Settings chosen = settings;
    chosen.et_shires = shires;
    chosen.et_seed = seed;
    auto card = et::open_card({.family = "ET", .transport = transport}, chosen);
    return std::make_shared<Device>(std::make_unique<et::CardTarget>("ET0", std::move(card), options_of(*this)),
                                    chosen);
}

et::Task last_task(const Draft& draft, uint32_t shires, const et::Tuning& tuning) {
    std::vector<View> views = draft.views;
    for (View& view : views) {
        view.layout = view.constant != 0 ? et::kPanels : kPlain;
    }
    return et::plan_task({views, {}, shires, tuning}, draft.steps.back().command);
}

std::vector<float> Rig::compute(const Build& build, et::Kernel kernel) const {
    return run_and_read(open(), [&](Workbench& bench) {
        build(bench);
        EXPECT_EQ(last_task(bench.draft, shires, options_of(*this).tuning).kernel, kernel);
    });
}

void Rig::compare(const Build& build, et::Kernel kernel, double tolerance) const {
    EXPECT_LE(normalised_error(compute(build, kernel), run_and_read(reference_device(), build)), tolerance);
}

}  // namespace npu::test
