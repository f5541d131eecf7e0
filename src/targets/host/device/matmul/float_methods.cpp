// The methods for weights of the float types.
#include "targets/host/device/matmul/methods.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

template <class Elements, uint32_t kPerElement>
struct FloatTiles {
    template <uint32_t kColumns>
    static void multiply(const uint8_t* panel, uint32_t depth, const uint8_t* const* columns, const Sums& sums,
                         Lookahead ahead) {
        const uint8_t* input[kColumns];
        __builtin_memcpy(static_cast<void*>(input), static_cast<const void*>(columns), sizeof(input));
        float_tile<Elements, kColumns, true>(
            panel, Elements::kBytes * kStrip, depth / kPerElement,
            [&](size_t column, size_t k) { return load<float>(input[column] + k * sizeof(float)); }, sums, ahead);
    }
};

template <class Elements, uint32_t kPerElement>
void expand(const uint8_t* panel, uint32_t depth, uint8_t* strip) {
    for (size_t i = 0; i < size_t{2} * (depth / kPerElement); ++i) {
        const uint8_t* const from = panel + i * kLanes * Elements::kBytes;
        __builtin_prefetch(from + kPrefetchBytes);
        store(strip + i * sizeof(Floats), Elements::get(from));
    }
}

/// One of `Elements` holds kPerElement values of depth.
template <class Elements, uint32_t kPerElement = 1>
constexpr Method kMethod = {
    .input = kPerElement == 1 ? InputKind::Floats : InputKind::Bf16,
    .streaming = StreamingKernels::from<FloatTiles<Elements, kPerElement>>(),
    .expand = expand<Elements, kPerElement>,
    .expanded_run_bytes = sizeof(float) * kStrip * 32 / kPerElement,
    .expand_for_shorts = kHasShortDot && Elements::kBytes == 2 ? expand<Elements, kPerElement> : nullptr,
};

template <bool kAvailable>
const Method& pair_method() {
    if constexpr (kAvailable) {
        return kMethod < PairElements, kAvailable ? 2 : 1 > ;
    } else {
        return kMethod<Bf16Elements>;
    }
}

}  // namespace

const Method& method_for(const Invocation& call) {
    const Tensor& weights = call.source[matmul_slot::kWeights];
    if (!is_packed(call) || weights.type == Type::F32) {
        return kMethod<F32Elements>;
    }
    if (weights.type == Type::BF16) {
        return weights.layout == host::kPairPanels ? pair_method<kHasPairDot>() : kMethod<Bf16Elements>;
    }
    return weights.type == Type::F16 ? kMethod<F16Elements> : integer_method(weights.type);
}

InputKind input_kind_for(const Invocation& call, const Method& method, const host::Tuning& tuning) {
    const Tensor& weights = call.source[matmul_slot::kWeights];
    const uint32_t columns = call.destination.rows() / (weights.shape[2] * weights.shape[3]);  // with experts, the mean
    const bool pays =
        method.expand_for_shorts != nullptr && columns >= tuning.crossover[static_cast<uint32_t>(weights.type)];
    return pays && call.parameters().matmul.exact_input == 0 ? InputKind::ShortRuns : method.input;
}

}  // namespace npu::kernels::inline NPU_ISA
