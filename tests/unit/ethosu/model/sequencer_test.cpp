// The model's registers, and how it starts, stops and faults.
#include <gmock/gmock.h>

#include <thread>

#include "unit/ethosu/model/samples.h"

namespace npu::ethosu::rig {
namespace {

using namespace registers;
using test::for_all;
using testing::ElementsAre;
using testing::HasSubstr;

/// 2^32 pixels that all lie at one address.
Writer endless_operation() {
    Writer writer;
    set_maps(writer, kA, kB).set(Code::OfmHeightM1, UINT16_MAX).set(Code::OfmWidthM1, UINT16_MAX);
    for (const Code stride : {Code::IfmStrideX, Code::IfmStrideY, Code::OfmStrideX, Code::OfmStrideY}) {
        writer.address(stride, 0);
    }
    return copy_by_pooling(writer);
}

TEST(Registers, EachChipTellsWhatItIs) {
    const auto identity = [](Variant variant, uint32_t monitor) {
        const Rig rig(variant);
        return std::vector{rig.npu.read(0), rig.npu.read(0x28), rig.npu.read(monitor) >> 11};
    };
    EXPECT_THAT(identity(Variant::U65With256Macs, 0x180), ElementsAre(0x10066001, 0x10003008, 4));
    EXPECT_THAT(identity(Variant::U65With512Macs, 0x180), ElementsAre(0x10066001, 0x10006009, 4));
    EXPECT_THAT(identity(Variant::U85With256Macs, 0x1180), ElementsAre(0x20007000, 0x20000118, 8));
}

TEST(Registers, SetUpIsKeptUntilAResetWhichTakesTheLevelsAsked) {
    Rig rig(Variant::U85With256Macs);
    for (const uint32_t offset : {0x10U, 0x1cU, 0x20U, 0x3cU, 0x40U, 0x54U, 0xb8U, 0x1380U}) {
        rig.npu.write(offset, 2);
        EXPECT_EQ(rig.npu.read(offset), 2U) << offset;
        rig.npu.write(kReset, 2);
        EXPECT_EQ(rig.npu.read(offset), 0U) << offset;
    }
    EXPECT_EQ(rig.npu.read(kProtection), 2U);
    EXPECT_EQ(rig.npu.read(kCommand), kMayStopClock | kMayPowerDown);
    rig.npu.write(kCommand, kMayStopClock);
    EXPECT_EQ(rig.npu.read(kCommand), kMayStopClock);
    for (const uint32_t offset : {kStatus, kQueueRead, 0x41U, 0xfffffffcU}) {
        rig.npu.write(offset, UINT32_MAX);
        EXPECT_EQ(rig.npu.read(offset), 0U) << offset;
    }
}

TEST(Registers, AStopRaisesTheInterruptUntilItIsCleared) {
    Rig rig;
    rig.start(Writer().set(Code::Interrupt, 1).set(Code::Stop, 4).bytes());
    EXPECT_TRUE(rig.npu.is_running());
    EXPECT_FALSE(rig.npu.is_interrupting());
    rig.npu.run();
    EXPECT_EQ(rig.status(), 0x50022U);
    EXPECT_EQ(rig.npu.read(kQueueRead), 8U);
    rig.npu.write(kCommand, kClearInterrupt | 0x10000);
    EXPECT_EQ(rig.status(), 0x40020U);
}

TEST(Registers, ARequestToStopIsMetBeforeTheNextCommand) {
    Rig rig;
    rig.start(endless_operation().bytes());
    rig.npu.write(kCommand, kStopRequest);
    rig.npu.run();
    EXPECT_EQ(rig.status(), kInterruptRaised);
}

TEST(Registers, AStartNeedsSetUpAU65AndAResetAfterAFault) {
    Rig rig;
    rig.npu.write(kCommand, kStart);
    rig.npu.run();
    EXPECT_EQ(rig.status(), kInterruptRaised | kParseError);
    EXPECT_THAT(rig.npu.fault(), HasSubstr("before REGIONCFG"));
    EXPECT_THAT(rig.run({}), HasSubstr("without a reset"));
    rig.npu.write(kReset, 0);
    EXPECT_EQ(rig.run({}), "");
    EXPECT_THAT(Rig(Variant::U85With256Macs).run({}), HasSubstr("registers of the U85"));
}

TEST(Registers, AResetEndsAnOperationThatNeverMovesQread) {
    Rig rig;
    const Writer commands = endless_operation();
    rig.start(commands.bytes());
    const std::jthread runner([&] { rig.npu.run(); });
    while (rig.accesses < 100 && rig.npu.is_running()) {
        std::this_thread::yield();
    }
    EXPECT_EQ(rig.npu.read(kQueueRead), commands.bytes().size() - 4);
    rig.npu.write(kReset, 0);
    EXPECT_EQ(rig.status(), 0U);
    EXPECT_EQ(rig.npu.read(kQueueRead), 0U);
}

TEST(Sequencer, EachKindOfFaultHasItsBitAndLeavesQreadAtTheCommand) {
    const auto expect = [](Rig& rig, const Writer& commands, uint32_t bit, const char* text) {
        EXPECT_THAT(rig.run(commands), HasSubstr(text));
        EXPECT_EQ(rig.status(), kInterruptRaised | bit);
        EXPECT_EQ(rig.npu.read(kQueueRead), commands.bytes().size() - 4);
        rig.npu.write(kReset, 0);
    };
    Rig rig;
    expect(rig, Writer().set(Code::IfmRegion, 1).operation(Code::Resize), kParseError, "at byte 4 of the stream");
    expect(rig, Writer().set(Code::IfmRegion, 8), kParseError, "reserved bit");
    expect(rig, Writer().operation(Code::Pool, PoolMode::Sum), kParseError, "pooling mode 3");
    expect(rig, then_dma({}, 0, Rig::kMemoryBytes - 15), kBusError, "writing 16 bytes");
    expect(rig, then_pool(after({}, Code::IfmPadTop, 4), kA, kB), kParseError, "padding");
    expect(rig, then_pool(after({}, Code::ParallelMode, 1), kA, kB), kParseError, "two cores");
    Layer layer;
    layer.fill(1);
    expect(rig, layer.set_up(rig).address(Code::ScaleLength, 159).operation(layer.code()), kParseError, "10 bytes");
    expect(rig, layer.set_up(rig).address(Code::WeightLength, 32).operation(layer.code()), kWeightError, "weight");
}

TEST(Sequencer, AStreamThatEndsWithoutAStopIsAFault) {
    for (const size_t size : {0U, 4U, 6U, 8U}) {
        Rig rig;
        std::vector<std::byte> stream = Writer().address(Code::IfmBase0, 0).bytes();
        stream.resize(size);
        rig.start(stream);
        rig.npu.run();
        EXPECT_THAT(rig.npu.fault(), HasSubstr("ends before a stop")) << size;
    }
}

TEST(Sequencer, WorkPastTheAllowanceIsRefusedBeforeItTouchesMemory) {
    Rig rig;
    EXPECT_THAT(rig.run(endless_operation(), 1 << 30), HasSubstr("more work"));
    EXPECT_EQ(rig.accesses, 0U);
    const Writer two = then_dma(then_dma({}, 0, 64), 0, 128);
    EXPECT_EQ(Rig().run(two, 32), "");
    EXPECT_THAT(Rig().run(two, 31), HasSubstr("more work"));
}

TEST(Sequencer, SettingsAndTablesOutliveAStreamButNotAReset) {
    Rig rig;
    rig.put(0, 77);
    Writer first = after(then_dma({}, 0, kTables + 128, 16, kToShram), Code::Activation, 16);
    ASSERT_EQ(rig.run(set_maps(first, kA, kB)), "");
    const Writer second = Writer().operation(Code::Pool, PoolMode::Max);
    ASSERT_EQ(rig.run(second), "");
    EXPECT_EQ(rig.get<uint8_t>(kB.base), 77);
    rig.npu.write(kReset, 0);
    ASSERT_EQ(rig.run(then_pool(after({}, Code::Activation, 16), kA, kB)), "");
    EXPECT_EQ(rig.get<uint8_t>(kB.base), 0);
    rig.npu.write(kReset, 0);
    EXPECT_THAT(rig.run(second), HasSubstr("block"));
}

TEST(Sequencer, AnyDamagedStreamEndsInAStopOrAFault) {
    int stops = 0;
    int faults = 0;
    for_all(20, [&] {
        Rig rig(Variant::U65With512Macs);
        const Writer commands = then_dma(any_layer().commands(rig), 0, kTables, 256, kToShram).stop();
        std::mt19937 random(below(1000));
        for (int mutant = 0; mutant < 100; ++mutant) {
            std::vector<std::byte> stream = commands.bytes();
            for (int change = 0; change <= mutant % 3; ++change) {
                stream[random() % stream.size()] ^= static_cast<std::byte>(1U << random() % 8);
            }
            rig.npu.write(kReset, 0);
            rig.start(stream);
            rig.npu.run(1 << 20);
            RC_ASSERT(!rig.npu.is_running() && rig.npu.is_interrupting());
            RC_ASSERT(rig.npu.fault().empty() == ((rig.status() & kErrors) == 0));
            ++(rig.npu.fault().empty() ? stops : faults);
        }
    });
    EXPECT_GT(stops, 100);
    EXPECT_GT(faults, 100);
}

}  // namespace
}  // namespace npu::ethosu::rig
