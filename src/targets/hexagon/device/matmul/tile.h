// 64 by 64 floats of F16 or BF16 as 15-bit integers, for products and attention.
#pragma once

#include "program/type.h"
#include "targets/hexagon/device/hvx/lanes.h"

namespace npu::hexagon {

inline constexpr uint32_t kTileSide = 64;

/// Each of its 64 lanes has 64 values, two to a word, and a power of two that puts the largest of them at 2^13 or
/// above.
struct Tile {
    Both pairs[kTileSide / 2];
    Int16s exponent;  // word l has those of lanes l and l + 32
};

/// The first `count` elements of each row, from 1 to 64. The others count as zeros.
struct TileRows {
    Type type;
    uint32_t count;
    const uint8_t* rows[kTileSide];
};

/// What stands for a row that is absent.
alignas(kVectorBytes) inline constexpr uint8_t kRowOfZeros[kVectorBytes] = {};

/// Gives each row a lane, for sums along the rows.
void fill_with_rows(const TileRows& from, Tile& tile);

/// Gives each column a lane, for sums of rows.
void fill_with_columns(const TileRows& from, Tile& tile);

inline constexpr int32_t kDotShift = 3;

/// The product of each lane with 64 halfwords of at most 2^14, over 2^kDotShift.
NPU_INLINE Both dot(const Tile& tile, const uint32_t* factors) {
    Both total = {};
#pragma unroll
    for (uint32_t j = 0; j < kTileSide / 2; j += 4) {
        const uint64_t early = load_two_words(factors + j);
        const uint64_t late = load_two_words(factors + j + 2);
#pragma unroll
        for (uint32_t half = 0; half < 2; ++half) {
            // Eight products are as many as fit a word.
            Int32s sum = dot_shorts(Int16s(tile.pairs[j].half[half]), static_cast<uint32_t>(early));
            sum = dot_shorts(sum, Int16s(tile.pairs[j + 1].half[half]), static_cast<uint32_t>(early >> 32));
            sum = dot_shorts(sum, Int16s(tile.pairs[j + 2].half[half]), static_cast<uint32_t>(late));
            sum = dot_shorts(sum, Int16s(tile.pairs[j + 3].half[half]), static_cast<uint32_t>(late >> 32));
            total.half[half] += sum >> kDotShift;
        }
    }
    return total;
}

}  // namespace npu::hexagon
