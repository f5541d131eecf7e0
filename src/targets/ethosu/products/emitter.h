// The command stream of a product on a U65: a 1x1 convolution, whose pixels are the input's rows.
#pragma once

#include <vector>

#include "runtime/memory/range.h"

namespace npu::ethosu {

inline constexpr uint32_t kConstantRegion = 0, kInputRegion = 1, kOutputRegion = 3;

/// One core's streams, in `kConstantRegion`.
struct CoreConstants {
    Range weights;
    Range shifts;
};

/// The input is dense int16, and the output dense int32. Both sizes are multiples of `kPaddingUnit`.
struct Convolution {
    uint32_t input_depth = 0;
    uint32_t output_depth = 0;
    std::vector<CoreConstants> cores;
};

/// Pixels form a rectangle, so the NPU may compute a few more than were asked for.
uint32_t padded_pixels(uint32_t pixels);

std::vector<std::byte> emit(const Convolution& convolution, uint32_t pixels);

}  // namespace npu::ethosu
