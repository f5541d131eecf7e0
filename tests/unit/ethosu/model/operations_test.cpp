// What the model's DMA and convolutions give, and which bytes of a feature map it touches.
#include <gmock/gmock.h>

#include <map>

#include "unit/ethosu/model/samples.h"

namespace npu::ethosu::rig {
namespace {

using test::for_all;
using testing::HasSubstr;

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

}  // namespace
}  // namespace npu::ethosu::rig
