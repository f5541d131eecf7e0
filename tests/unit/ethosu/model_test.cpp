// The U65's model on streams written here: its registers, DMA, feature maps, convolutions and checks.
#include <gmock/gmock.h>

#include <map>
#include <thread>

#include "model_layer.h"
#include "support/property.h"

namespace npu::ethosu::rig {
namespace {

using namespace registers;
using test::below;
using test::for_all;
using test::one_of;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint32_t kToShram = field::kDmaInternal(1);
constexpr uint64_t kTables = 47104;
constexpr Map kA{.base = 0x1000};
constexpr Map kB{.base = 0x2000};
constexpr Map kC{.base = 0x3000};

std::string fault_of(const Writer& commands) {
    return Rig().run(commands);
}

Writer after(Writer commands, Code code, int64_t parameter) {
    return commands.set(code, parameter);
}

Writer then_dma(Writer commands, uint64_t from, uint64_t to, uint64_t length = 16, uint32_t destination = 0) {
    return dma(commands, from, to, length, destination);
}

Writer then_pool(Writer commands, const Map& ifm, const Map& ofm) {
    return pool(commands, ifm, ofm);
}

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

TEST(Dma, EachSideSkipsAsItsOwnModeSays) {
    const auto copy = [](DmaMode source, DmaMode destination) {
        Rig rig;
        for (uint64_t i = 0; i < 32; ++i) {
            rig.put(i, static_cast<int64_t>('A' + i));
            rig.put(100 + i, '.');
        }
        Writer writer;
        writer.set(Code::DmaSize0, 2).set(Code::DmaSize1, 2).address(Code::DmaSkip0, 1).address(Code::DmaSkip1, 3);
        EXPECT_EQ(rig.run(dma(writer, 0, 100, 2, field::kDmaMode(destination), field::kDmaMode(source))), "");
        return std::string(rig.get<std::array<char, 15>>(100).data(), 15);
    };
    EXPECT_EQ(copy(DmaMode::Linear, DmaMode::Linear), "AB.............");
    EXPECT_EQ(copy(DmaMode::Rows, DmaMode::Linear), "ABDE...........");
    EXPECT_EQ(copy(DmaMode::Linear, DmaMode::Rows), "AB.CD..........");
    EXPECT_EQ(copy(DmaMode::Planes, DmaMode::Linear), "ABDEJKMN.......");
    EXPECT_EQ(copy(DmaMode::Linear, DmaMode::Planes), "AB.CD....EF.GH.");
}

TEST(Dma, ATransferStaysInsideShram) {
    EXPECT_EQ(fault_of(then_dma({}, 0, kTables, 2048, kToShram)), "");
    EXPECT_THAT(fault_of(then_dma({}, 0, kTables, 2049, kToShram)), HasSubstr("end of SHRAM"));
}

void cut_at_random(Map& map) {
    map.layout = one_of({Layout::Nhwc, Layout::Nhcwb16});
    map.width0 = 1 + below(8);
    map.height0 = 1 + below(8);
    map.height1 = 1 + below(8);
}

TEST(FeatureMaps, AnOperationTouchesExactlyTheElementsInAnyTilesAndLayouts) {
    for_all(60, [] {
        Map ifm{0, 1 + below(6), 1 + below(6), 1 + below(40), 1 + below(2)};
        Map ofm = ifm;
        ofm.base = 0x40000;
        cut_at_random(ifm);
        cut_at_random(ofm);
        Rig rig;
        std::map<uint64_t, uint64_t> destinations;
        for (int64_t i = 0; i < ifm.height * ifm.width * ifm.depth * ifm.bytes; ++i) {
            const int64_t pixel = i / ifm.bytes / ifm.depth;
            const auto at = [&](const Map& map) {
                return map.at(pixel / ifm.width, pixel % ifm.width, i / ifm.bytes % ifm.depth) +
                       static_cast<uint64_t>(i % ifm.bytes);
            };
            rig.put(at(ifm), i % 251);
            destinations[at(ifm)] = at(ofm);
        }
        rig.is_recording = true;
        RC_ASSERT(rig.run(then_pool({}, ifm, ofm)).empty());
        RC_ASSERT(rig.read.size() == destinations.size() && rig.written.size() == destinations.size());
        RC_ASSERT(std::ranges::all_of(destinations, [&](const auto& pair) {
            return rig.read.contains(pair.first) && rig.memory[pair.first] == rig.memory[pair.second];
        }));
    });
}

TEST(FeatureMaps, ANegativeStrideReversesTheRows) {
    Rig rig;
    rig.put(kA.at(0, 1, 2), 9);
    Writer writer;
    set_maps(writer, kA, kB).address(Code::OfmBase0, kB.at(3, 0, 0));
    ASSERT_EQ(rig.run(copy_by_pooling(writer.address(Code::OfmStrideY, (uint64_t{1} << 40) - 64))), "");
    EXPECT_EQ(rig.get<uint8_t>(kB.at(3, 1, 2)), 9);
}

Side any_side() {
    Side side{1 + below(4), 1 + below(3), 1 + below(2)};
    side.before = below(static_cast<uint64_t>(side.size() + 1) / 2);
    side.after = below(static_cast<uint64_t>(side.size() + 1) / 2);
    return side;
}

Layer any_layer() {
    Layer layer;
    layer.y = any_side();
    layer.x = any_side();
    layer.upscale = one_of({Upscale::None, Upscale::None, Upscale::Nearest, Upscale::Zeros});
    layer.is_depthwise = below(3) == 0;
    layer.is_part_kernel_first = !layer.is_depthwise && below(2) == 0;
    layer.cores = 1 + below(2);
    layer.ofm = {layer.ofm.base, 1 + below(4), 1 + below(4), 1 + below(36), 4};
    layer.ifm.depth = layer.is_depthwise ? layer.ofm.depth : 1 + below(40);
    layer.ifm.bytes = 1 + below(2);
    layer.has_40_bits = below(2) == 0;
    if (layer.ifm.bytes == 1) {
        layer.is_signed = below(2) == 0;
        layer.zero_point = int64_t{below(256)} - (layer.is_signed ? 128 : 0);
    }
    cut_at_random(layer.ifm);
    cut_at_random(layer.ofm);
    layer.fill(below(1000));
    return layer;
}

TEST(Convolution, AnyLayerEqualsItsDefinition) {
    for_all(200, [] {
        const Layer layer = any_layer();
        Rig rig(Variant::U65With512Macs);
        RC_ASSERT(rig.run(layer.commands(rig)) == std::string());
        RC_ASSERT(layer.wrong_outputs(rig) == 0);
    });
}

TEST(Convolution, TheLargestProductsSumExactlyIn40BitsAndWrapIn32) {
    Layer layer;
    layer.ifm = {.depth = 1000, .bytes = 2};
    layer.ofm = {layer.ofm.base, 1, 3, 5, 4};
    layer.fill(1);
    std::ranges::fill(layer.inputs, INT16_MIN);
    std::ranges::fill(layer.weights, int16_t{-255});
    std::ranges::fill(layer.scales, ChannelScale{0, 1, 3});
    for (const bool has_40_bits : {true, false}) {
        layer.has_40_bits = has_40_bits;
        Rig rig;
        ASSERT_EQ(rig.run(layer.commands(rig)), "");
        EXPECT_EQ(layer.wrong_outputs(rig), 0);
        EXPECT_EQ(rig.get<int32_t>(layer.ofm.base), has_40_bits ? 1044480000 : -29261824);
    }
}

TEST(Convolution, ALayerOfManyBatchesAndSlicesEqualsItsDefinition) {
    Layer layer;
    layer.ifm.depth = 8;
    layer.ofm = {layer.ofm.base, 9, 15, 3, 4};
    Layer wide;
    wide.ifm.depth = 600;
    wide.ofm = {wide.ofm.base, 8, 8, 230, 4};
    wide.cores = 2;
    for (Layer* each : {&layer, &wide}) {
        each->fill(2);
        Rig rig(Variant::U65With512Macs);
        ASSERT_EQ(rig.run(each->commands(rig)), "");
        EXPECT_EQ(each->wrong_outputs(rig), 0);
    }
}

TEST(Convolution, KeptWeightsNeverHideAChangeOfOneWeightOrOfTheShape) {
    Rig rig;
    Layer layer;
    layer.ifm.depth = 256;
    layer.ofm = {layer.ofm.base, 1, 1, 32, 4};
    layer.fill(3);
    for (size_t change = 0; change < 20; ++change) {
        for (int repeat = 0; repeat < 2; ++repeat) {
            ASSERT_EQ(rig.run(layer.commands(rig)), "");
            EXPECT_EQ(layer.wrong_outputs(rig), 0) << change;
        }
        int16_t& weight = layer.weights[change * 401];
        weight = static_cast<int16_t>(-weight);
    }
    // For a 16-bit IFM, the same stream holds the weights in another order.
    ASSERT_EQ(rig.run(layer.commands(rig)), "");
    const auto run_as_int16 = [&](Rig& each) {
        EXPECT_EQ(each.run(layer.set_up(each).set(Code::IfmPrecision, 5).operation(layer.code())), "");
        return each.get<std::array<int32_t, 32>>(layer.ofm.base);
    };
    Rig fresh;
    EXPECT_EQ(run_as_int16(rig), run_as_int16(fresh));
}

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
