// The ET-SoC-1's numbers, as the vendor's simulator (sw-sysemu in aifoundry-org/et-platform) has them.
#pragma once

#include <stdint.h>

#include "program/inline.h"
#include "program/sizes.h"

namespace npu::et {

/// An address on the card.
using Address = uint64_t;

inline constexpr uint32_t kShires = 32;   // at most
inline constexpr uint32_t kMinions = 32;  // of a shire
inline constexpr uint32_t kHarts = 64;    // of a shire: a minion has two, and only its first drives the matrix engine

inline constexpr uint32_t kVector = 32;  // bytes
static_assert(kLineBytes == 64, "the line of its caches and of its matrix engine");

/// The most lines of one tensor load or cache operation. A larger count spills into the address's bits.
inline constexpr uint32_t kMostLines = 16;

/// Where a hart finds its own shire's L2 scratchpad, and how much of it the firmware's default partition has.
inline constexpr Address kScratchpad = 0x80000000 + (Address{0x7f} << 23);
inline constexpr uint32_t kScratchpadBytes = 2560 << 10;

/// The engine gets a product of four rows wrong (the vendor's erratum of type D), so a fifth goes along.
NPU_INLINE constexpr uint32_t engine_rows(uint32_t rows) {
    return rows == 4 ? 5 : rows;
}

}  // namespace npu::et
