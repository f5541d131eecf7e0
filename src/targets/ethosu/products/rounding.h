// The numbers of a product. The NPU multiplies int8 weights by int16 inputs, and the host applies the scales:
//
//     weight[row, k] = code * row_scales[row] * column_scales[k]
//
// A column's scale moves into the input, which has bits to spare. So one large column does not coarsen every row.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "targets/ethosu/products/rows.h"
#include "targets/ethosu/weights/layout.h"

namespace npu::ethosu {

/// The NPU's rows are padded with zeros to a multiple of this, in both directions, which keeps addresses aligned.
inline constexpr uint32_t kPaddingUnit = 16;

/// The output channels that the NPU computes together. The order of the encoded weights depends on it.
inline constexpr uint32_t kBlockDepth = 64;

/// Weights as the NPU reads them, with what the host needs to scale the inputs and the sums.
struct EncodedMatrix {
    std::vector<float> column_scales;
    std::vector<double> row_scales;  // of the sums, so with their shift. NaN for a row that is not finite.
    CoreStreams weights;
    CoreStreams shifts;  // which make each row's sums fit 32 bits

    bool operator==(const EncodedMatrix&) const = default;
};

EncodedMatrix round_weights(const Rows& weights, uint32_t cores);

/// Fills the start of `codes`, and returns their scale: a power of two, or NaN if a value is not finite. It changes
/// `values`.
double round_input(std::span<float> values, std::span<const float> column_scales, std::span<int16_t> codes);

}  // namespace npu::ethosu
