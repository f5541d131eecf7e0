// What a U65's operations read, write and depend on.
#include "targets/ethosu/stream/feature_maps.h"
#include "targets/ethosu/stream/operations.h"

namespace npu::ethosu {
namespace {

bool uses_two_cores(const State& state) {
    return state.chip.cores() == 2 && state.registers[Code::ParallelMode] != 0;
}

/// Two cores take the channels in turn, and each has streams of its own.
void touch_scales(State& state, int64_t channels) {
    if (uses_two_cores(state)) {
        touch_stream<kScales0>(state, kScaleBytes * ((channels + 1) / 2));
        touch_stream<kScales1>(state, kScaleBytes * (channels / 2));
    } else {
        touch_stream<kScales0>(state, kScaleBytes * channels);
    }
}

void touch_under_kernel(State& state, const Operation& operation) {
    if (state.registers.is_unchecked(operation.ifm_part())) {
        touch_map<kIfm>(state, shape_under_kernel(state.registers, operation));
    }
}

void check_convolution(State& state, const Operation& operation) {
    touch_under_kernel(state, operation);
    if (!state.registers.is_unchecked(Part::Weights)) {
        return;
    }
    touch_stream<kWeights0>(state, kStreamUnit);
    if (uses_two_cores(state)) {
        touch_stream<kWeights1>(state, operation.ofm.depth > 1 ? kStreamUnit : 0);
    }
    // Even under a global scale, since the biases have no other source.
    touch_scales(state, operation.ofm.depth);
}

void check_pooling(State& state, const Operation& operation) {
    const Registers& registers = state.registers;
    touch_under_kernel(state, operation);
    // A maximum and a padded average are not scaled: Vela 3 and 4 give them neither a global scale nor a stream.
    const bool is_padded = (registers[Code::IfmPadTop] | registers[Code::IfmPadBottom] | registers[Code::IfmPadLeft] |
                            registers[Code::IfmPadRight]) != 0;
    const bool is_unscaled = operation.is(PoolMode::Max) || (operation.is(PoolMode::Average) && is_padded);
    if (!has_global_scale(registers) && !is_unscaled) {
        touch_scales(state, operation.ofm.depth);
    }
}

void check_elementwise(State& state, const Operation& operation) {
    Registers& registers = state.registers;
    if (registers.is_unchecked(Part::Operand)) {
        touch_map<kIfm>(state, operation.ofm);
    }
    // Vela gives these a global scale. Without one, the only other source of a scale is the stream.
    const bool is_scaled = operation.is(ElementwiseMode::Multiply) || operation.is(ElementwiseMode::Add) ||
                           operation.is(ElementwiseMode::Subtract) || operation.is(ElementwiseMode::LeakyRelu) ||
                           operation.is(ElementwiseMode::Abs);
    if (!has_global_scale(registers) && is_scaled) {
        touch_scales(state, operation.ofm.depth);
    }
    if (operation.is_unary()) {
        return;
    }
    if (operation.is(ElementwiseMode::Add) || operation.is(ElementwiseMode::Subtract)) {
        registers.need(Code::OpaScale, Code::OpbScale);
    }
    registers.need(Code::Ifm2Precision, Code::Ifm2ZeroPoint);
    const uint64_t broadcast = registers[Code::Ifm2Broadcast];
    if (u65::kScalar.of(broadcast) != 0) {
        registers.need(Code::Ifm2Scalar);
    } else if (registers.is_unchecked(Part::SecondOperand)) {
        registers.need(Code::Ifm2IbStart);
        touch_map<kIfm2>(state, broadcast_shape(operation.ofm, broadcast));
    }
}

/// An index of 8 bits chooses among 256 of the OFM's elements. A wider one interpolates in a table that fills all
/// slots.
void check_table(const State& state) {
    const uint64_t activation = state.registers[Code::Activation];
    const auto first_table = static_cast<uint32_t>(u65::Function::Table0);
    if (field::kFunction.of(activation) < first_table) {
        return;
    }
    const uint32_t element_bytes = 1U << field::kOfmSize.of(state.registers[Code::OfmPrecision]);
    const auto clip = static_cast<u65::Clip>(u65::kClip.of(activation));
    const bool has_wide_index = clip == u65::Clip::OfmPrecision ? element_bytes > 1 : clip == u65::Clip::Int16;
    need_table(state, (field::kFunction.of(activation) - first_table) * kTableSlotBytes,
               has_wide_index ? kTableBytes : kTableSlotBytes * element_bytes);
}

}  // namespace

[[gnu::flatten]] void check_u65_operation(State& state, Code code, uint32_t parameter) {
    const Registers& registers = state.registers;
    const Operation operation = read_operation(registers, code, parameter);
    registers.need(Code::IfmIbEnd, Code::AbStart);
    if (state.chip.cores() == 2) {
        registers.need(Code::ParallelMode);
    }
    if (has_global_scale(registers)) {
        registers.need(Code::OfmScale);
    }
    switch (code) {
    case Code::Elementwise: check_elementwise(state, operation); break;
    case Code::Pool: check_pooling(state, operation); break;
    default: check_convolution(state, operation); break;
    }
    check_table(state);
    if (state.registers.is_unchecked(Part::Ofm)) {
        touch_map<kOfm>(state, operation.ofm);
    }
}

}  // namespace npu::ethosu
