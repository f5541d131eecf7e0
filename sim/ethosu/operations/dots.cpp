// Plain loops, shaped so that compilers turn them into 16-bit multiply-adds.
#include "sim/ethosu/operations/dots.h"

#include <algorithm>

namespace npu::sim::ethosu {
namespace {

/// 256 products of 32768 and 255 still fit in 32 bits.
constexpr size_t kStepsIn32Bits = 256 / kDotStep;

/// Several sums at once share their loads. Eight of them, with their operands, fill AVX2's registers.
template <size_t Inputs, size_t Weights>
[[gnu::always_inline]] inline void tile(const Rows& inputs, size_t input, const Rows& weights, size_t weight,
                                        int64_t* sums) {
    int64_t totals[Inputs][Weights] = {};
    const size_t steps = inputs.stride / kDotStep;
    for (size_t step = 0; step < steps; step += kStepsIn32Bits) {
        const int16_t* x = inputs.first + input * inputs.stride + step * kDotStep;
        const int16_t* w = weights.first + weight * weights.stride + step * kDotStep;
        const size_t length = std::min(kStepsIn32Bits, steps - step) * kDotStep;
        int32_t parts[Inputs][Weights] = {};
        for (size_t k = 0; k < length; ++k) {
            for (size_t i = 0; i < Inputs; ++i) {
                for (size_t j = 0; j < Weights; ++j) {
                    parts[i][j] += x[i * inputs.stride + k] * w[j * weights.stride + k];
                }
            }
        }
        for (size_t i = 0; i < Inputs; ++i) {
            for (size_t j = 0; j < Weights; ++j) {
                totals[i][j] += parts[i][j];
            }
        }
    }
    for (size_t i = 0; i < Inputs; ++i) {
        std::copy_n(totals[i], Weights, sums + (input + i) * weights.count + weight);
    }
}

template <size_t Weights>
[[gnu::always_inline]] inline void all_inputs(const Rows& inputs, const Rows& weights, size_t weight, int64_t* sums) {
    size_t input = 0;
    for (; input + 2 <= inputs.count; input += 2) {
        tile<2, Weights>(inputs, input, weights, weight, sums);
    }
    if (input < inputs.count) {
        tile<1, Weights>(inputs, input, weights, weight, sums);
    }
}

[[gnu::always_inline]] inline void all_weights(Rows inputs, Rows weights, int64_t* sums) {
    size_t weight = 0;
    for (; weight + 4 <= weights.count; weight += 4) {
        all_inputs<4>(inputs, weights, weight, sums);
    }
    for (; weight < weights.count; ++weight) {
        all_inputs<1>(inputs, weights, weight, sums);
    }
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void dots_with_avx2(const Rows& inputs, const Rows& weights, int64_t* sums) {
    all_weights(inputs, weights, sums);
}
#endif

}  // namespace

void dots(const Rows& inputs, const Rows& weights, int64_t* sums) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        dots_with_avx2(inputs, weights, sums);
        return;
    }
#endif
    all_weights(inputs, weights, sums);
}

}  // namespace npu::sim::ethosu
