// What a U85's operations read, write and depend on. Its behaviour is inferred from the streams that Vela makes.
#include "targets/ethosu/stream/feature_maps.h"
#include "targets/ethosu/stream/operations.h"

namespace npu::ethosu {
namespace {

using u85::AccumulatorInput;
using u85::Storage;

/// A chain has up to four operations, and a buffer between each two.
constexpr uint32_t kChainBuffers = 3;
/// The sizes from which the NPU has two and four decoders of weights.
constexpr uint32_t kMacsWithTwoDecoders = 512;
constexpr uint32_t kMacsWithFourDecoders = 1024;

Storage storage_of(const Registers& registers, const MapRegisters& map) {
    return static_cast<Storage>(u85::kStorage.of(registers[map.precision]));
}

Shape block_of(const Registers& registers) {
    return {registers.count(Code::OfmBlockHeightM1), registers.count(Code::OfmBlockWidthM1),
            registers.count(Code::OfmBlockDepthM1)};
}

/// As far as it lies inside the OFM. Vela lets the rest differ between operations that share their accumulators.
Shape used_block(const Registers& registers, const Shape& ofm) {
    const Shape block = block_of(registers);
    return {std::min(block.height, ofm.height), std::min(block.width, ofm.width), std::min(block.depth, ofm.depth)};
}

template <const MapRegisters& map>
void touch_stored_map(State& state, const Shape& shape) {
    const Storage storage = storage_of(state.registers, map);
    if (storage != Storage::Tiles2x2) {
        refuse("{} must lie in memory here, in 2 x 2 tiles, but has storage mode {}", map.name,
               static_cast<int>(storage));
    }
    state.registers.need(map.zero_point);
    touch_map<map>(state, shape);
}

/// A chained map keeps its buffer's number in the register of its region.
uint32_t chain_buffer_bit(const Registers& registers, const MapRegisters& map) {
    const uint64_t buffer = registers[map.region];
    if (buffer >= kChainBuffers) {
        refuse("{} names chain buffer {}, and there are {}", map.name, buffer, kChainBuffers);
    }
    return 1U << buffer;
}

template <const MapRegisters& map>
void check_operand(State& state, const Operation& operation, uint64_t broadcast) {
    const Registers& registers = state.registers;
    registers.need(map.zero_point);
    const Storage storage = storage_of(registers, map);
    if ((u85::kScalar.of(broadcast) != 0) != (storage == Storage::None)) {
        refuse("{} must be a scalar in both its broadcast and its storage mode, or in neither", map.name);
    }
    if (storage == Storage::None) {
        registers.need(Code::OpScalar);
    } else if (storage != Storage::Chained) {
        touch_stored_map<map>(state, broadcast_shape(operation.ofm, broadcast));
    } else if ((state.handover.chain_buffers & chain_buffer_bit(registers, map)) == 0) {
        refuse("{} is a chain buffer that this chain has not filled", map.name);
    }
}

void check_elementwise(State& state, const Operation& operation) {
    Registers& registers = state.registers;
    if (!has_global_scale(registers)) {
        refuse("an element-wise operation must have a global scale");
    }
    registers.need(Code::OpaScale);
    if (registers.is_unchecked(Part::Operand)) {
        check_operand<kIfm>(state, operation, registers[Code::IfmBroadcast]);
    }
    if (!operation.is_unary() || operation.is(ElementwiseMode::LeakyRelu)) {
        registers.need(Code::OpbScale);
    }
    if (!operation.is_unary() && registers.is_unchecked(Part::SecondOperand)) {
        check_operand<kIfm2>(state, operation, registers[Code::Ifm2Broadcast]);
    }
}

void check_accumulator_input(State& state, const Operation& operation) {
    const uint64_t format = state.registers[Code::AccFormat];
    const auto input = static_cast<AccumulatorInput>(u85::kAccumulatorInput.of(format));
    if (input == AccumulatorInput::Ifm2 && state.registers.is_unchecked(Part::Accumulators)) {
        touch_stored_map<kIfm2>(state, operation.ofm);
    } else if (input == AccumulatorInput::Keep) {
        const Handover& last = state.handover;
        if (!last.has_accumulators || last.shape != operation.ofm ||
            last.block != used_block(state.registers, operation.ofm) ||
            last.accumulator != field::kAccumulator.of(format)) {
            refuse("it keeps accumulators, but the operation before it left none of that shape, block and type");
        }
    }
}

void touch_under_kernel(State& state, const Operation& operation) {
    if (state.registers.is_unchecked(operation.ifm_part())) {
        touch_stored_map<kIfm>(state, shape_under_kernel(state.registers, operation));
    }
}

void touch_scales(State& state, const Operation& operation) {
    touch_stream<kScales0>(state, kScaleBytes * operation.ofm.depth);
}

void touch_encoded_weights(State& state, const Operation& operation) {
    touch_scales(state, operation);
    touch_stream<kWeights0>(state, kStreamUnit);
    if (state.chip.macs() >= kMacsWithTwoDecoders) {
        touch_stream<kWeights1>(state, 0);
    }
    if (state.chip.macs() >= kMacsWithFourDecoders) {
        touch_stream<kWeights2>(state, 0);
        touch_stream<kWeights3>(state, 0);
    }
}

/// IFM2 has a column of weights for each of the OFM's channels, and is as deep as the IFM.
void touch_weights_in_ifm2(State& state, const Operation& operation) {
    const Registers& registers = state.registers;
    if (registers.count(Code::KernelHeightM1) != 1 || registers.count(Code::KernelWidthM1) != 1) {
        refuse("weights from IFM2 need a kernel of 1 x 1");
    }
    if (static_cast<AccumulatorInput>(u85::kAccumulatorInput.of(registers[Code::AccFormat])) ==
        AccumulatorInput::Ifm2) {
        refuse("IFM2 cannot give both the weights and the accumulators");
    }
    touch_stored_map<kIfm2>(state, {operation.ofm.height, operation.ofm.depth, registers.count(Code::IfmDepthM1)});
    if (!has_global_scale(registers)) {
        touch_scales(state, operation);
    }
}

void check_convolution(State& state, const Operation& operation) {
    touch_under_kernel(state, operation);
    check_accumulator_input(state, operation);
    state.registers.need(Code::WeightFormat);
    const bool has_encoded_weights = u85::kWeightsFromIfm2.of(operation.parameter) == 0;
    if (has_encoded_weights && state.registers.is_unchecked(Part::Weights)) {
        touch_encoded_weights(state, operation);
    } else if (!has_encoded_weights && state.registers.is_unchecked(Part::WeightsInIfm2)) {
        touch_weights_in_ifm2(state, operation);
    }
}

void check_pooling(State& state, const Operation& operation) {
    if (operation.is(PoolMode::None)) {
        shape_under_kernel(state.registers, operation);  // it reads no IFM, but its kernel must still make sense
    } else {
        touch_under_kernel(state, operation);
    }
    check_accumulator_input(state, operation);
    if (!has_global_scale(state.registers)) {
        touch_scales(state, operation);
    }
}

/// Positions along an axis count in parts of an element. The step over a block must be what its single steps add up to.
void check_resize_axis(const Registers& registers, Code scale, Code offset, Code step, int64_t block) {
    const int64_t parts = registers.count(scale);
    const int64_t start = sign_extend(registers[offset], u85::kResizeOffsetBits);
    const uint64_t steps = registers[step];
    const int64_t one = u85::kStepWhole.of(steps >> 32) * parts + u85::kStepPart.of(steps);
    const int64_t all = u85::kBlockStepWhole.of(steps >> 32) * parts + u85::kBlockStepPart.of(steps);
    if (start < -parts || start >= parts || u85::kStepPart.of(steps) >= parts ||
        u85::kBlockStepPart.of(steps) >= parts || all != one * (block - 1)) {
        refuse("the offset and the steps of a resize do not agree with its scale and its block");
    }
}

/// The kernel's registers give the IFM's size, to which positions are clamped.
void check_resize(State& state, const Operation& operation) {
    if (!state.registers.is_unchecked(Part::Resize)) {
        return;
    }
    const Registers& registers = state.registers;
    const Shape block = block_of(registers);
    check_resize_axis(registers, Code::ResizeYScaleM1, Code::ResizeYOffset, Code::ResizeYStep, block.height);
    check_resize_axis(registers, Code::ResizeXScaleM1, Code::ResizeXOffset, Code::ResizeXStep, block.width);
    registers.need(Code::Ifm2ZeroPoint, Code::IfmPadTop, Code::IfmPadBottom, Code::IfmPadLeft, Code::IfmPadRight);
    if (!has_global_scale(registers) || u85::kAccumulatorInput.of(registers[Code::AccFormat]) != 0) {
        refuse("a resize must have a global scale, and reset its accumulators");
    }
    touch_stored_map<kIfm>(state, {registers.count(Code::KernelHeightM1), registers.count(Code::KernelWidthM1),
                                   std::max(registers.count(Code::IfmDepthM1), operation.ofm.depth)});
}

uint32_t table_bytes(u85::Function function) {
    switch (function) {
    case u85::Function::None: return 0;
    case u85::Function::Uint8ToUint8:
    case u85::Function::Int8ToInt8: return kTableSlotBytes;
    case u85::Function::Int8ToInt16: return 2 * kTableSlotBytes;
    case u85::Function::Int8ToInt32: return 4 * kTableSlotBytes;
    default: return kTableBytes;
    }
}

/// The OFM's size is given before transposition, and its tiles and strides after.
Shape stored_shape(const Shape& ofm, uint64_t precision) {
    const auto transposition = static_cast<u85::Transposition>(u85::kTransposition.of(precision));
    if (transposition != u85::Transposition::Hwc && u85::kReverse.of(precision) != 0) {
        refuse("the OFM cannot be both transposed and reversed");
    }
    switch (transposition) {
    case u85::Transposition::Whc: return {ofm.width, ofm.height, ofm.depth};
    case u85::Transposition::Hcw: return {ofm.height, ofm.depth, ofm.width};
    case u85::Transposition::Wch: return {ofm.width, ofm.depth, ofm.height};
    case u85::Transposition::Chw: return {ofm.depth, ofm.height, ofm.width};
    case u85::Transposition::Cwh: return {ofm.depth, ofm.width, ofm.height};
    default: return ofm;
    }
}

template <const MapRegisters& map>
void forget_map(Registers& registers) {
    for (const Code code :
         {map.precision, map.zero_point, map.region, map.width0, map.heights[0], map.heights[1], map.bases[0],
          map.bases[1], map.bases[2], map.bases[3], map.stride_y, map.stride_x, map.stride_c}) {
        registers.forget(code);
    }
}

/// The result goes to memory or to a chain buffer, or stays in the accumulators.
void check_output(State& state, const Operation& operation) {
    Registers& registers = state.registers;
    const uint64_t format = registers[Code::AccFormat];
    const bool keeps_result =
        u85::kNoOutput.of(format) != 0 && operation.code != Code::Elementwise && operation.code != Code::Resize;
    const Storage storage = storage_of(registers, kOfm);
    uint32_t chain_buffers = 0;
    if (storage == Storage::Chained && u85::kNoOutput.of(format) == 0) {
        chain_buffers = state.handover.chain_buffers | chain_buffer_bit(registers, kOfm);
    } else if ((storage != Storage::None || !keeps_result) && registers.is_unchecked(Part::Ofm)) {
        touch_stored_map<kOfm>(state, stored_shape(operation.ofm, registers[Code::OfmPrecision]));
    }
    // Vela sets these afresh after each operation of a chain, so they cannot be counted on to last.
    if ((state.handover.chain_buffers | chain_buffers) != 0) {
        forget_map<kIfm>(registers);
        forget_map<kIfm2>(registers);
        registers.forget(Code::OfmPrecision);
    }
    // Field by field: a temporary would be read back in wider pieces than it was written in, which stalls.
    Handover& handover = state.handover;
    handover.block = keeps_result ? used_block(registers, operation.ofm) : Shape{};
    handover.shape.height = operation.ofm.height;
    handover.shape.width = operation.ofm.width;
    handover.shape.depth = operation.ofm.depth;
    handover.chain_buffers = chain_buffers;
    handover.has_accumulators = keeps_result;
    handover.accumulator = field::kAccumulator.of(format);
}

}  // namespace

[[gnu::flatten]] void check_u85_operation(State& state, Code code, uint32_t parameter) {
    const Registers& registers = state.registers;
    const Operation operation = read_operation(registers, code, parameter);
    registers.need(Code::OfmScale);  // it holds the rounding too
    if (state.handover.chain_buffers != 0 && (code != Code::Elementwise || operation.ofm != state.handover.shape)) {
        refuse("a chain must go on with an element-wise operation of the same shape");
    }
    switch (code) {
    case Code::Elementwise: check_elementwise(state, operation); break;
    case Code::Pool: check_pooling(state, operation); break;
    case Code::Resize: check_resize(state, operation); break;
    default: check_convolution(state, operation); break;
    }
    const uint64_t activation = registers[Code::Activation];
    const uint32_t bytes = table_bytes(static_cast<u85::Function>(field::kFunction.of(activation)));
    need_table(state, u85::kTable.of(activation) * bytes, bytes);
    check_output(state, operation);
}

}  // namespace npu::ethosu
