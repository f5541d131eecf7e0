// The validator's rules for a stream as a whole, and for each command's syntax.
#include <gmock/gmock.h>

#include "support/property.h"
#include "unit/ethosu/stream/draft.h"

namespace npu::ethosu {
namespace {

using namespace samples;
using enum Code;
using testing::HasSubstr;

TEST(Validator, GivesEachRegionItsBytesAndSaysWhichAreWritten) {
    Footprint expected;
    expected[kWeightRegion] = {kWeightBytes, false};
    expected[kIfmRegion] = {kMapBytes, false};
    expected[kOfmRegion] = {kMapBytes, true};
    expected[kScaleRegion] = {kScaleStreamBytes, false};
    expected[kSourceRegion] = {64, false};
    expected[kDestinationRegion] = {64, true};
    for (const Chip& chip : {kU65, kU85}) {
        EXPECT_EQ(validate(Draft(chip).with(DmaStart, 0).stream(Convolution), chip), expected);
    }
}

TEST(Validator, ARefusalGivesTheOffsetTheCommandAndTheRule) {
    EXPECT_EQ(verdict(kU65, Writer().address(IfmBase0, 0).set(IfmUpscale, 3).stop().bytes()),
              "at offset 8, SET_IFM_UPSCALE: upscaling 3 is reserved on this NPU");
}

TEST(Validator, F1_ARegionPastTheEighthIsRefused) {
    EXPECT_EQ(Draft(kU65).with(IfmRegion, 7).bytes(7, Convolution), kMapBytes);
    for (uint32_t region = 8; region < 128; ++region) {
        EXPECT_THAT(Draft(kU65).on(IfmRegion, region), HasSubstr("reserved"));
    }
}

TEST(Validator, F5_ACommandThatTheStreamCutsOffIsRefused) {
    const Stream whole = Writer().address(IfmBase0, 0).stop().bytes();
    EXPECT_EQ(verdict(kU65, whole), kAccepted);
    EXPECT_THAT(verdict(kU65, ConstBytes(whole).first(4)), HasSubstr("ends before its payload"));
}

TEST(Validator, F6_TheStopMustBeTheLastCommand) {
    EXPECT_EQ(verdict(kU65, Writer().stop().bytes()), kAccepted);
    EXPECT_THAT(verdict(kU65, {}), HasSubstr("must end with OP_STOP"));
    EXPECT_THAT(verdict(kU65, Writer().operation(DmaWait).bytes()), HasSubstr("must end with OP_STOP"));
    EXPECT_THAT(verdict(kU65, Writer().address(IfmBase0, 0xffff0000).bytes()), HasSubstr("must end with OP_STOP"));
    EXPECT_THAT(verdict(kU65, Writer().stop().stop().bytes()), HasSubstr("last word"));
}

TEST(Validator, O5_UnknownCommandsBranchesInterruptsAndIndexedDmaAreRefused) {
    for (const uint16_t code : {0x004, 0x106, 0x202, 0x402, 0x4007, 0x8002, 0xc000}) {
        EXPECT_THAT(Draft(kU85).on(static_cast<Code>(code)), HasSubstr("no such command"));
    }
    EXPECT_THAT(Draft(kU85).on(Branch), HasSubstr("OP_BRANCH: a branch"));
    EXPECT_THAT(Draft(kU65).on(Interrupt), HasSubstr("OP_IRQ: an interrupt"));
    EXPECT_THAT(Draft(kU65).on(PmuMask), HasSubstr("belong to the driver"));
    for (const Code side : {DmaSourceRegion, DmaDestinationRegion}) {
        EXPECT_EQ(Draft(kU85).with(side, 0).on(DmaStart), kAccepted);
        EXPECT_THAT(Draft(kU85).with(side, u85::kDmaIndexed(1)).on(DmaStart), HasSubstr("is indexed"));
    }
}

TEST(Validator, O7_AU85sParametersAreRefusedOnAU65) {
    const auto none = static_cast<uint32_t>(PoolMode::None);
    const auto divide = static_cast<uint32_t>(ElementwiseMode::Divide);
    for (const auto& [code, parameter] :
         {std::pair{Convolution, 1U}, {Pool, none}, {Elementwise, divide}, {IfmBroadcast, 8}, {Ifm2Broadcast, 8}}) {
        EXPECT_EQ(Draft(kU85).scaled().on(code, parameter), kAccepted);
        EXPECT_THAT(Draft(kU65).scaled().on(code, parameter), HasSubstr("NPU"));
    }
}

TEST(Validator, AU65sParametersAreRefusedOnAU85) {
    for (const auto& [code, parameter] : {std::pair{ParallelMode, 0U},
                                          {IfmIbEnd, 2},
                                          {Ifm2Broadcast, u65::kScalar(1)},
                                          {DmaDestinationRegion, field::kDmaMode(DmaMode::Rows)}}) {
        EXPECT_EQ(Draft(kU65).on(code, parameter), kAccepted);
        EXPECT_THAT(Draft(kU85).on(code, parameter), HasSubstr("NPU"));
    }
}

TEST(Validator, O12_TheLengthMustBeWholeWords) {
    Stream stream = Writer().stop().bytes();
    for (int extra = 1; extra < 4; ++extra) {
        stream.emplace_back();
        EXPECT_THAT(verdict(kU65, stream), HasSubstr("multiple of 4"));
    }
    EXPECT_EQ(verdict(kU65, ConstBytes(stream).first(4)), kAccepted);
}

TEST(Validator, AnotherChipAndAnOverlongStreamAreRefused) {
    EXPECT_THAT(verdict(Chip{0, 0x3008}, Writer().stop().bytes()), HasSubstr("U65 or U85"));
    EXPECT_THAT(verdict(kU65, Stream(kLongestStream + kWordBytes)), HasSubstr("the limit is 16777216"));
}

TEST(Validator, ADamagedStreamOfEitherChipIsRefusedAtAnOffsetOrStaysWithinFortyBits) {
    const std::array streams = {all(kU65TwoCores), all(kU85FourDecoders)};
    test::for_all(500, [&] {
        const uint32_t which = test::below(2);
        const Chip& chip = which == 0 ? kU65TwoCores : kU85FourDecoders;
        Stream stream = streams[which][test::below(streams[which].size())];
        stream[test::below(stream.size())] = static_cast<std::byte>(test::below(256));
        if (const std::string text = verdict(chip, stream); text != kAccepted) {
            RC_ASSERT(text.starts_with("at offset "));
            return;
        }
        for (const RegionUse& use : validate(stream, chip)) {
            RC_ASSERT(use.bytes <= uint64_t{kAddressLimit});
        }
    });
}

}  // namespace
}  // namespace npu::ethosu
