// A Tenstorrent card with one defect stops at the stage that is named for it.
#include "sim/tensix/simulator.h"
#include "targets/tensix/device/matmul/plan.h"
#include "targets/tensix/selftest.h"
#include "unit/selftest/rig.h"

namespace npu::test {
namespace {

using sim::tensix::Defect;
using tensix::device::MatMulPlan;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class TenstorrentSelfTest : public testing::TestWithParam<sim::tensix::Card> {
protected:
    /// Every stage opens the same card, as it would a real one.
    static std::string stop_with(sim::tensix::Options options) {
        options.card = GetParam();
        options.lines = 1;
        tensix::Machine machine;
        machine.open = [card = std::make_shared<sim::tensix::Simulator>(options)](const auto&) {
            return tensix::open_simulator_port(card);
        };
        return stop_of(selftest::run_stages({{"TT", 0}, {}}, tensix::opening_stages(machine), std::chrono::minutes(2)));
    }
};

TEST_P(TenstorrentSelfTest, PassesOnACardThatIsWellEvenWithNoIommu) {
    EXPECT_EQ(stop_with({.iommu = false}), "");
}

TEST_P(TenstorrentSelfTest, StopsBeforeAnyCodeRunsWhereTheHostCanSeeTheDefect) {
    EXPECT_THAT(stop_with({.driver = {1, 34, 0}}), StartsWith("driver: the driver is too old"));
    EXPECT_THAT(stop_with({.defect = Defect::Telemetry}), AllOf(StartsWith("telemetry: "), HasSubstr("no telemetry")));
    EXPECT_THAT(stop_with({.defect = Defect::L1, .defective = 5}), AllOf(StartsWith("L1: "), HasSubstr("of core 5,")));
    EXPECT_THAT(stop_with({.defect = Defect::Dram, .defective = 3}),
                AllOf(StartsWith("DRAM: "), HasSubstr("of DRAM bank")));
}

TEST_P(TenstorrentSelfTest, TellsADeadCoreFromABadMatrixUnitAndFromALostMulticast) {
    EXPECT_THAT(stop_with({.defect = Defect::Boot, .defective = 5}), StartsWith("boot: core 5 of"));
    EXPECT_THAT(stop_with({.defect = Defect::Matrix}), AllOf(StartsWith("one tile: "), HasSubstr("are wrong")));
    EXPECT_THAT(stop_with({.defect = Defect::Multicast, .defective = 5}), StartsWith("multicast: "));
}

TEST(TenstorrentSelfTestsProduct, HasEveryCardMulticastItsOperands) {
    for (const tensix::GridSize grid : {tensix::GridSize{12, 10}, {14, 10}, {8, 9}, {8, 8}, {3, 2}}) {
        const selftest::Product product = tensix::shared_product(grid);
        const auto matrix = [](Type type, uint32_t width, uint32_t rows) {
            const uint32_t pitch = width * traits(type).bytes;
            return tensix::Operand{.stride = {traits(type).bytes, pitch}, .shape = {width, rows, 1, 1}, .type = type};
        };
        std::vector operands = {matrix(product.type, product.depth, product.rows),
                                matrix(Type::F32, product.depth, product.columns),
                                matrix(Type::F32, product.rows, product.columns)};
        operands[0].constant = 1;
        operands[0].tiling = {0, 2 * product.depth, product.rows / tensix::kFaceSide};
        Command command = {.op = Op::MatMul, .destination = 2};
        command.source[matmul_slot::kWeights] = 0;
        command.source[matmul_slot::kInput] = 1;
        const auto plan = tensix::plan_program({&command, 1}, operands, grid, 0).tasks.at(0).get_plan<MatMulPlan>();
        EXPECT_EQ(plan.way, MatMulPlan::Way::Together) << grid.columns << " x " << grid.rows;
    }
}

INSTANTIATE_TEST_SUITE_P(BothChips, TenstorrentSelfTest,
                         testing::Values(sim::tensix::Card::P150, sim::tensix::Card::N150));

}  // namespace
}  // namespace npu::test
