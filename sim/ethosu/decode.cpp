// Takes the settings apart. The fields' places are from Vela's ethos_u65_interface.hpp.
#include "sim/ethosu/decode.h"

#include <algorithm>
#include <string>

namespace npu::sim::ethosu {
namespace {

struct Field {
    uint32_t first;
    uint32_t bits = 1;

    [[nodiscard]] uint32_t of(uint32_t value) const { return value >> first & ((1U << bits) - 1); }
    [[nodiscard]] bool is_set(uint32_t value) const { return of(value) != 0; }
};

// *_PRECISION
constexpr Field kSigned{0};
constexpr Field kOfmSize{1, 2};
constexpr Field kIfmSize{2, 2};
constexpr Field kLayout{6, 2};
constexpr Field kGlobalScale{8};
constexpr Field kOperandScaling{8, 2};
constexpr Field kRounding{14, 2};
// KERNEL_STRIDE
constexpr Field kPartKernelFirst{2};
constexpr Field kSmallSubkernels{5};
// ACTIVATION
constexpr Field kFunction{0, 5};
constexpr Field kClipRange{12, 3};
constexpr uint32_t kTanh = 3;
constexpr uint32_t kSigmoid = 4;
constexpr uint32_t kFirstTable = 16;
constexpr uint32_t kTables = 8;
// IFM2_BROADCAST
constexpr Field kBroadcastHeight{0};
constexpr Field kBroadcastWidth{1};
constexpr Field kBroadcastDepth{2};
constexpr Field kReversed{6};
constexpr Field kScalar{7};
// DMA0_*_REGION
constexpr Field kRegion{0, 3};
constexpr Field kInternal{8};
constexpr Field kStrideMode{9, 2};

/// Where one axis of the kernel is set.
struct AxisSettings {
    Setting size;
    Setting pad_before;
    Setting pad_after;
    Field stride_low;
    Field stride_high;
    Field dilation;
};

constexpr AxisSettings kVertical{Setting::KernelHeight, Setting::PadTop, Setting::PadBottom, {1}, {9}, {4}};
constexpr AxisSettings kHorizontal{Setting::KernelWidth, Setting::PadLeft, Setting::PadRight, {0}, {6}, {3}};

template <typename Choice>
Choice choose(uint32_t value, Choice last, const char* name) {
    if (value > static_cast<uint32_t>(last)) {
        throw Fault(std::string(name) + " " + std::to_string(value) + " is reserved or not modelled");
    }
    return static_cast<Choice>(value);
}

int64_t signed_address(uint64_t value) {
    return static_cast<int64_t>(value << 24) >> 24;
}

uint32_t precision_of(const Settings& settings, Map map) {
    return settings[setting_of(map, MapSetting::Precision)];
}

FeatureMap decode_map(const Settings& settings, Map which, const Shape& shape) {
    const auto wide = [&](MapSetting setting) { return settings.wide(setting_of(which, setting)); };
    const auto narrow = [&](MapSetting setting) { return settings[setting_of(which, setting)]; };
    const uint32_t precision = precision_of(settings, which);
    FeatureMap map;
    map.shape = shape;
    map.type = {1U << choose((which == Map::Ofm ? kOfmSize : kIfmSize).of(precision), 2U, "element size"),
                kSigned.is_set(precision)};
    map.layout = choose(kLayout.of(precision), Layout::Nhcwb16, "layout");
    const uint32_t zero_point = narrow(MapSetting::ZeroPoint);
    map.zero_point =
        map.type == ElementType{2, false} ? static_cast<int32_t>(zero_point) : static_cast<int16_t>(zero_point);
    map.region = narrow(MapSetting::Region);
    map.bases = {wide(MapSetting::Base0), wide(MapSetting::Base1), wide(MapSetting::Base2), wide(MapSetting::Base3)};
    map.width0 = narrow(MapSetting::Width0) + 1;
    map.height0 = narrow(MapSetting::Height0) + 1;
    map.height1 = narrow(MapSetting::Height1) + 1;
    map.stride_y = signed_address(wide(MapSetting::StrideY));
    map.stride_x =
        map.layout == Layout::Nhwc ? signed_address(wide(MapSetting::StrideX)) : int64_t{kBrickDepth} * map.type.bytes;
    map.stride_c = signed_address(wide(MapSetting::StrideC));
    return map;
}

Axis decode_axis(const Settings& settings, const AxisSettings& where, uint32_t outputs) {
    const uint32_t steps = settings[Setting::KernelStride];
    Axis axis;
    axis.size = settings[where.size] + 1;
    axis.stride = 1 + where.stride_low.of(steps) + 2 * where.stride_high.of(steps);
    axis.dilation = 1 + where.dilation.of(steps);
    axis.pad_before = settings[where.pad_before];
    axis.pad_after = settings[where.pad_after];
    require((axis.size - 1) % axis.dilation == 0, "a dilated kernel has an even size");
    const uint32_t padded = (outputs - 1) * axis.stride + axis.size;
    require(padded > axis.pad_before + axis.pad_after, "the padding leaves no room for the IFM");
    axis.extent = padded - axis.pad_before - axis.pad_after;
    return axis;
}

Kernel decode_kernel(const Settings& settings, Kind kind, const Shape& ofm) {
    Kernel kernel;
    kernel.upscale = choose(settings[Setting::Upscale], Upscale::Zeros, "IFM_UPSCALE");
    if (kind == Kind::Elementwise) {
        require(kernel.upscale == Upscale::None, "an element-wise operation that upscales is not modelled");
        kernel.y.extent = ofm.height;
        kernel.x.extent = ofm.width;
        return kernel;
    }
    const uint32_t steps = settings[Setting::KernelStride];
    require(!kSmallSubkernels.is_set(steps), "sub-kernels of 4 x 4 are not modelled");
    kernel.y = decode_axis(settings, kVertical, ofm.height);
    kernel.x = decode_axis(settings, kHorizontal, ofm.width);
    kernel.is_part_kernel_first = kind == Kind::Convolution && kPartKernelFirst.is_set(steps);
    return kernel;
}

Activation decode_activation(const Settings& settings) {
    Activation activation;
    const uint32_t function = kFunction.of(settings[Setting::Activation]);
    if (function == kTanh) {
        activation.function = Function::Tanh;
    } else if (function == kSigmoid) {
        activation.function = Function::Sigmoid;
    } else if (function != 0) {
        require(function - kFirstTable < kTables, "the activation function is reserved");
        activation.function = Function::Table;
        activation.table = function - kFirstTable;
    }
    const auto range = static_cast<ClipRange>(kClipRange.of(settings[Setting::Activation]));
    require(range == ClipRange::OfmPrecision || range == ClipRange::Uint8 || range == ClipRange::Int8 ||
                range == ClipRange::Int16,
            "the activation's range is reserved");
    activation.clip_range = range;
    activation.min = static_cast<uint16_t>(settings[Setting::ActivationMin]);
    activation.max = static_cast<uint16_t>(settings[Setting::ActivationMax]);
    return activation;
}

void decode_second_operand(const Settings& settings, Operation& operation) {
    const uint32_t broadcast = settings[Setting::Broadcast];
    const Shape& ofm = operation.ofm.shape;
    operation.ifm2 = decode_map(
        settings, Map::Ifm2,
        {kBroadcastHeight.is_set(broadcast) ? 1 : ofm.height, kBroadcastWidth.is_set(broadcast) ? 1 : ofm.width,
         kBroadcastDepth.is_set(broadcast) ? 1 : ofm.depth});
    const uint32_t scalar = settings[Setting::Scalar];
    operation.second = {kReversed.is_set(broadcast), kScalar.is_set(broadcast),
                        operation.ifm2.type.is_signed ? static_cast<int16_t>(scalar) : static_cast<int32_t>(scalar)};
}

void decode_arithmetic(const Settings& settings, Operation& operation) {
    const uint32_t input = precision_of(settings, Map::Ifm);
    const uint32_t output = precision_of(settings, Map::Ofm);
    const auto scale = [&](Setting setting) {
        return Scale{settings[setting], static_cast<uint32_t>(settings.wide(setting) >> 32)};
    };
    if (operation.kind != Kind::Elementwise) {
        operation.accumulator = choose(settings[Setting::AccumulatorFormat], Accumulator::Int40, "ACC_FORMAT");
    }
    operation.operand_scaling = choose(kOperandScaling.of(input), OperandScaling::B32, "operand scaling");
    operation.ifm_rounding = choose(kRounding.of(input), Rounding::Natural, "IFM rounding");
    operation.ofm_rounding = choose(kRounding.of(output), Rounding::Natural, "OFM rounding");
    operation.has_global_scale = kGlobalScale.is_set(output);
    operation.ofm_scale = scale(Setting::OfmScale);
    operation.opa_scale = scale(Setting::OpaScale);
    operation.opb_scale = scale(Setting::OpbScale);
    operation.activation = decode_activation(settings);
}

void decode_streams(const Settings& settings, Operation& operation) {
    using enum Setting;
    const auto stream = [&](Setting region, Setting base, Setting length) {
        return Stream{settings[region], settings.wide(base) & kAddressMask, settings[length]};
    };
    operation.cores = settings[ParallelMode] + 1;
    operation.weights = {stream(WeightRegion, WeightBase, WeightLength),
                         stream(WeightRegion, Weight1Base, Weight1Length)};
    operation.scales = {stream(ScaleRegion, ScaleBase, ScaleLength), stream(ScaleRegion, Scale1Base, Scale1Length)};
}

Shape ifm_shape(const Settings& settings, const Operation& operation, const Shape& ofm) {
    const Kernel& kernel = operation.kernel;
    const auto stored = [&](uint32_t extent) { return kernel.upscale == Upscale::None ? extent : (extent + 1) / 2; };
    return {stored(kernel.y.extent), stored(kernel.x.extent),
            operation.sums_over_depth() ? settings[Setting::IfmDepth] + 1 : ofm.depth};
}

}  // namespace

Operation decode_operation(const Settings& settings, Kind kind, uint32_t mode) {
    const auto size = [&](Setting setting) { return settings[setting] + 1; };
    Operation operation;
    operation.kind = kind;
    if (kind == Kind::Pooling) {
        operation.pooling = choose(mode, PoolingMode::ReduceSum, "pooling mode");
    } else if (kind == Kind::Elementwise) {
        operation.elementwise = choose(mode, ElementwiseMode::Shl, "element-wise mode");
    }
    const Shape ofm{size(Setting::OfmHeight), size(Setting::OfmWidth), size(Setting::OfmDepth)};
    operation.kernel = decode_kernel(settings, kind, ofm);
    operation.ofm = decode_map(settings, Map::Ofm, ofm);
    operation.ifm = decode_map(settings, Map::Ifm, ifm_shape(settings, operation, ofm));
    if (operation.has_second_operand()) {
        decode_second_operand(settings, operation);
    }
    decode_arithmetic(settings, operation);
    decode_streams(settings, operation);
    operation.block = {size(Setting::BlockHeight), size(Setting::BlockWidth), size(Setting::BlockDepth)};
    operation.shram = {settings[Setting::IfmBufferEnd], settings[Setting::Ifm2BufferStart],
                       settings[Setting::AccumulatorsStart]};
    operation.block_dependency = settings[Setting::BlockDependency];
    return operation;
}

Transfer decode_transfer(const Settings& settings) {
    Transfer transfer;
    const auto mode_of = [&](Setting side) { return choose(kStrideMode.of(settings[side]), 2U, "DMA stride mode"); };
    const uint32_t mode = std::max(mode_of(Setting::DmaSourceRegion), mode_of(Setting::DmaDestinationRegion));
    transfer.row_bytes = settings.wide(Setting::DmaLength) & kAddressMask;
    transfer.rows = mode >= 1 ? settings[Setting::DmaRows] : 1;
    transfer.planes = mode == 2 ? settings[Setting::DmaPlanes] : 1;
    require(transfer.row_bytes != 0 && transfer.rows != 0 && transfer.planes != 0, "the DMA is empty");

    const auto side = [&](Setting region, Setting offset) {
        const auto skip = [&](uint32_t from_mode, Setting setting) {
            return mode_of(region) >= from_mode ? settings.wide(setting) : 0;
        };
        const uint64_t row_stride = transfer.row_bytes + skip(1, Setting::DmaRowSkip);
        const uint64_t plane_stride = row_stride * transfer.rows + skip(2, Setting::DmaPlaneSkip);
        return TransferSide{kInternal.is_set(settings[region]), kRegion.of(settings[region]),
                            settings.wide(offset) & kAddressMask, signed_address(row_stride),
                            signed_address(plane_stride)};
    };
    transfer.source = side(Setting::DmaSourceRegion, Setting::DmaSource);
    transfer.destination = side(Setting::DmaDestinationRegion, Setting::DmaDestination);
    require(!transfer.source.is_shram, "a DMA out of SHRAM is not modelled");
    return transfer;
}

}  // namespace npu::sim::ethosu
