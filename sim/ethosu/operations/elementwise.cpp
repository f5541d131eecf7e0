// Reads the operands of one position at a time, and combines them. The rules are inferred from Vela's streams.
#include "sim/ethosu/operations/elementwise.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <vector>

#include "sim/ethosu/operations/output.h"
#include "sim/ethosu/operations/scaling.h"

namespace npu::sim::ethosu {
namespace {

/// The fractional bits that operands gain before one of them is scaled by 32 bits, as in LiteRT's ADD.
constexpr uint32_t kHeadroomOf8Bits = 20;
constexpr uint32_t kHeadroomOf16Bits = 15;
constexpr uint32_t kShortScaleMask = 0xffff;
/// Vela's softmax shifts right by more than 31 when its sum is large, and needs zeros then.
constexpr uint32_t kRightShiftMask = 63;
constexpr uint32_t kLeftShiftMask = 31;

/// What an operation makes of a pair of operands, up to and including the OFM's scale.
class Arithmetic {
public:
    explicit Arithmetic(const Operation& operation)
        : operation_(operation),
          headroom_(operation.ifm.type.bytes == 1 ? kHeadroomOf8Bits : kHeadroomOf16Bits),
          ofm_scale_(operation.has_global_scale ? operation.ofm_scale : Scale{}) {
        // With 32-bit operands, only the shift applies.
        if (operation.ifm.type.bytes == 4) {
            ofm_scale_.multiplier = 1;
        }
    }

    [[nodiscard]] int32_t operator()(int32_t a, int32_t b) const {
        switch (operation_.elementwise) {
        case ElementwiseMode::Mul: return scaled(int64_t{a} * b);
        case ElementwiseMode::Add: return scaled(term_a(a) + term_b(b));
        case ElementwiseMode::Sub: return scaled(term_a(a) - term_b(b));
        case ElementwiseMode::Min: return std::min(a, b);
        case ElementwiseMode::Max: return std::max(a, b);
        case ElementwiseMode::LeakyRelu: return a < 0 ? scaled(a) : a;
        case ElementwiseMode::Abs: return scaled(std::abs(int64_t{a}));
        case ElementwiseMode::Clz: return std::countl_zero(static_cast<uint32_t>(a));
        case ElementwiseMode::Shr:
            return rescale(a, {.shift = static_cast<uint32_t>(b) & kRightShiftMask}, operation_.ofm_rounding);
        case ElementwiseMode::Shl: break;
        }
        return saturate<int32_t>(int64_t{a} << (static_cast<uint32_t>(b) & kLeftShiftMask));
    }

private:
    [[nodiscard]] int32_t scaled(int64_t value) const { return rescale(value, ofm_scale_, operation_.ofm_rounding); }
    [[nodiscard]] int64_t term_a(int32_t a) const { return term(a, operation_.opa_scale, OperandScaling::A32); }
    [[nodiscard]] int64_t term_b(int32_t b) const { return term(b, operation_.opb_scale, OperandScaling::B32); }

    /// An operand of a sum or a difference. When OPA_SCALE scales one operand by 32 bits, the other is halved.
    [[nodiscard]] int64_t term(int64_t value, Scale short_scale, OperandScaling own_mode) const {
        if (operation_.operand_scaling == OperandScaling::Both16) {
            return value * (short_scale.multiplier & kShortScaleMask);
        }
        if (operation_.operand_scaling != own_mode) {
            return value << (headroom_ - 1);
        }
        const Scale scale{operation_.opa_scale.multiplier, operation_.opa_scale.shift + headroom_};
        return rescale(value << headroom_, scale, operation_.ifm_rounding);
    }

    const Operation& operation_;
    uint32_t headroom_;
    Scale ofm_scale_;
};

void check(const Operation& operation) {
    const ElementwiseMode mode = operation.elementwise;
    const bool is_32_bits = operation.ifm.type.bytes == 4;
    require(!operation.has_second_operand() || operation.ifm2.type.bytes == operation.ifm.type.bytes,
            "the operands of an element-wise operation differ in size");
    if (mode == ElementwiseMode::Clz || mode == ElementwiseMode::Shr || mode == ElementwiseMode::Shl) {
        require(is_32_bits, "CLZ, SHR and SHL need 32-bit operands");
    } else if (mode != ElementwiseMode::Min && mode != ElementwiseMode::Max) {
        require(operation.has_global_scale, "element-wise arithmetic needs the global OFM scale");
    }
    if (mode == ElementwiseMode::Add || mode == ElementwiseMode::Sub) {
        require(!is_32_bits || operation.operand_scaling == OperandScaling::Both16,
                "a 32-bit operand cannot take a 32-bit scale");
    }
}

/// The channels at a position of the OFM, less the zero point. An axis of size 1 is repeated.
void read_operand(const FeatureMap& map, const Context& context, uint32_t y, uint32_t x, std::span<int32_t> values) {
    const std::span<int32_t> stored = values.first(map.shape.depth == 1 ? 1 : values.size());
    map.read(context, map.shape.height == 1 ? 0 : y, map.shape.width == 1 ? 0 : x, 0, stored);
    const int32_t zero = operand_zero_point(map);
    for (int32_t& value : stored) {
        value -= zero;
    }
    std::ranges::fill(values.subspan(stored.size()), stored.front());
}

}  // namespace

void elementwise(const Operation& operation, Context& context) {
    check(operation);
    const Shape& shape = operation.ofm.shape;
    context.spend({shape.height, shape.width, shape.depth});
    const OutputStage output(operation, context);
    const Arithmetic arithmetic(operation);

    std::vector<int32_t> ifm(shape.depth);
    std::vector<int32_t> ifm2(shape.depth, operation.second.scalar - operand_zero_point(operation.ifm2));
    std::vector<int32_t> ofm(shape.depth);
    const bool is_reversed = operation.has_second_operand() && operation.second.is_first;
    for (uint32_t y = 0; y < shape.height; ++y) {
        for (uint32_t x = 0; x < shape.width; ++x) {
            read_operand(operation.ifm, context, y, x, ifm);
            if (operation.reads_ifm2()) {
                read_operand(operation.ifm2, context, y, x, ifm2);
            }
            std::ranges::transform(is_reversed ? ifm2 : ifm, is_reversed ? ifm : ifm2, ofm.begin(), arithmetic);
            output.activate(ofm);
            operation.ofm.write(context, y, x, 0, ofm);
        }
    }
}

}  // namespace npu::sim::ethosu
