// A kernel operation, decoded from the settings in force when its command came. Every enumeration holds a named value.
// Numbers are from Vela's ethos_u65_interface.hpp.
#pragma once

#include <array>
#include <cstdint>

#include "sim/ethosu/feature_map.h"

namespace npu::sim::ethosu {

enum class Kind : uint8_t { Convolution, Depthwise, Pooling, Elementwise };
enum class PoolingMode : uint8_t { Max, Average, ReduceSum };
enum class ElementwiseMode : uint8_t { Mul, Add, Sub, Min, Max, LeakyRelu, Abs, Clz, Shr, Shl };
enum class Rounding : uint8_t { Double, Truncate, Natural };
enum class Upscale : uint8_t { None, Nearest, Zeros };
enum class Accumulator : uint8_t { Int32, Int40 };
/// Which operands of an addition are scaled: both by 16 bits, or one by OPA_SCALE's 32.
enum class OperandScaling : uint8_t { Both16, A32, B32 };
enum class Function : uint8_t { None, Tanh, Sigmoid, Table };
enum class ClipRange : uint8_t { OfmPrecision = 0, Uint8 = 2, Int8 = 3, Int16 = 5 };

struct Scale {
    uint32_t multiplier = 1;
    uint32_t shift = 0;  // below 64
};

/// The kernel along one axis. Padding and steps count in the upscaled IFM.
struct Axis {
    uint32_t size = 1;  // dilated, as the register has it
    uint32_t stride = 1;
    uint32_t dilation = 1;
    uint32_t pad_before = 0;
    uint32_t pad_after = 0;
    /// Of the upscaled IFM, without padding. It has no register, and follows from the OFM's size. At least 1.
    uint32_t extent = 1;

    [[nodiscard]] uint32_t taps() const { return (size - 1) / dilation + 1; }
    /// Where a tap falls in the upscaled IFM. It is padding unless `holds` it.
    [[nodiscard]] int32_t position(uint32_t output, uint32_t tap) const {
        return static_cast<int32_t>(output * stride + tap * dilation) - static_cast<int32_t>(pad_before);
    }
    [[nodiscard]] bool holds(int32_t position) const { return static_cast<uint32_t>(position) < extent; }
};

struct Kernel {
    Axis y;
    Axis x;
    /// Doubles both axes: position p is element p / 2, except that `Zeros` makes the odd ones zero.
    Upscale upscale = Upscale::None;
    bool is_part_kernel_first = false;
};

struct Activation {
    Function function = Function::None;
    uint32_t table = 0;  // the first slot of SHRAM's tables
    ClipRange clip_range = ClipRange::OfmPrecision;
    /// The registers' bits, whose sign depends on the range.
    uint16_t min = 0;
    uint16_t max = 0;
};

/// IFM2_BROADCAST. An axis that is broadcast has size 1 in `ifm2.shape`.
struct SecondOperand {
    bool is_first = false;  // IFM2 is operand A
    bool is_scalar = false;
    int32_t scalar = 0;  // extended as IFM2's type says
};

/// Encoded weights, or scales and biases.
struct Stream {
    uint32_t region = 0;
    uint64_t offset = 0;
    uint32_t length = 0;
};

/// In banks.
struct ShramLayout {
    uint32_t ifm_end = 0;
    uint32_t ifm2_start = 0;
    uint32_t accumulators_start = 0;
};

struct Operation {
    Kind kind = Kind::Convolution;
    PoolingMode pooling = PoolingMode::Max;
    ElementwiseMode elementwise = ElementwiseMode::Mul;

    /// Before upscaling. It is as deep as the OFM, except in a convolution and a sum over depth.
    FeatureMap ifm;
    FeatureMap ifm2;  // only if `has_second_operand`
    FeatureMap ofm;
    SecondOperand second;
    Kernel kernel;  // 1 x 1 for an element-wise operation

    Accumulator accumulator = Accumulator::Int32;
    OperandScaling operand_scaling = OperandScaling::Both16;
    Rounding ifm_rounding = Rounding::Double;
    Rounding ofm_rounding = Rounding::Double;
    bool has_global_scale = false;  // `ofm_scale` applies, not a scale for each channel
    Scale ofm_scale;
    Scale opa_scale;
    Scale opb_scale;
    Activation activation;

    uint32_t cores = 1;
    std::array<Stream, 2> weights;  // by core
    std::array<Stream, 2> scales;

    Shape block;  // of the OFM
    ShramLayout shram;
    uint32_t block_dependency = 0;

    [[nodiscard]] bool has_weights() const { return kind == Kind::Convolution || kind == Kind::Depthwise; }
    [[nodiscard]] bool sums_over_depth() const {
        return kind == Kind::Convolution || (kind == Kind::Pooling && pooling == PoolingMode::ReduceSum);
    }
    [[nodiscard]] bool has_second_operand() const {
        return kind == Kind::Elementwise && elementwise != ElementwiseMode::LeakyRelu &&
               elementwise != ElementwiseMode::Abs && elementwise != ElementwiseMode::Clz;
    }
    [[nodiscard]] bool reads_ifm2() const { return has_second_operand() && !second.is_scalar; }
};

}  // namespace npu::sim::ethosu
