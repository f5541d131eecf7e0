// The model's checks that blocks fit SHRAM, and that waits cover hazards.
#include <gmock/gmock.h>

#include "unit/ethosu/model/samples.h"

namespace npu::ethosu::rig {
namespace {

using test::for_all;
using testing::HasSubstr;

TEST(Fit, EachBufferMustHoldTwoBlocks) {
    const auto fault = [](int depth, int ifm_end, int accumulators_start, int format = 0) {
        Writer writer;
        set_block(set_maps(writer, kA, kB), 8, 8, depth).set(Code::IfmIbEnd, ifm_end);
        return fault_of(copy_by_pooling(writer.set(Code::AbStart, accumulators_start).set(Code::AccFormat, format)));
    };
    EXPECT_EQ(fault(32, 10, 30), "");
    EXPECT_THAT(fault(32, 9, 30), HasSubstr("IFM needs 8 banks"));
    EXPECT_THAT(fault(32, 10, 31), HasSubstr("accumulator buffer needs 16 banks"));
    EXPECT_THAT(fault(40, 10, 30), HasSubstr("accumulator buffer needs 32 banks"));
    EXPECT_EQ(fault(40, 10, 14), "");
    EXPECT_THAT(fault(32, 10, 30, 1), HasSubstr("accumulator buffer needs 20 banks"));
    EXPECT_EQ(fault(32, 10, 26, 1), "");
    EXPECT_THAT(fault(32, 10, 26, 2), HasSubstr("ACC_FORMAT 2"));
    EXPECT_THAT(fault(32, 31, 30), HasSubstr("past AB_START"));
    EXPECT_THAT(fault(12, 10, 30), HasSubstr("multiple"));
}

TEST(Fit, ASecondOperandNeedsABufferBelowTheTablesUnlessItIsAScalar) {
    const auto fault = [](int start, int end, bool is_scalar = false) {
        Writer writer;
        kC.place(set_maps(writer, kA, kB), Code::Ifm2Base0, Code::Ifm2Width0M1);
        writer.set(Code::Ifm2Precision, 1).set(Code::Ifm2Broadcast, u65::kScalar(is_scalar));
        writer.set(Code::Ifm2IbStart, start).set(Code::IfmIbEnd, end);
        return fault_of(writer.operation(Code::Elementwise, ElementwiseMode::Max));
    };
    EXPECT_EQ(fault(10, 18), "");
    EXPECT_THAT(fault(9, 18), HasSubstr("IFM needs"));
    EXPECT_THAT(fault(10, 17), HasSubstr("IFM2 needs"));
    EXPECT_EQ(fault(0, 10, true), "");
    EXPECT_EQ(fault(10, 46), "");
    EXPECT_THAT(fault(10, 47), HasSubstr("look-up tables"));
}

TEST(Hazards, AnOperationWaitsForADmaThatSharesAWrittenByte) {
    using Ends = std::pair<uint64_t, uint64_t>;
    for (const auto& [from, to] : {Ends{0, kA.base + 255}, Ends{0, kB.base - 15}, Ends{kB.base, 0}}) {
        const Writer transfer = then_dma({}, from, to);
        EXPECT_THAT(fault_of(then_pool(transfer, kA, kB)), HasSubstr("DMA_WAIT"));
        EXPECT_THAT(fault_of(then_pool(after(transfer, Code::DmaWait, 1), kA, kB)), HasSubstr("DMA_WAIT"));
        EXPECT_EQ(fault_of(then_pool(after(transfer, Code::DmaWait, 0), kA, kB)), "");
    }
    EXPECT_EQ(fault_of(then_pool(then_dma({}, kA.base, kA.base + 256), kA, kB)), "");
}

TEST(Hazards, ADmaWaitsForAnOperationThatSharesAWrittenByte) {
    using Ends = std::pair<uint64_t, uint64_t>;
    const Writer operation = then_pool({}, kA, kB);
    for (const auto& [from, to] : {Ends{0, kA.base}, Ends{0, kB.base}, Ends{kB.base + 255, 0}}) {
        EXPECT_THAT(fault_of(then_dma(operation, from, to)), HasSubstr("KERNEL_WAIT"));
        EXPECT_EQ(fault_of(then_dma(after(operation, Code::KernelWait, 0), from, to)), "");
    }
    EXPECT_EQ(fault_of(then_dma(operation, kA.base, kB.base + 256)), "");
}

TEST(Hazards, TheLastTwoOfEachQueueAreInFlightUnlessAWaitLeavesFewer) {
    const Writer transfers = then_dma(then_dma({}, 0, kA.base), 0, 64);
    EXPECT_THAT(fault_of(then_pool(transfers, kA, kB)), HasSubstr("DMA_WAIT"));
    EXPECT_EQ(fault_of(then_pool(after(transfers, Code::DmaWait, 1), kA, kB)), "");
    EXPECT_EQ(fault_of(then_pool(then_dma(transfers, 0, 64), kA, kB)), "");
    const Writer operations = then_pool(then_pool({}, kA, kB), kA, kC);
    EXPECT_THAT(fault_of(then_dma(operations, kB.base, 0)), HasSubstr("KERNEL_WAIT"));
    EXPECT_EQ(fault_of(then_dma(after(operations, Code::KernelWait, 1), kB.base, 0)), "");
    EXPECT_EQ(fault_of(then_dma(then_pool(operations, kA, kC), kB.base, 0)), "");
}

TEST(Hazards, TablesBuffersWeightsAndScalesCountToo) {
    const Writer with_table = after({}, Code::Activation, 17);
    const auto load = [](const Writer& commands, uint64_t to) { return then_dma(commands, 0, to, 256, kToShram); };
    EXPECT_THAT(fault_of(then_pool(load(with_table, kTables + 256), kA, kB)), HasSubstr("DMA_WAIT"));
    EXPECT_THAT(fault_of(then_pool(load(with_table, 4096), kA, kB)), HasSubstr("DMA_WAIT"));
    EXPECT_EQ(fault_of(then_pool(load(with_table, kTables), kA, kB)), "");
    EXPECT_THAT(fault_of(load(then_pool(with_table, kA, kB), kTables + 256)), HasSubstr("KERNEL_WAIT"));
    EXPECT_THAT(fault_of(load(then_pool(with_table, kA, kB), 4096)), HasSubstr("KERNEL_WAIT"));
    EXPECT_EQ(fault_of(load(then_pool(with_table, kA, kB), kTables + 512)), "");

    Layer layer;
    layer.fill(1);
    for (const uint64_t stream : {Layer::kWeights, Layer::kScales}) {
        Rig rig;
        EXPECT_THAT(rig.run(then_dma(layer.commands(rig), 0, stream)), HasSubstr("KERNEL_WAIT"));
        Rig other;
        const Writer rewrite = then_pool(layer.set_up(other), {.base = stream}, {.base = stream});
        EXPECT_THAT(other.run(after(rewrite, Code::Convolution, 0)), HasSubstr("these weights or scales"));
    }
}

TEST(Hazards, AConflictIsFoundExactlyWhenAByteIsShared) {
    int conflicts = 0;
    for_all(200, [&] {
        Map ofm{0x40000, 1 + below(4), 1 + below(4), 1 + below(20)};
        const Map ifm{0, ofm.height, ofm.width, ofm.depth};
        cut_at_random(ofm);
        Rig rig;
        rig.is_recording = true;
        Writer commands = then_pool({}, ifm, ofm);
        RC_ASSERT(rig.run(commands).empty());
        const uint64_t first = ofm.base + below(2) * Map::kTileBytes + below(64);
        const uint64_t step = 1 + below(40);
        const bool is_shared =
            rig.written.contains(first) || rig.written.contains(first + step) || rig.written.contains(first + 2 * step);
        commands.set(Code::DmaSize0, 3).address(Code::DmaSkip0, step - 1);
        RC_ASSERT(rig.run(dma(commands, first, 0x80000, 1, 0, field::kDmaMode(DmaMode::Rows))).empty() == !is_shared);
        conflicts += is_shared ? 1 : 0;
    });
    EXPECT_GT(conflicts, 30);
    EXPECT_LT(conflicts, 170);
}

TEST(Hazards, BlockdepMayNotReachBackToABlockThatIsReadFirst) {
    const auto fault = [](int64_t height, int dependency, int kernel_height = 1) {
        const Map middle{.base = kB.base, .height = height, .width = 2};
        Writer writer = after(then_pool({}, kA, middle), Code::BlockDependency, dependency);
        writer.set(Code::KernelHeightM1, kernel_height - 1);
        return fault_of(pool(writer, middle, {.base = kC.base, .height = 2, .width = 2}));
    };
    EXPECT_EQ(fault(2, 0), "");
    EXPECT_THAT(fault(2, 1), HasSubstr("BLOCKDEP 1"));
    EXPECT_EQ(fault(6, 2), "");
    EXPECT_THAT(fault(6, 3), HasSubstr("BLOCKDEP 3"));
    EXPECT_THAT(fault(6, 2, 3), HasSubstr("BLOCKDEP 2"));
    EXPECT_EQ(fault(8, 3), "");
    const Writer eager = after(then_pool({}, kA, kB), Code::BlockDependency, 3);
    EXPECT_EQ(fault_of(then_pool(eager, kA, kC)), "");
    EXPECT_THAT(fault_of(then_pool(eager, {.base = kB.at(2, 2, 0)}, kC)), HasSubstr("BLOCKDEP"));
    EXPECT_EQ(fault_of(then_pool(after(eager, Code::KernelWait, 0), {.base = kB.at(2, 2, 0)}, kC)), "");
}

TEST(Hazards, BlockdepIsNotCheckedAfterATransposition) {
    Writer writer;
    set_maps(writer, kA, kB).address(Code::OfmStrideX, 64).address(Code::OfmStrideY, 16);
    copy_by_pooling(writer).set(Code::BlockDependency, 3);
    EXPECT_EQ(fault_of(then_pool(writer, {.base = kB.at(2, 2, 0)}, kC)), "");
}

}  // namespace
}  // namespace npu::ethosu::rig
