// What tasks reuse of the workspace.
#include "targets/hexagon/planner/planner.h"

#include "runtime/compiler/barriers.h"
#include "support/devices.h"
#include "unit/hexagon/kernels/rig.h"

namespace npu::test::hvx {
namespace {

using hexagon::task_flag::kReuses;
using hexagon::task_flag::kWaits;

/// Checks each task's flags, and the last result.
void check(const Build& build, const std::vector<int>& expected, double tolerance) {
    Workbench bench(reference_device());
    build(bench);
    std::vector<Command> commands;
    std::ranges::transform(bench.draft.steps, std::back_inserter(commands), &Step::command);
    place_barriers(commands, bench.draft.views);
    std::vector<int> flags;
    for (const hexagon::Task& task : hexagon::plan_program(commands, bench.draft.views).tasks) {
        flags.push_back(task.flags & (kReuses | kWaits));
    }
    EXPECT_EQ(flags, expected);
    EXPECT_LE(normalised_error(run_and_read(npu(), build), run_and_read(reference_device(), build)), tolerance);
}

TEST(HexagonPlanner, RoundsAnInputOnceUntilItChangesOrAnotherTypeNeedsIt) {
    const Build build = [](Workbench& bench) {
        const TensorId input = bench.random(Type::F32, {256, 3});
        const auto multiply = [&](Type type) {
            bench.step(Op::MatMul, bench.empty(Type::F32, {64, 3}), {bench.weights(type, {256, 64}), input});
        };
        multiply(Type::Q4_K);
        multiply(Type::Q4_0);
        multiply(Type::Q8_0);
        bench.step(Op::Scale, input, {input}, scaling(3));
        multiply(Type::Q8_0);
        multiply(Type::Q4_0);
    };
    check(build, {0, kWaits, kReuses, kWaits, kWaits, kReuses}, kRoundedToBytes);
}

TEST(HexagonPlanner, KeepsRotationsWhileThePositionsAndParametersStay) {
    const Build build = [](Workbench& bench) {
        const TensorId positions = bench.integers({2}, {5, 6});
        const auto rotate = [&](uint32_t heads, float ratio) {
            bench.step(Op::Rope, bench.empty(Type::F32, {64, heads, 2}),
                       {bench.random(Type::F32, {64, heads, 2}), positions},
                       {.rope = {RopeMode::Halves, 0, 32, {}, ratio, 1, 0, 0, 1, 1}});
        };
        rotate(4, 0.5F);
        rotate(4, 0.8F);
        rotate(1, 0.8F);
        bench.step(Op::Copy, positions, {bench.integers({2}, {70, 80})});
        rotate(1, 0.8F);
        rotate(4, 0.8F);
    };
    check(build, {0, kWaits, kReuses, kWaits, kWaits, kReuses}, kUnrounded);
}

}  // namespace
}  // namespace npu::test::hvx
