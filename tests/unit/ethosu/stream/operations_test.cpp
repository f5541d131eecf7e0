// The validator's rules for operations: their feature maps, weights and scales, and a U85's chains and accumulators.
#include <gmock/gmock.h>

#include "unit/ethosu/stream/draft.h"

namespace npu::ethosu {
namespace {

using namespace samples;
using enum Code;
using testing::HasSubstr;
using u85::AccumulatorInput;
using u85::Storage;

/// The first step of a U85's chain, which fills buffer 1, and the settings for an addition that reads it.
Draft open_chain() {
    Draft draft =
        Draft(kU85).with(OfmPrecision, u85::kStorage(Storage::Chained)).with(OfmRegion, 1).with(Convolution, 0);
    reshape(draft.writer, kShape, ElementSize::Bits8, field::kGlobalScale(1));
    return draft.with(Ifm2Precision, u85::kStorage(Storage::Chained)).with(Ifm2Region, 1);
}

TEST(Validator, F2_AResizeIsRefusedUnlessItIsAU85sAndCanBeBounded) {
    EXPECT_THAT(Draft(kU65).scaled().on(Resize), HasSubstr("no such command"));
    EXPECT_THAT(Draft(kU85).scaled().on(Resize), HasSubstr("depends on SET_RESIZE_"));
    Draft doubling = Draft(kU85).scaled().with(KernelHeightM1, 1).with(KernelWidthM1, 1);
    doubling.writer.set(ResizeXScaleM1, 1).set(ResizeYScaleM1, 1).set(ResizeXOffset, 0).set(ResizeYOffset, 0);
    const uint32_t half = u85::kStepPart(1) | u85::kBlockStepPart(1);
    doubling.writer.set(ResizeXStep, 0, half).set(ResizeYStep, 0, half);
    EXPECT_EQ(doubling.bytes(kIfmRegion, Resize), 64 + 32);
    EXPECT_THAT(doubling.with(ResizeXOffset, 2).on(Resize), HasSubstr("do not agree"));
    EXPECT_THAT(doubling.with(ResizeYStep, 1).on(Resize), HasSubstr("do not agree"));
}

TEST(Validator, F3_TheU85sThirdWeightStreamIsNotTheU65sSecondScaleStream) {
    const auto far = [](const Chip& chip) { return Draft(chip).with(Weight2Base, 4096).with(Weight2Length, 160); };
    EXPECT_EQ(far(kU85FourDecoders).bytes(kWeightRegion, Convolution), 4256);
    EXPECT_EQ(far(kU85FourDecoders).bytes(kScaleRegion, Convolution), kScaleStreamBytes);
    EXPECT_EQ(far(kU65TwoCores).bytes(kWeightRegion, Convolution), 2 * kWeightBytes);
    EXPECT_EQ(far(kU65TwoCores).bytes(kScaleRegion, Convolution), 4256);
}

TEST(Validator, F4_AnAddressKeepsAllItsFortyBits) {
    EXPECT_EQ(Draft(kU65).with(IfmBase0, 0xab00000000).bytes(kIfmRegion, Convolution), 0xab00000000 + kMapBytes);
    EXPECT_EQ(Draft(kU65).with(IfmBase0, backwards(kMapBytes)).on(Convolution), kAccepted);
    EXPECT_THAT(Draft(kU65).with(IfmBase0, backwards(kMapBytes - 1)).on(Convolution), HasSubstr("past the 40 bits"));
    EXPECT_THAT(verdict(kU65, Writer().set(IfmBase0, 0x100, 0).stop().bytes()), HasSubstr("reserved"));
}

TEST(Validator, F8_PaddingMustLeaveSomeInput) {
    EXPECT_EQ(Draft(kU65).with(IfmPadTop, 3).bytes(kIfmRegion, Convolution), 64);
    EXPECT_THAT(Draft(kU65).with(IfmPadTop, 3).with(IfmPadBottom, 1).on(Convolution), HasSubstr("leaves nothing"));
    EXPECT_THAT(Draft(kU65).with(IfmPadRight, 255).on(Convolution), HasSubstr("leaves nothing"));
}

TEST(Validator, F9_EachMapsElementSizeIsReadFromItsOwnBits) {
    const Draft draft = Draft(kU65)
                            .with(IfmPrecision, field::kIfmSize(ElementSize::Bits16))
                            .with(OfmPrecision, field::kOfmSize(ElementSize::Bits32));
    EXPECT_EQ(draft.bytes(kIfmRegion, Convolution), 240 + 16 * 2);
    EXPECT_EQ(draft.bytes(kOfmRegion, Convolution), 240 + 16 * 4);
}

TEST(Validator, F10_AU65sScalarOperandTakesNoMemory) {
    const Draft draft = Draft(kU65).scaled();
    EXPECT_EQ(draft.bytes(kIfm2Region, Elementwise, kAdd), kMapBytes);
    EXPECT_EQ(draft.with(Ifm2Broadcast, u65::kScalar(1)).bytes(kIfm2Region, Elementwise, kAdd), 0);
    EXPECT_THAT(draft.with(Ifm2Broadcast, u65::kScalar(1)).without(Ifm2Scalar).on(Elementwise, kAdd),
                HasSubstr("SET_IFM2_SCALAR"));
}

TEST(Validator, F11_AU65sRoundingIsNotAStorageMode) {
    static_assert(u65::kRounding(u65::Rounding::Natural) == u85::kStorage(Storage::Chained));
    const uint32_t natural = u65::kRounding(u65::Rounding::Natural);
    const Footprint footprint =
        validate(Draft(kU65).with(IfmPrecision, natural).with(OfmPrecision, natural).stream(Convolution), kU65);
    EXPECT_EQ(footprint[kIfmRegion], (RegionUse{kMapBytes, false}));
    EXPECT_EQ(footprint[kOfmRegion], (RegionUse{kMapBytes, true}));
}

TEST(Validator, F12_AChainBufferIsNotMemory) {
    const Footprint footprint = validate(open_chain().stream(Elementwise, kAdd), kU85);
    EXPECT_EQ(footprint[1], (RegionUse{kMapBytes, false}));  // as the IFM's region, not as buffer 1
    EXPECT_EQ(footprint[kIfm2Region].bytes, 0);
}

TEST(Validator, AChainReadsOnlyBuffersThatItHasFilled) {
    EXPECT_EQ(open_chain().on(Elementwise, kAdd), kAccepted);
    EXPECT_THAT(open_chain().with(Ifm2Region, 0).on(Elementwise, kAdd), HasSubstr("has not filled"));
    EXPECT_THAT(open_chain().with(Ifm2Region, 3).on(Elementwise, kAdd), HasSubstr("chain buffer 3"));
    EXPECT_THAT(open_chain().with(OfmHeightM1, 4).on(Elementwise, kAdd), HasSubstr("same shape"));
    EXPECT_THAT(open_chain().on(Pool), HasSubstr("must go on with an element-wise"));
    EXPECT_THAT(open_chain().on(KernelWait), HasSubstr("middle of a chain"));
    EXPECT_THAT(open_chain().with(Elementwise, kAdd).on(Pool), HasSubstr("depends on SET_IFM_PRECISION"));
}

TEST(Validator, O1_EveryTileThatIsReachedIsBounded) {
    Draft draft(kU65);
    tile(draft.writer, kIfm);
    // Tiles 0 to 3 are 1 x 3, 3 x 1, 3 x 3 and 1 x 1.
    const std::array<uint64_t, 4> extents = {48, 128 + 16, 128 + 48, 16};
    for (size_t index = 0; index < extents.size(); ++index) {
        EXPECT_EQ(draft.with(kIfm.bases[index], 4096).bytes(kIfmRegion, Convolution), 4096 + extents[index]);
        EXPECT_THAT(draft.without(kIfm.bases[index]).on(Convolution), HasSubstr("depends on SET_IFM_BASE"));
    }
    EXPECT_EQ(Draft(kU65).with(IfmBase3, 4096).without(IfmBase1).bytes(kIfmRegion, Convolution), kMapBytes);
}

TEST(Validator, O2_TheLastElementCountsWhole) {
    Draft draft(kU65);
    reshape(draft.writer, {1, 1, 1}, ElementSize::Bits32, field::kGlobalScale(1));
    for (const uint32_t region : {kIfmRegion, kIfm2Region, kOfmRegion}) {
        EXPECT_EQ(draft.bytes(region, Elementwise, kAdd), 4);
    }
}

TEST(Validator, O3_EveryBrickCountsWhole) {
    Draft draft = Draft(kU65).with(IfmDepthM1, 16);
    brick(draft.writer, kIfm);
    EXPECT_EQ(draft.bytes(kIfmRegion, Convolution), 4 * 4 * 32);
    EXPECT_EQ(draft.with(IfmStrideC, 0).bytes(kIfmRegion, Convolution), 3 * 128 + 64);
    EXPECT_EQ(draft.with(IfmStrideX, 0).bytes(kIfmRegion, Convolution), 4 * 4 * 32);
}

TEST(Validator, O4_EveryStreamOfWeightsAndScalesIsBounded) {
    EXPECT_EQ(Draft(kU65TwoCores).with(Weight1Base, 4096).bytes(kWeightRegion, Convolution), 4096 + kWeightBytes);
    EXPECT_EQ(Draft(kU65TwoCores).with(Scale1Base, 4096).bytes(kScaleRegion, Convolution), 4096 + kScaleStreamBytes);
    for (const auto& [base, length] :
         {std::pair{Weight1Base, Weight1Length}, {Weight2Base, Weight2Length}, {Weight3Base, Weight3Length}}) {
        EXPECT_EQ(Draft(kU85FourDecoders).with(base, 4096).with(length, 32).bytes(kWeightRegion, Convolution), 4128);
        EXPECT_THAT(Draft(kU85FourDecoders).without(length).on(Convolution), HasSubstr("depends on SET_WEIGHT"));
    }
    EXPECT_THAT(Draft(kU65).with(WeightLength, 17).on(Convolution), HasSubstr("multiples of 16"));
    EXPECT_THAT(Draft(kU65).with(WeightLength, 0).on(Convolution), HasSubstr("needs at least"));
}

TEST(Validator, O6_EveryRegisterThatAnOperationDependsOnMustBeSet) {
    const auto expect_needed = [](const Draft& draft, Code operation, std::initializer_list<Code> codes) {
        EXPECT_EQ(draft.on(operation, operation == Elementwise ? kAdd : 0), kAccepted);
        for (const Code code : codes) {
            EXPECT_THAT(draft.without(code).on(operation, operation == Elementwise ? kAdd : 0),
                        HasSubstr("depends on " + Dialect::of(draft.chip).name(code) + ","));
        }
    };
    for (const Chip& chip : kChips) {
        expect_needed(Draft(chip), Convolution,
                      {IfmPadTop, IfmPadLeft, IfmPadRight, IfmPadBottom, IfmDepthM1, IfmPrecision, IfmUpscale,
                       IfmZeroPoint, IfmWidth0M1, IfmHeight0M1, IfmRegion, IfmBase0, IfmStrideX, IfmStrideY});
        expect_needed(Draft(chip), Depthwise,
                      {OfmWidthM1, OfmHeightM1, OfmDepthM1, OfmPrecision, OfmZeroPoint, OfmWidth0M1, OfmHeight0M1,
                       OfmRegion, OfmBase0, OfmStrideX, OfmStrideY, WeightRegion, WeightBase, WeightLength, ScaleRegion,
                       ScaleBase, ScaleLength});
        expect_needed(Draft(chip).scaled(), Pool,
                      {OfmBlockWidthM1, OfmBlockHeightM1, OfmBlockDepthM1, KernelWidthM1, KernelHeightM1, KernelStride,
                       AccFormat, Activation, ActivationMin, ActivationMax, BlockDependency, OfmScale});
        expect_needed(Draft(chip).scaled(), Elementwise,
                      {Ifm2Broadcast, Ifm2Precision, Ifm2ZeroPoint, Ifm2Width0M1, Ifm2Height0M1, Ifm2Region, Ifm2Base0,
                       Ifm2StrideX, Ifm2StrideY, OpaScale, OpbScale});
        expect_needed(Draft(chip), DmaStart, {DmaSourceRegion, DmaDestinationRegion, DmaSource, DmaDestination});
    }
    expect_needed(Draft(kU65TwoCores).scaled(), Elementwise, {ParallelMode, IfmIbEnd, Ifm2IbStart, AbStart});
    expect_needed(Draft(kU85).scaled(), Elementwise, {IfmBroadcast});
    expect_needed(Draft(kU85), Convolution, {WeightFormat, OfmScale});
}

TEST(Validator, O9_ATransposedOfmIsBoundedAsItIsStored) {
    using enum u85::Transposition;
    Draft draft(kU85);
    reshape(draft.writer, {2, 3, 5}).set(OfmHeight0M1, 9).set(OfmWidth0M1, 9);
    draft.writer.address(OfmStrideY, 100).address(OfmStrideX, 10);
    // With those strides, the digits are the stored height and width less one, and the depth.
    for (const auto& [order, bytes] :
         {std::pair{Hwc, 125}, {Whc, 215}, {Hcw, 143}, {Wch, 242}, {Chw, 413}, {Cwh, 422}}) {
        EXPECT_EQ(draft.scaled(u85::kTransposition(order)).bytes(kOfmRegion, Pool), bytes);
    }
    EXPECT_THAT(draft.scaled(u85::kTransposition(4)).on(Pool), HasSubstr("transposition 4 is reserved"));
    EXPECT_THAT(draft.scaled(u85::kTransposition(Whc) | u85::kReverse(1)).on(Pool), HasSubstr("and reversed"));
}

TEST(Validator, O10_AccumulatorsAndWeightsFromIfm2AreBounded) {
    Draft preloaded = Draft(kU85).with(AccFormat, u85::kAccumulatorInput(AccumulatorInput::Ifm2));
    describe(preloaded.writer, kIfm2, kShape, ElementSize::Bits32);
    EXPECT_EQ(preloaded.bytes(kIfm2Region, Convolution), 4 * kMapBytes);
    EXPECT_EQ(preloaded.bytes(kIfm2Region, Pool, static_cast<uint32_t>(PoolMode::None)), 4 * kMapBytes);
    EXPECT_THAT(preloaded.on(Convolution, 1), HasSubstr("both the weights and the accumulators"));

    Draft product = Draft(kU85).scaled().with(OfmHeightM1, 0).with(IfmDepthM1, 6);
    describe(product.writer, kIfm2, {1, 16, 7});
    EXPECT_EQ(product.bytes(kIfm2Region, Convolution, 1), 16 * 7);
    EXPECT_EQ(product.bytes(kWeightRegion, Convolution, 1), 0);
    EXPECT_THAT(product.with(KernelWidthM1, 1).on(Convolution, 1), HasSubstr("kernel of 1 x 1"));
}

TEST(Validator, AccumulatorsAreKeptOnlyFromTheOperationBefore) {
    const uint32_t keep = u85::kAccumulatorInput(AccumulatorInput::Keep);
    const Draft started = Draft(kU85)
                              .with(AccFormat, u85::kNoOutput(1))
                              .with(OfmPrecision, u85::kStorage(Storage::None))
                              .with(Convolution, 0);
    const Draft second = started.with(AccFormat, keep).with(OfmPrecision, 0);
    EXPECT_EQ(started.bytes(kOfmRegion, KernelWait), 0);
    EXPECT_EQ(second.on(Convolution), kAccepted);
    EXPECT_EQ(second.with(OfmBlockDepthM1, 63).on(Convolution), kAccepted);
    for (const Draft& draft :
         {Draft(kU85).with(AccFormat, keep), second.with(OfmWidthM1, 4), second.with(OfmBlockWidthM1, 3),
          second.with(AccFormat, keep | 1), second.with(Convolution, 0)}) {
        EXPECT_THAT(draft.on(Convolution), HasSubstr("keeps accumulators"));
    }
    EXPECT_THAT(started.with(AccFormat, 0).on(Convolution), HasSubstr("must lie in memory"));
}

TEST(Validator, O11_AnUpscaledIfmIsHalfAsHighAndWide) {
    for (const Upscale upscale : {Upscale::Nearest, Upscale::Zeros}) {
        const Draft draft = Draft(kU65).with(IfmUpscale, static_cast<uint32_t>(upscale));
        EXPECT_EQ(draft.bytes(kIfmRegion, Convolution), 64 + 32);
        EXPECT_EQ(draft.with(KernelHeightM1, 1).bytes(kIfmRegion, Convolution), 2 * 64 + 32);
    }
}

TEST(Validator, ANegativeStrideMayNotLeadOutOfTheRegion) {
    const Draft upside_down = Draft(kU65).with(OfmStrideY, backwards(64));
    EXPECT_EQ(upside_down.with(OfmBase0, 192).bytes(kOfmRegion, Convolution), kMapBytes);
    EXPECT_THAT(upside_down.with(OfmBase0, 191).on(Convolution), HasSubstr("1 bytes before the start of region 3"));
    EXPECT_THAT(Draft(kU65).with(IfmStrideX, backwards(16)).on(Convolution), HasSubstr("before the start"));
}

TEST(Validator, AScaleStreamNeedsTenBytesForEachOfItsChannels) {
    for (const Chip& chip : {kU65, kU85}) {
        EXPECT_EQ(Draft(chip).with(ScaleLength, 160).on(Convolution), kAccepted);
        EXPECT_THAT(Draft(chip).with(ScaleLength, 160).with(OfmDepthM1, 16).on(Convolution), HasSubstr("at least 170"));
    }
    const Draft halves = Draft(kU65TwoCores).with(ScaleLength, 80).with(Scale1Length, 80);
    EXPECT_EQ(halves.on(Convolution), kAccepted);
    EXPECT_THAT(halves.with(OfmDepthM1, 16).on(Convolution), HasSubstr("scale stream 0 has 80 bytes"));
    EXPECT_THAT(halves.with(Scale1Length, 64).on(Convolution), HasSubstr("scale stream 1 has 64 bytes"));
}

TEST(Validator, AU65sArithmeticWithoutAGlobalScaleCountsTheScaleStream) {
    using enum ElementwiseMode;
    for (const ElementwiseMode each : {Multiply, Add, Subtract, LeakyRelu, Abs}) {
        const auto mode = static_cast<uint32_t>(each);
        EXPECT_EQ(Draft(kU65).bytes(kScaleRegion, Elementwise, mode), kScaleStreamBytes);
        EXPECT_THAT(Draft(kU65).without(ScaleBase).on(Elementwise, mode), HasSubstr("depends on SET_SCALE_BASE"));
        EXPECT_EQ(Draft(kU65).scaled().bytes(kScaleRegion, Elementwise, mode), 0);
    }
    for (const ElementwiseMode each : {Min, Max, LeadingZeros, ShiftRight, ShiftLeft}) {
        EXPECT_EQ(Draft(kU65).bytes(kScaleRegion, Elementwise, static_cast<uint32_t>(each)), 0);
    }
}

TEST(Validator, AKernelsSizeIsAlreadyDilated) {
    Draft draft(kU65);
    describe(kernel(draft.writer, 5, 0, field::kDilationX(1) | field::kDilationY(1)), kIfm, {8, 8, 16});
    EXPECT_EQ(draft.with(IfmHeight0M1, 99).with(IfmWidth0M1, 99).bytes(kIfmRegion, Convolution), 8 * 8 * 16);
}

TEST(Validator, AStreamMayUseOneCoreOfTwoAsTeflonDoesButNotTwoOfOne) {
    const Draft draft = Draft(kU65TwoCores).without(Weight1Length).without(Scale1Length);
    EXPECT_EQ(draft.with(ParallelMode, 0).bytes(kWeightRegion, Convolution), kWeightBytes);
    EXPECT_THAT(draft.on(Convolution), HasSubstr("depends on SET_WEIGHT1_LENGTH"));
    EXPECT_THAT(Draft(kU65).on(ParallelMode, 1), HasSubstr("two cores"));
}

TEST(Validator, TwoOperationsOnTheSameSettingsTouchWhatEachWouldAlone) {
    const std::pair<Code, uint32_t> operations[] = {{Convolution, 0}, {Depthwise, 0},      {Pool, 0},
                                                    {Pool, 2},        {Elementwise, kAdd}, {Elementwise, 6}};
    for (const Chip& chip : {kU65, kU85}) {
        // The IFM's extent differs with the kind of operation.
        const Draft draft = Draft(chip).scaled().with(IfmDepthM1, 3).with(IfmPadTop, 1);
        for (const auto& [first, first_mode] : operations) {
            for (const auto& [second, second_mode] : operations) {
                for (uint32_t region = 0; region < kRegions; ++region) {
                    EXPECT_EQ(
                        draft.with(first, first_mode).bytes(region, second, second_mode),
                        std::max(draft.bytes(region, first, first_mode), draft.bytes(region, second, second_mode)));
                }
            }
        }
        EXPECT_EQ(draft.with(Pool, 0).with(OfmBase0, 16).bytes(kOfmRegion, Pool), 16 + kMapBytes);
    }
}

}  // namespace
}  // namespace npu::ethosu
