// The rules for operations on feature maps: those that both chips share, and the entry to each chip's own.
#pragma once

#include <cstdint>

#include "targets/ethosu/stream/state.h"

namespace npu::ethosu {

/// A convolution, a depthwise convolution, a pooling, an element-wise operation or a resize.
struct Operation {
    Code code;
    uint32_t parameter;
    Shape ofm;  // before any transposition

    [[nodiscard]] bool is(PoolMode mode) const {
        return code == Code::Pool && static_cast<PoolMode>(parameter) == mode;
    }
    [[nodiscard]] bool is(ElementwiseMode mode) const {
        return code == Code::Elementwise && static_cast<ElementwiseMode>(parameter) == mode;
    }
    [[nodiscard]] bool mixes_channels() const { return code == Code::Convolution || is(PoolMode::ReduceSum); }
    /// The part that is its IFM, if it has a kernel.
    [[nodiscard]] Part ifm_part() const { return mixes_channels() ? Part::MixedIfm : Part::SeparateIfm; }
    [[nodiscard]] bool is_unary() const {
        return is(ElementwiseMode::LeakyRelu) || is(ElementwiseMode::Abs) || is(ElementwiseMode::LeadingZeros) ||
               is(ElementwiseMode::Not);
    }
};

void check_u65_operation(State& state, Code code, uint32_t parameter);
void check_u85_operation(State& state, Code code, uint32_t parameter);

/// Also asks for the registers on which every operation depends.
inline Operation read_operation(const Registers& registers, Code code, uint32_t parameter) {
    registers.need(Code::IfmPrecision, Code::IfmZeroPoint, Code::IfmUpscale, Code::OfmPrecision, Code::OfmZeroPoint,
                   Code::OfmBlockHeightM1, Code::OfmBlockWidthM1, Code::OfmBlockDepthM1, Code::AccFormat,
                   Code::ActivationMin, Code::ActivationMax, Code::BlockDependency);
    return {code,
            parameter,
            {registers.count(Code::OfmHeightM1), registers.count(Code::OfmWidthM1), registers.count(Code::OfmDepthM1)}};
}

inline bool has_global_scale(const Registers& registers) {
    return field::kGlobalScale.of(registers[Code::OfmPrecision]) != 0;
}

/// Of an element-wise operand.
inline Shape broadcast_shape(const Shape& ofm, uint64_t broadcast) {
    return {field::kBroadcastHeight.of(broadcast) != 0 ? 1 : ofm.height,
            field::kBroadcastWidth.of(broadcast) != 0 ? 1 : ofm.width,
            field::kBroadcastDepth.of(broadcast) != 0 ? 1 : ofm.depth};
}

/// The IFM's rows or columns under a kernel. `kernel` is the register's size, which is already dilated.
inline int64_t input_extent(int64_t outputs, int64_t stride, int64_t kernel, uint64_t padding, bool is_upscaled) {
    const int64_t covered = (outputs - 1) * stride + kernel;
    const int64_t extent = covered - static_cast<int64_t>(padding);
    if (extent <= 0) {
        refuse("a padding of {} leaves nothing of the {} rows or columns that the kernel covers", padding, covered);
    }
    return is_upscaled ? (extent + 1) / 2 : extent;
}

/// The IFM of a convolution or a pooling. No register gives its height or its width.
inline Shape shape_under_kernel(const Registers& registers, const Operation& operation) {
    const uint64_t strides = registers[Code::KernelStride];
    const int64_t stride_y = 1 + field::kStrideYLow.of(strides) + 2 * field::kStrideYHigh.of(strides);
    const int64_t stride_x = 1 + field::kStrideXLow.of(strides) + 2 * field::kStrideXHigh.of(strides);
    const bool is_upscaled = static_cast<Upscale>(registers[Code::IfmUpscale]) != Upscale::None;
    // Where channels stay apart, the two depths should agree. The greater is safe whichever the NPU heeds.
    return {input_extent(operation.ofm.height, stride_y, registers.count(Code::KernelHeightM1),
                         registers[Code::IfmPadTop] + registers[Code::IfmPadBottom], is_upscaled),
            input_extent(operation.ofm.width, stride_x, registers.count(Code::KernelWidthM1),
                         registers[Code::IfmPadLeft] + registers[Code::IfmPadRight], is_upscaled),
            std::max(registers.count(Code::IfmDepthM1), operation.mixes_channels() ? 1 : operation.ofm.depth)};
}

/// The registers of a stream of encoded weights, or of scales and biases.
struct StreamRegisters {
    const char* name;
    Code region;
    Code base;
    Code length;
};

inline constexpr StreamRegisters kWeights0 = {"weight stream 0", Code::WeightRegion, Code::WeightBase,
                                              Code::WeightLength};
inline constexpr StreamRegisters kWeights1 = {"weight stream 1", Code::WeightRegion, Code::Weight1Base,
                                              Code::Weight1Length};
inline constexpr StreamRegisters kWeights2 = {"weight stream 2", Code::WeightRegion, Code::Weight2Base,
                                              Code::Weight2Length};
inline constexpr StreamRegisters kWeights3 = {"weight stream 3", Code::WeightRegion, Code::Weight3Base,
                                              Code::Weight3Length};
inline constexpr StreamRegisters kScales0 = {"scale stream 0", Code::ScaleRegion, Code::ScaleBase, Code::ScaleLength};
inline constexpr StreamRegisters kScales1 = {"scale stream 1", Code::ScaleRegion, Code::Scale1Base, Code::Scale1Length};

/// Streams are fetched in units of this many bytes.
inline constexpr int64_t kStreamUnit = 16;
/// A channel's bias, multiplier and shift.
inline constexpr int64_t kScaleBytes = 10;

/// An empty stream has no address.
template <const StreamRegisters& stream>
void touch_stream(State& state, int64_t least_bytes) {
    const auto length = static_cast<int64_t>(state.registers[stream.length]);
    if (length < least_bytes) {
        refuse("{} has {} bytes, and needs at least {}", stream.name, length, least_bytes);
    }
    if (length == 0) {
        return;
    }
    const auto first = static_cast<int64_t>(state.registers[stream.base]);
    if ((first | length) % kStreamUnit != 0) {
        refuse("the base and the length of {} must be multiples of {}", stream.name, kStreamUnit);
    }
    state.touch(stream.name, state.registers[stream.region], first, first + length, false);
}

/// `offset` counts from the start of the tables.
inline void need_table(const State& state, uint32_t offset, uint32_t bytes) {
    if (offset + bytes > kTableBytes) {
        refuse("a look-up table of {} bytes at {} does not fit in the {} that hold tables", bytes, offset, kTableBytes);
    }
    if (!state.tables.hold(Tables::slots(offset / kTableSlotBytes, (offset + bytes) / kTableSlotBytes))) {
        refuse("it uses the look-up table of {} bytes at {}, which this stream has not loaded and waited for", bytes,
               offset);
    }
}

}  // namespace npu::ethosu
