// The commands of the U65 and the U85, and the fields of their parameters. Numbers are from Vela's
// ethos_u{65,85}_interface.hpp. Which chip has which command is in dialect.cpp.
//
// A command is a little-endian word: a code in the lower half and a parameter in the upper. A code with bit 14 set is
// followed by a payload word. An address keeps its bits 32 to 39 in the parameter.
#pragma once

#include <cstdint>

namespace npu::ethosu {

inline constexpr uint32_t kWordBytes = 4;
inline constexpr uint16_t kPayloadBit = 0x4000;
inline constexpr uint32_t kAddressBits = 40;

/// The two chips give some numbers different meanings, so those have two names.
enum class Code : uint16_t {
    Stop = 0x000,
    Interrupt = 0x001,
    Convolution = 0x002,
    Depthwise = 0x003,
    Pool = 0x005,
    Elementwise = 0x006,
    Resize = 0x007,  // U85
    DmaStart = 0x010,
    DmaWait = 0x011,
    KernelWait = 0x012,
    PmuMask = 0x013,
    Branch = 0x4100,  // U85

    IfmPadTop = 0x100,
    IfmPadLeft = 0x101,
    IfmPadRight = 0x102,
    IfmPadBottom = 0x103,
    IfmDepthM1 = 0x104,
    IfmPrecision = 0x105,
    IfmUpscale = 0x107,
    IfmBroadcast = 0x108,  // U85
    IfmZeroPoint = 0x109,
    IfmWidth0M1 = 0x10a,
    IfmHeight0M1 = 0x10b,
    IfmHeight1M1 = 0x10c,
    IfmIbEnd = 0x10d,  // U65
    IfmRegion = 0x10f,

    OfmWidthM1 = 0x111,
    OfmHeightM1 = 0x112,
    OfmDepthM1 = 0x113,
    OfmPrecision = 0x114,
    OfmBlockWidthM1 = 0x115,
    OfmBlockHeightM1 = 0x116,
    OfmBlockDepthM1 = 0x117,
    OfmZeroPoint = 0x118,
    OfmWidth0M1 = 0x11a,
    OfmHeight0M1 = 0x11b,
    OfmHeight1M1 = 0x11c,
    OfmRegion = 0x11f,

    KernelWidthM1 = 0x120,
    KernelHeightM1 = 0x121,
    KernelStride = 0x122,
    ParallelMode = 0x123,  // U65
    AccFormat = 0x124,
    Activation = 0x125,
    ActivationMin = 0x126,
    ActivationMax = 0x127,
    WeightRegion = 0x128,
    ScaleRegion = 0x129,
    ResizeXScaleM1 = 0x12a,  // U85
    ResizeYScaleM1 = 0x12b,  // U85
    ResizeXOffset = 0x12c,   // U85
    ResizeYOffset = 0x12d,   // U85
    AbStart = 0x12d,         // U65
    WeightFormat = 0x12e,    // U85
    BlockDependency = 0x12f,

    DmaSourceRegion = 0x130,
    DmaDestinationRegion = 0x131,
    DmaSize0 = 0x132,
    DmaSize1 = 0x133,
    DmaIndexRegion = 0x134,  // U85

    Ifm2Broadcast = 0x180,
    Ifm2Scalar = 0x181,  // U65
    Ifm2Precision = 0x185,
    Ifm2ZeroPoint = 0x189,
    Ifm2Width0M1 = 0x18a,
    Ifm2Height0M1 = 0x18b,
    Ifm2Height1M1 = 0x18c,
    Ifm2IbStart = 0x18d,  // U65
    Ifm2Region = 0x18f,

    IfmBase0 = 0x4000,
    IfmBase1 = 0x4001,
    IfmBase2 = 0x4002,
    IfmBase3 = 0x4003,
    IfmStrideX = 0x4004,
    IfmStrideY = 0x4005,
    IfmStrideC = 0x4006,
    OfmBase0 = 0x4010,
    OfmBase1 = 0x4011,
    OfmBase2 = 0x4012,
    OfmBase3 = 0x4013,
    OfmStrideX = 0x4014,
    OfmStrideY = 0x4015,
    OfmStrideC = 0x4016,

    WeightBase = 0x4020,
    WeightLength = 0x4021,
    ScaleBase = 0x4022,
    ScaleLength = 0x4023,
    OfmScale = 0x4024,
    OpaScale = 0x4025,  // U85: IFM_SCALE
    OpbScale = 0x4026,  // U85: IFM2_SCALE
    OpScalar = 0x4027,  // U85

    DmaSource = 0x4030,
    DmaDestination = 0x4031,
    DmaLength = 0x4032,
    DmaSkip0 = 0x4033,               // U65
    DmaSkip1 = 0x4034,               // U65
    DmaSourceStride0 = 0x4033,       // U85
    DmaSourceStride1 = 0x4034,       // U85
    DmaDestinationStride0 = 0x4035,  // U85
    DmaDestinationStride1 = 0x4036,  // U85
    DmaIndex = 0x4037,               // U85
    DmaIndexMax = 0x4038,            // U85
    DmaIndexSkip1 = 0x4039,          // U85

    Ifm2Base0 = 0x4080,
    Ifm2Base1 = 0x4081,
    Ifm2Base2 = 0x4082,
    Ifm2Base3 = 0x4083,
    Ifm2StrideX = 0x4084,
    Ifm2StrideY = 0x4085,
    Ifm2StrideC = 0x4086,

    Weight1Base = 0x4090,
    Weight1Length = 0x4091,
    Scale1Base = 0x4092,     // U65
    Scale1Length = 0x4093,   // U65
    Weight2Base = 0x4092,    // U85
    Weight2Length = 0x4093,  // U85
    Weight3Base = 0x4094,    // U85
    Weight3Length = 0x4095,  // U85
    ResizeXStep = 0x4096,    // U85
    ResizeYStep = 0x4097,    // U85
};

constexpr bool has_payload(Code code) {
    return (static_cast<uint16_t>(code) & kPayloadBit) != 0;
}

/// Some bits of a parameter.
struct Field {
    uint32_t shift;
    uint32_t width;

    [[nodiscard]] constexpr uint32_t mask() const { return ((1U << width) - 1) << shift; }
    [[nodiscard]] constexpr uint32_t of(uint64_t parameter) const {
        return (static_cast<uint32_t>(parameter) & mask()) >> shift;
    }
    /// A number or an enumerator in its place, as in `field::kSigned(1) | field::kIfmSize(ElementSize::Bits16)`.
    template <class Value>
    constexpr uint32_t operator()(Value value) const {
        return static_cast<uint32_t>(value) << shift;
    }
};

enum class ElementSize : uint8_t { Bits8, Bits16, Bits32, Bits64 };
enum class Layout : uint8_t { Nhwc, Nhcwb16 };
enum class Upscale : uint8_t { None, Nearest, Zeros };
enum class DmaMode : uint8_t { Linear, Rows, Planes };  // 1D, 2D and 3D

/// The U65 has the first three.
enum class PoolMode : uint8_t { Max, Average, ReduceSum, Sum, None, Min, ArgMaxX, ArgMaxY };

/// The U65 has those up to `ShiftLeft`.
enum class ElementwiseMode : uint8_t {
    Multiply = 0,
    Add = 1,
    Subtract = 2,
    Min = 3,
    Max = 4,
    LeakyRelu = 5,
    Abs = 6,
    LeadingZeros = 7,
    ShiftRight = 8,
    ShiftLeft = 9,
    LogicalShiftRight = 10,
    Divide = 11,
    Equal = 16,
    NotEqual = 17,
    GreaterOrEqual = 18,
    Greater = 19,
    And = 33,
    Or = 34,
    Xor = 35,
    Not = 36,
    AndNot = 42,
};

/// Fields that both chips have.
namespace field {

// IFM_PRECISION, IFM2_PRECISION and OFM_PRECISION
inline constexpr Field kSigned{0, 1};
inline constexpr Field kIfmSize{2, 2};  // ElementSize
inline constexpr Field kOfmSize{1, 2};  // ElementSize
inline constexpr Field kLayout{6, 2};
inline constexpr Field kGlobalScale{8, 1};  // OFM_SCALE serves in place of a stream of scales

// KERNEL_STRIDE. A stride less one has two bits, which lie apart.
inline constexpr Field kStrideXLow{0, 1};
inline constexpr Field kStrideYLow{1, 1};
inline constexpr Field kPartKernelFirst{2, 1};
inline constexpr Field kDilationX{3, 1};
inline constexpr Field kDilationY{4, 1};
inline constexpr Field kSmallSubkernels{5, 1};  // 4 x 4 in place of 8 x 8
inline constexpr Field kStrideXHigh{6, 1};
inline constexpr Field kStrideYHigh{9, 1};

// IFM2_BROADCAST, and the U85's IFM_BROADCAST
inline constexpr Field kBroadcastHeight{0, 1};
inline constexpr Field kBroadcastWidth{1, 1};
inline constexpr Field kBroadcastDepth{2, 1};

// Every *_REGION, and the DMA's two
inline constexpr Field kRegion{0, 3};
inline constexpr Field kDmaInternal{8, 1};
inline constexpr Field kDmaMode{9, 2};  // the U85 has it only in the source's register, for both sides

inline constexpr Field kPoolMode{0, 3};         // OP_POOL
inline constexpr Field kElementwiseMode{0, 6};  // OP_ELEMENTWISE
inline constexpr Field kAccumulator{0, 2};      // ACC_FORMAT: u65::Accumulator or u85::Accumulator
inline constexpr Field kFunction{0, 5};         // ACTIVATION: u65::Function or u85::Function
inline constexpr Field kShift{0, 6};            // OFM_SCALE and OPA_SCALE

}  // namespace field

/// Both chips keep look-up tables in this many bytes, in slots of 256.
inline constexpr uint32_t kTableBytes = 2048;
inline constexpr uint32_t kTableSlotBytes = 256;

namespace u65 {

/// A core's SHRAM, which ends with the tables. From Vela's architecture_features.py.
inline constexpr uint32_t kShramBanks = 48;
inline constexpr uint32_t kBankBytes = 1024;
inline constexpr uint32_t kTablesOffset = kShramBanks * kBankBytes - kTableBytes;

enum class Accumulator : uint8_t { Int32, Int40, Float16 };
enum class Rounding : uint8_t { Double, Truncate, Natural };
enum class OperandScaling : uint8_t { Both16Bit, A32Bit, B32Bit };
enum class Function : uint8_t { None = 0, Tanh = 3, Sigmoid = 4, Table0 = 16, Table7 = 23 };
enum class Clip : uint8_t { OfmPrecision = 0, Uint8 = 2, Int8 = 3, Int16 = 5 };

inline constexpr Field kOperandScaling{8, 2};  // IFM_PRECISION
inline constexpr Field kRounding{14, 2};       // IFM_PRECISION and OFM_PRECISION
inline constexpr Field kClip{12, 3};           // ACTIVATION
inline constexpr Field kReversed{6, 1};        // IFM2_BROADCAST: IFM2 is the first operand
inline constexpr Field kScalar{7, 1};          // IFM2_BROADCAST: IFM2_SCALAR serves in place of IFM2

}  // namespace u65

namespace u85 {

enum class Accumulator : uint8_t { Int32, Int48 };
enum class AccumulatorInput : uint8_t { Reset, Keep, Ifm2 };
enum class Storage : uint8_t { Tiles2x2, Tiles3x1, Chained, None };
enum class Transposition : uint8_t { Hwc = 0, Whc = 1, Hcw = 2, Wch = 3, Chw = 6, Cwh = 7 };
/// Look-up tables, by the types of their index and their result.
enum class Function : uint8_t {
    None = 0,
    Uint8ToUint8 = 1,
    Int8ToInt8 = 4,
    Int8ToInt16 = 5,
    Int8ToInt32 = 7,
    Int16ToInt16 = 8,
    Int16ToInt32 = 9,
    Tanh = 10,
    Sigmoid = 11,
};

inline constexpr Field kWeightsFromIfm2{0, 1};   // OP_CONV
inline constexpr Field kReverse{9, 2};           // OFM_PRECISION
inline constexpr Field kTransposition{11, 3};    // OFM_PRECISION
inline constexpr Field kStorage{14, 2};          // every *_PRECISION
inline constexpr Field kAccumulatorInput{4, 2};  // ACC_FORMAT
inline constexpr Field kNoOutput{6, 1};          // ACC_FORMAT: the results stay in the accumulators
inline constexpr Field kMicroblock{8, 3};        // ACC_FORMAT
inline constexpr Field kTable{5, 3};             // ACTIVATION
inline constexpr Field kNoClip{12, 1};           // ACTIVATION
inline constexpr Field kFastWeights{0, 1};       // WEIGHT_FORMAT
inline constexpr Field kSparseWeights{4, 1};     // WEIGHT_FORMAT
inline constexpr Field kScalar{3, 1};            // either *_BROADCAST: OP_SCALAR serves in place of the map
inline constexpr Field kDmaIndexed{11, 1};       // the DMA's two regions
inline constexpr Field kDoubleRounding{6, 5};    // every *_SCALE
inline constexpr Field kOfmRounding{13, 3};      // OFM_SCALE
inline constexpr Field kIfmRounding{13, 1};      // IFM_SCALE and IFM2_SCALE

// RESIZE_?_STEP: how far the input moves for one output and for a block of them. The parts are in the payload.
inline constexpr Field kStepWhole{0, 4};
inline constexpr Field kBlockStepWhole{4, 11};
inline constexpr Field kStepPart{0, 11};
inline constexpr Field kBlockStepPart{16, 11};
inline constexpr uint32_t kResizeOffsetBits = 12;  // signed

}  // namespace u85

}  // namespace npu::ethosu
