// The arithmetic of MVMUL into a 32-bit Dst.
//
// A fidelity phase multiplies 5 bits of each SrcA significand by 7 of each SrcB one. Each group of 8 products is
// rounded to the units of its largest exponent, ties away from zero, and summed. The two sums and Dst are rounded to 24
// bits below the largest of their exponents, added, and rounded once more. No exponent means infinity or NaN.
#pragma once

#include "sim/tensix/coprocessor/dst.h"
#include "sim/tensix/coprocessor/registers.h"

namespace npu::sim::tensix {

using Shorts = int16_t __attribute__((vector_size(32)));

/// Rows of a Src bank, taken apart once for all the instructions that use them.
template <uint32_t Rows>
struct Factors {
    Floats slices[2][Rows][2];  ///< The high and the low bits of each number, at their exponent.
    uint32_t exponents[Rows]
                      [kColumns];  ///< Less the bias, and far below any other for a zero. In both halves of a word.
    const Row* source;
    Format format;
    bool moderate;  ///< Whether all exponents are near enough to the bias for `slices` to hold.
    uint8_t zero_rows;
};

struct FactorsA : Factors<kColumns> {
    Shorts row_exponents[kColumns];  ///< Column i beside column i + 8.
};
using FactorsB = Factors<Dst::kBlockRows>;

/// Src holds FP32's layout, but an FP16's exponent keeps its own bias.
void take_apart(FactorsA& factors, const Row* source, Format format, bool avx2);
void take_apart(FactorsB& factors, const Row* source, Format format, bool avx2);

struct Product {
    const FactorsA* a;
    const FactorsB* b;
    uint32_t phase;
    bool wormhole;
};

/// Adds B times A to the block of Dst that starts at `row`.
void accumulate(const Product& product, Dst& dst, uint32_t row, bool avx2);

}  // namespace npu::sim::tensix
