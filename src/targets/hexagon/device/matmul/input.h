// Rounds the input of a product to integers.
#pragma once

#include "kernels/tensor.h"
#include "targets/hexagon/device/plan.h"

namespace npu::hexagon {

/// Rounds `count` elements of a row, from `first` on and a group's worth at most, as suits a type of weights: for
/// floats to 15 bits, with a power of two for each 64; else to 8 bits, with a scale for each of the weights' blocks, as
/// ggml does. `buffer` is aligned, and holds a group of floats.
void round_group(Type weights, kernels::Row row, uint32_t first, uint32_t count, InputGroup& group, float* buffer);

}  // namespace npu::hexagon
