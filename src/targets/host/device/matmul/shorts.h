// Products of 16-bit integers, which x86 multiplies at up to three times the rate of floats.
//
// Both operands get a scale for each stretch of their depth, which brings the stretch's length, as a vector, to just
// under the root of 2^31. So no sum of products overflows, and the inner loop has no scale in it. For evenly sized
// values the rounding costs 4e-8 of the result's energy, as much as rounding the input to F16 does. Beside an outlier,
// a value is within 1/32,000 of that.
#pragma once

#include "targets/host/device/matmul/methods.h"

namespace npu::kernels::inline NPU_ISA {

inline constexpr uint32_t kShortDepth = 512;

/// The tile takes three words, of two codes each, at a time.
inline constexpr uint32_t kTriple = 6;

/// A stretch of a column.
struct alignas(kLineBytes) ShortRun {
    int16_t codes[round_up(kShortDepth, kTriple)];
    float scale;
    uint32_t start;  // of a sum that adds first
};

/// A stretch of kStrip rows.
struct ShortStrip {
    Floats scales[2];
    Words starts[2];
    Words codes[round_up(kShortDepth, kTriple) / 2][2];
};

void round_column(const float* values, uint32_t count, ShortRun* runs);

/// From values[k][row], which it pads with zeros to whole triples.
void round_strip(float* values, uint32_t depth, ShortStrip& strip);

/// For a ShortStrip, and kShortColumns ShortRuns.
TileKernel short_tile(bool adds_first);

}  // namespace npu::kernels::inline NPU_ISA
