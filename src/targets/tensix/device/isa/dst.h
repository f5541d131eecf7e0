// Moves arrays between L1 and Dst, for the vector unit. Element i of an array is column i % 16 of row `row` + i / 16.
// Arrays start on multiples of 16 bytes.
//
// These only issue instructions. A round is: loads, `finish_loads`, the vector unit's instructions, stores. Before the
// RISC-V, the NoC or a load touches what was stored or overwrites what was loaded, or Dst is loaded again, comes
// `finish_stores`.
#pragma once

#include <stdint.h>

#include "targets/tensix/device/isa/units.h"

namespace npu::tensix::device {

/// Stores write whole groups of this many elements.
inline constexpr uint32_t kStoreUnit = 4 * kDstRowElements;

/// Any 32 bits, unchanged. The rest of the last row keeps what it held.
void load_words(const void* from, uint32_t count, uint32_t row);

/// Any 16 bits, into the upper half of an element whose lower half becomes zero. `row` is a multiple of 8, and whole
/// groups of 8 rows are overwritten.
void load_halves(const void* from, uint32_t count, uint32_t row);

NPU_INLINE void finish_loads() {
    wait_for_unpackers();
    wait_for_matrix_unit();
}

/// Waits for the vector unit first.
void store_words(void* to, uint32_t count, uint32_t row);

/// The same, but it keeps only the sign, the exponent less 112, and the top 10 bits of the mantissa. Exponents below
/// 112 give a zero, and those above 143 the largest magnitude.
void store_halves(void* to, uint32_t count, uint32_t row);

NPU_INLINE void finish_stores() {
    drain();
}

}  // namespace npu::tensix::device
