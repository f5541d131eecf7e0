// Exact dot products of rows of inputs with rows of weights, where a convolution spends its time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npu::sim::ethosu {

/// Rows are read in whole steps of this many elements.
inline constexpr size_t kDotStep = 16;

struct Rows {
    const int16_t* first;
    size_t count;
    size_t stride;  // elements
};

/// Sets `sums[input * weights.count + weight]`. `inputs.stride` is the length, and a multiple of `kDotStep`.
/// Shorter rows of weights are read past their end, so the inputs hold zeros there. No weight is beyond 255.
void dots(const Rows& inputs, const Rows& weights, int64_t* sums);

}  // namespace npu::sim::ethosu
