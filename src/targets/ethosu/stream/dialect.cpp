// The tables of commands. Names, widths and values are from Vela's ethos_u{65,85}_interface.hpp.
#include "targets/ethosu/stream/dialect.h"

#include <fmt/core.h>

#include <span>

namespace npu::ethosu {
namespace {

using namespace field;

constexpr uint32_t bits(uint32_t count) {
    return (1U << count) - 1;
}

template <class... Values>
constexpr uint64_t any_of(Values... values) {
    return ((uint64_t{1} << static_cast<uint32_t>(values)) | ...);
}

template <class Value>
constexpr uint64_t from_to(Value first, Value last) {
    return 2 * any_of(last) - any_of(first);
}

template <class Value>
constexpr Choice up_to(Field field, Value last, const char* name) {
    return {field, from_to(Value{}, last), name};
}

constexpr uint32_t kAll = bits(16);
constexpr uint32_t kAddress = bits(kAddressBits - 32);
constexpr uint32_t kScaleLengthBits = bits(20);
constexpr uint32_t kStrideBits = kStrideXLow.mask() | kStrideYLow.mask() | kStrideXHigh.mask() | kStrideYHigh.mask() |
                                 kPartKernelFirst.mask() | kDilationX.mask() | kDilationY.mask() |
                                 kSmallSubkernels.mask();
constexpr uint32_t kBroadcastBits = kBroadcastHeight.mask() | kBroadcastWidth.mask() | kBroadcastDepth.mask();
constexpr uint32_t kDmaRegionBits = kRegion.mask() | kDmaInternal.mask();
constexpr Choice kLayouts = up_to(kLayout, Layout::Nhcwb16, "layout");
constexpr Choice kDmaModes = up_to(kDmaMode, DmaMode::Planes, "mode");

constexpr Syntax kBothChips[] = {
    {Code::Stop, "OP_STOP", kAll},
    {Code::Interrupt, "OP_IRQ", kAll},
    {Code::Depthwise, "OP_DEPTHWISE"},
    {Code::DmaStart, "OP_DMA_START"},
    {Code::PmuMask, "OP_PMU_MASK", bits(1)},
    {Code::IfmPadTop, "SET_IFM_PAD_TOP", bits(7)},
    {Code::IfmPadLeft, "SET_IFM_PAD_LEFT", bits(7)},
    {Code::IfmPadRight, "SET_IFM_PAD_RIGHT", bits(8)},
    {Code::IfmPadBottom, "SET_IFM_PAD_BOTTOM", bits(8)},
    {Code::IfmUpscale, "SET_IFM_UPSCALE", 0, {up_to({0, 2}, Upscale::Zeros, "upscaling")}},
    {Code::IfmDepthM1, "SET_IFM_DEPTH_M1", kAll},
    {Code::OfmWidthM1, "SET_OFM_WIDTH_M1", kAll},
    {Code::OfmHeightM1, "SET_OFM_HEIGHT_M1", kAll},
    {Code::OfmDepthM1, "SET_OFM_DEPTH_M1", kAll},
    {Code::IfmZeroPoint, "SET_IFM_ZERO_POINT", kAll},
    {Code::IfmWidth0M1, "SET_IFM_WIDTH0_M1", kAll},
    {Code::IfmHeight0M1, "SET_IFM_HEIGHT0_M1", kAll},
    {Code::IfmHeight1M1, "SET_IFM_HEIGHT1_M1", kAll},
    {Code::Ifm2ZeroPoint, "SET_IFM2_ZERO_POINT", kAll},
    {Code::Ifm2Width0M1, "SET_IFM2_WIDTH0_M1", kAll},
    {Code::Ifm2Height0M1, "SET_IFM2_HEIGHT0_M1", kAll},
    {Code::Ifm2Height1M1, "SET_IFM2_HEIGHT1_M1", kAll},
    {Code::OfmZeroPoint, "SET_OFM_ZERO_POINT", kAll},
    {Code::OfmWidth0M1, "SET_OFM_WIDTH0_M1", kAll},
    {Code::OfmHeight0M1, "SET_OFM_HEIGHT0_M1", kAll},
    {Code::OfmHeight1M1, "SET_OFM_HEIGHT1_M1", kAll},
    {Code::KernelWidthM1, "SET_KERNEL_WIDTH_M1", kAll},
    {Code::KernelHeightM1, "SET_KERNEL_HEIGHT_M1", kAll},
    {Code::KernelStride, "SET_KERNEL_STRIDE", kStrideBits},
    {Code::ActivationMin, "SET_ACTIVATION_MIN", kAll},
    {Code::ActivationMax, "SET_ACTIVATION_MAX", kAll},
    {Code::DmaSize0, "SET_DMA0_SIZE0", kAll},
    {Code::DmaSize1, "SET_DMA0_SIZE1", kAll},
    {Code::IfmRegion, "SET_IFM_REGION", kRegion.mask()},
    {Code::Ifm2Region, "SET_IFM2_REGION", kRegion.mask()},
    {Code::OfmRegion, "SET_OFM_REGION", kRegion.mask()},
    {Code::WeightRegion, "SET_WEIGHT_REGION", kRegion.mask()},
    {Code::ScaleRegion, "SET_SCALE_REGION", kRegion.mask()},
    {Code::IfmBase0, "SET_IFM_BASE0", kAddress},
    {Code::IfmBase1, "SET_IFM_BASE1", kAddress},
    {Code::IfmBase2, "SET_IFM_BASE2", kAddress},
    {Code::IfmBase3, "SET_IFM_BASE3", kAddress},
    {Code::IfmStrideX, "SET_IFM_STRIDE_X", kAddress},
    {Code::IfmStrideY, "SET_IFM_STRIDE_Y", kAddress},
    {Code::IfmStrideC, "SET_IFM_STRIDE_C", kAddress},
    {Code::Ifm2Base0, "SET_IFM2_BASE0", kAddress},
    {Code::Ifm2Base1, "SET_IFM2_BASE1", kAddress},
    {Code::Ifm2Base2, "SET_IFM2_BASE2", kAddress},
    {Code::Ifm2Base3, "SET_IFM2_BASE3", kAddress},
    {Code::Ifm2StrideX, "SET_IFM2_STRIDE_X", kAddress},
    {Code::Ifm2StrideY, "SET_IFM2_STRIDE_Y", kAddress},
    {Code::Ifm2StrideC, "SET_IFM2_STRIDE_C", kAddress},
    {Code::OfmBase0, "SET_OFM_BASE0", kAddress},
    {Code::OfmBase1, "SET_OFM_BASE1", kAddress},
    {Code::OfmBase2, "SET_OFM_BASE2", kAddress},
    {Code::OfmBase3, "SET_OFM_BASE3", kAddress},
    {Code::OfmStrideX, "SET_OFM_STRIDE_X", kAddress},
    {Code::OfmStrideY, "SET_OFM_STRIDE_Y", kAddress},
    {Code::OfmStrideC, "SET_OFM_STRIDE_C", kAddress},
    {Code::WeightBase, "SET_WEIGHT_BASE", kAddress},
    {Code::Weight1Base, "SET_WEIGHT1_BASE", kAddress},
    {Code::ScaleBase, "SET_SCALE_BASE", kAddress},
    {Code::DmaSource, "SET_DMA0_SRC", kAddress},
    {Code::DmaDestination, "SET_DMA0_DST", kAddress},
    {Code::DmaLength, "SET_DMA0_LEN", kAddress},
    {Code::WeightLength, "SET_WEIGHT_LENGTH"},
    {Code::Weight1Length, "SET_WEIGHT1_LENGTH"},
    {Code::ScaleLength, "SET_SCALE_LENGTH", 0, {}, kScaleLengthBits},
};

constexpr Choice kBanks = up_to({0, 6}, u65::kShramBanks, "bank");
constexpr Choice kU65IfmSizes = up_to(kIfmSize, ElementSize::Bits32, "element size");
constexpr Choice kU65Roundings = up_to(u65::kRounding, u65::Rounding::Natural, "rounding");
constexpr Choice kU65Functions = {kFunction,
                                  any_of(u65::Function::None, u65::Function::Tanh, u65::Function::Sigmoid) |
                                      from_to(u65::Function::Table0, u65::Function::Table7),
                                  "function"};
constexpr Choice kU65Clips = {
    u65::kClip, any_of(u65::Clip::OfmPrecision, u65::Clip::Uint8, u65::Clip::Int8, u65::Clip::Int16), "clip range"};

constexpr Syntax kU65Only[] = {
    {Code::Convolution, "OP_CONV"},
    {Code::Pool, "OP_POOL", 0, {up_to(kPoolMode, PoolMode::ReduceSum, "mode")}},
    {Code::Elementwise, "OP_ELEMENTWISE", 0, {up_to(kElementwiseMode, ElementwiseMode::ShiftLeft, "mode")}},
    {Code::DmaWait, "OP_DMA_WAIT", bits(1)},
    {Code::KernelWait, "OP_KERNEL_WAIT", bits(2)},
    {Code::IfmPrecision,
     "SET_IFM_PRECISION",
     kSigned.mask(),
     {kU65IfmSizes, kLayouts, kU65Roundings, up_to(u65::kOperandScaling, u65::OperandScaling::B32Bit, "scaling")}},
    {Code::Ifm2Precision, "SET_IFM2_PRECISION", kSigned.mask(), {kU65IfmSizes, kLayouts}},
    {Code::OfmPrecision,
     "SET_OFM_PRECISION",
     kSigned.mask() | kGlobalScale.mask(),
     {up_to(kOfmSize, ElementSize::Bits32, "element size"), kLayouts, kU65Roundings}},
    {Code::OfmBlockWidthM1, "SET_OFM_BLK_WIDTH_M1", bits(6)},
    {Code::OfmBlockHeightM1, "SET_OFM_BLK_HEIGHT_M1", bits(5)},
    {Code::OfmBlockDepthM1, "SET_OFM_BLK_DEPTH_M1", bits(7)},
    {Code::IfmIbEnd, "SET_IFM_IB_END", 0, {kBanks}},
    {Code::Ifm2IbStart, "SET_IFM2_IB_START", 0, {kBanks}},
    {Code::AbStart, "SET_AB_START", 0, {kBanks}},
    {Code::ParallelMode, "SET_PARALLEL_MODE", bits(1)},
    {Code::AccFormat, "SET_ACC_FORMAT", 0, {up_to(kAccumulator, u65::Accumulator::Float16, "accumulator")}},
    {Code::Activation, "SET_ACTIVATION", 0, {kU65Functions, kU65Clips}},
    {Code::BlockDependency, "SET_BLOCKDEP", bits(2)},
    {Code::Ifm2Broadcast, "SET_IFM2_BROADCAST", kBroadcastBits | u65::kReversed.mask() | u65::kScalar.mask()},
    {Code::Ifm2Scalar, "SET_IFM2_SCALAR", kAll},
    {Code::OfmScale, "SET_OFM_SCALE", kShift.mask()},
    {Code::OpaScale, "SET_OPA_SCALE", kShift.mask()},
    {Code::OpbScale, "SET_OPB_SCALE", 0, {}, bits(16)},
    {Code::DmaSourceRegion, "SET_DMA0_SRC_REGION", kDmaRegionBits, {kDmaModes}},
    {Code::DmaDestinationRegion, "SET_DMA0_DST_REGION", kDmaRegionBits, {kDmaModes}},
    {Code::DmaSkip0, "SET_DMA0_SKIP0", kAddress},
    {Code::DmaSkip1, "SET_DMA0_SKIP1", kAddress},
    {Code::Scale1Base, "SET_SCALE1_BASE", kAddress},
    {Code::Scale1Length, "SET_SCALE1_LENGTH", 0, {}, kScaleLengthBits},
};

constexpr uint32_t kU85OfmBits =
    kSigned.mask() | kOfmSize.mask() | kGlobalScale.mask() | u85::kReverse.mask() | u85::kStorage.mask();
// Vela gives a multiplier 31 bits. Mesa sets the 32nd for an average, and it moves no address, so it is let through.
constexpr uint32_t kU85ScaleBits = kShift.mask() | u85::kDoubleRounding.mask();
// Vela names 0 to 5, and Mesa's registers.xml one more.
constexpr Choice kU85Microblocks = up_to(u85::kMicroblock, 6, "microblock");
constexpr Choice kU85ElementwiseModes = {kElementwiseMode,
                                         from_to(ElementwiseMode::Multiply, ElementwiseMode::Divide) |
                                             from_to(ElementwiseMode::Equal, ElementwiseMode::Greater) |
                                             from_to(ElementwiseMode::And, ElementwiseMode::Not) |
                                             any_of(ElementwiseMode::AndNot),
                                         "mode"};
constexpr Choice kU85Transpositions = {u85::kTransposition,
                                       from_to(u85::Transposition::Hwc, u85::Transposition::Wch) |
                                           any_of(u85::Transposition::Chw, u85::Transposition::Cwh),
                                       "transposition"};
constexpr Choice kU85Functions = {
    kFunction,
    any_of(u85::Function::None, u85::Function::Uint8ToUint8, u85::Function::Int8ToInt8, u85::Function::Int8ToInt16) |
        from_to(u85::Function::Int8ToInt32, u85::Function::Sigmoid),
    "function"};

constexpr Syntax kU85Only[] = {
    {Code::Convolution, "OP_CONV", u85::kWeightsFromIfm2.mask()},
    {Code::Pool, "OP_POOL", kPoolMode.mask()},
    {Code::Elementwise, "OP_ELEMENTWISE", 0, {kU85ElementwiseModes}},
    {Code::Resize, "OP_RESIZE", 0, {up_to({0, 2}, 2, "mode")}},
    {Code::DmaWait, "OP_DMA_WAIT", bits(2)},
    {Code::KernelWait, "OP_KERNEL_WAIT", bits(1)},
    {Code::Branch, "OP_BRANCH", bits(1)},
    {Code::IfmPrecision, "SET_IFM_PRECISION", kSigned.mask() | kIfmSize.mask() | u85::kStorage.mask(), {kLayouts}},
    {Code::Ifm2Precision, "SET_IFM2_PRECISION", kSigned.mask() | kIfmSize.mask() | u85::kStorage.mask(), {kLayouts}},
    {Code::OfmPrecision, "SET_OFM_PRECISION", kU85OfmBits, {kLayouts, kU85Transpositions}},
    {Code::OfmBlockWidthM1, "SET_OFM_BLK_WIDTH_M1", bits(7)},
    {Code::OfmBlockHeightM1, "SET_OFM_BLK_HEIGHT_M1", bits(7)},
    {Code::OfmBlockDepthM1, "SET_OFM_BLK_DEPTH_M1", bits(10)},
    {Code::AccFormat,
     "SET_ACC_FORMAT",
     u85::kNoOutput.mask(),
     {up_to(kAccumulator, u85::Accumulator::Int48, "accumulator"),
      up_to(u85::kAccumulatorInput, u85::AccumulatorInput::Ifm2, "accumulator input"), kU85Microblocks}},
    {Code::Activation, "SET_ACTIVATION", u85::kTable.mask() | u85::kNoClip.mask(), {kU85Functions}},
    {Code::WeightFormat, "SET_WEIGHT_FORMAT", u85::kFastWeights.mask() | u85::kSparseWeights.mask()},
    {Code::BlockDependency, "SET_BLOCKDEP", bits(3)},
    {Code::IfmBroadcast, "SET_IFM_BROADCAST", 0, {up_to({0, 4}, u85::kScalar.mask(), "broadcast")}},
    {Code::Ifm2Broadcast, "SET_IFM2_BROADCAST", 0, {up_to({0, 4}, u85::kScalar.mask(), "broadcast")}},
    {Code::OfmScale, "SET_OFM_SCALE", kU85ScaleBits, {up_to(u85::kOfmRounding, 5, "rounding")}},
    {Code::OpaScale, "SET_IFM_SCALE", kU85ScaleBits | u85::kIfmRounding.mask()},
    {Code::OpbScale, "SET_IFM2_SCALE", kU85ScaleBits | u85::kIfmRounding.mask()},
    {Code::OpScalar, "SET_OP_SCALAR"},
    {Code::ResizeXScaleM1, "SET_RESIZE_X_SCALE_N_M1", bits(11)},
    {Code::ResizeYScaleM1, "SET_RESIZE_Y_SCALE_N_M1", bits(11)},
    {Code::ResizeXOffset, "SET_RESIZE_X_OFFSET", bits(u85::kResizeOffsetBits)},
    {Code::ResizeYOffset, "SET_RESIZE_Y_OFFSET", bits(u85::kResizeOffsetBits)},
    {Code::ResizeXStep,
     "SET_RESIZE_X_STEP",
     u85::kStepWhole.mask() | u85::kBlockStepWhole.mask(),
     {},
     u85::kStepPart.mask() | u85::kBlockStepPart.mask()},
    {Code::ResizeYStep,
     "SET_RESIZE_Y_STEP",
     u85::kStepWhole.mask() | u85::kBlockStepWhole.mask(),
     {},
     u85::kStepPart.mask() | u85::kBlockStepPart.mask()},
    {Code::DmaSourceRegion, "SET_DMA0_SRC_REGION", kDmaRegionBits | u85::kDmaIndexed.mask(), {kDmaModes}},
    {Code::DmaDestinationRegion, "SET_DMA0_DST_REGION", kDmaRegionBits | u85::kDmaIndexed.mask()},
    {Code::DmaIndexRegion, "SET_DMA0_IDX_REGION", kRegion.mask()},
    {Code::DmaSourceStride0, "SET_DMA0_SRC_STRIDE0", kAddress},
    {Code::DmaSourceStride1, "SET_DMA0_SRC_STRIDE1", kAddress},
    {Code::DmaDestinationStride0, "SET_DMA0_DST_STRIDE0", kAddress},
    {Code::DmaDestinationStride1, "SET_DMA0_DST_STRIDE1", kAddress},
    {Code::DmaIndex, "SET_DMA0_IDX", kAddress},
    {Code::DmaIndexSkip1, "SET_DMA0_IDX_SKIP1", kAddress},
    {Code::Weight2Base, "SET_WEIGHT2_BASE", kAddress},
    {Code::Weight3Base, "SET_WEIGHT3_BASE", kAddress},
    {Code::DmaIndexMax, "SET_DMA0_IDX_MAX", 0, {}, bits(31)},
    {Code::Weight2Length, "SET_WEIGHT2_LENGTH"},
    {Code::Weight3Length, "SET_WEIGHT3_LENGTH"},
};

}  // namespace

Dialect::Dialect(Product product) {
    using Table = std::span<const Syntax>;
    for (const Table table : {Table(kBothChips), product == Product::U85 ? Table(kU85Only) : Table(kU65Only)}) {
        for (const Syntax& syntax : table) {
            Entry& entry = entries_[slot_of(syntax.code)];
            entry = {&syntax, syntax.plain_bits};
            for (const Choice& choice : syntax.choices) {
                entry.parameter_bits |= choice.field.mask();
            }
        }
    }
}

const Dialect& Dialect::of(const Chip& chip) {
    static const Dialect u65(Product::U65);
    static const Dialect u85(Product::U85);
    return chip.product() == Product::U85 ? u85 : u65;
}

std::string Dialect::name(Code code) const {
    const Syntax* syntax = find(code).syntax;
    return syntax != nullptr ? syntax->name : fmt::format("UNKNOWN_{:#06x}", static_cast<uint32_t>(code));
}

}  // namespace npu::ethosu
