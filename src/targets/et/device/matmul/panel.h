// How weights lie on the card, and how a product uses a shire's scratchpad.
//
// A panel is 16 rows, and a tile is 32 of its columns. In a packed panel each line has one word of each row, which is
// what the matrix engine takes as its second operand, and what the vector unit takes with a row to a lane.
//
//     F32      a line of factors, then lines of one element a row
//     F16      the same, with two elements to a word. A row is divided by a power of two, its factor, that brings its
//              largest element to the top of F16's range: the chip takes subnormal numbers for zero.
//     codes    groups of 16 or 32 elements: a line of scales, lines of signed codes, and perhaps a line of offsets.
//              An element is scale * code + offset, in F32. A word has four codes of 8 bits, or eight of 4 bits with
//              the first four in the low nibbles.
//     blocks   codes whose scale is one F16 for 32 elements, as Q8_0's is. A line of factors, as for F16, and then for
//              each two tiles a line with both their scales, and their codes.
#pragma once

#include <stdint.h>

#include "targets/et/device/hardware.h"

namespace npu::et {

inline constexpr uint32_t kPanelRows = 16;
inline constexpr uint32_t kTileDepth = 32;

struct PanelFormat {
    uint8_t bits;   // of an element: 32, 16, 8 or 4
    uint8_t group;  // elements to a scale, and 0 for floats
    bool has_offsets;
    bool is_packed;  // else these are plain rows of floats
    bool has_half_scales = false;

    [[nodiscard]] NPU_INLINE constexpr bool has_codes() const { return group != 0; }
    [[nodiscard]] NPU_INLINE constexpr uint32_t code_lines() const { return uint32_t{group} * bits / 32; }
    [[nodiscard]] NPU_INLINE constexpr uint32_t group_lines() const { return code_lines() + (has_offsets ? 2 : 1); }
    [[nodiscard]] NPU_INLINE constexpr uint32_t tile_groups() const { return group == 16 ? 2 : 1; }
    [[nodiscard]] NPU_INLINE constexpr uint32_t tile_bytes() const {
        if (has_half_scales) {
            return code_lines() * kLineBytes + kLineBytes / 2;
        }
        return (has_codes() ? tile_groups() * group_lines() : bits) * kLineBytes;
    }
    /// What comes before the first tile.
    [[nodiscard]] NPU_INLINE constexpr uint32_t head_bytes() const {
        return has_codes() && !has_half_scales ? 0 : kLineBytes;
    }

    /// The engine has no 4-bit type, and takes its scales in F32.
    [[nodiscard]] NPU_INLINE constexpr PanelFormat expanded() const {
        return {bits == 4 ? uint8_t{8} : bits, group, has_offsets, is_packed};
    }

    /// Columns that the engine takes at a time. With codes, half of the registers hold the sums.
    [[nodiscard]] NPU_INLINE constexpr uint32_t tile_columns() const { return has_codes() ? 8 : 16; }

    /// The input of `tile_columns()` columns, as it is staged for the engine.
    ///
    ///     floats   a line of factors, then steps of 16 lines: 64 bytes of each column
    ///     codes    for each two tiles, a line of codes a column and two lines of scales. With offsets, each column's
    ///              sums over the groups follow at the end.
    [[nodiscard]] NPU_INLINE constexpr uint32_t staged_bytes(uint32_t tiles) const {
        return has_codes() ? staged_code_bytes(tiles) + 8 * staged_sum_bytes(tiles)
                           : kLineBytes + tiles * bits * kLineBytes;
    }
    static constexpr uint32_t kStagedPairLines = 10;
    NPU_INLINE static constexpr uint32_t staged_code_bytes(uint32_t tiles) {
        return (tiles + 1) / 2 * kStagedPairLines * kLineBytes;
    }
    [[nodiscard]] NPU_INLINE constexpr uint32_t staged_sum_bytes(uint32_t tiles) const {
        return has_offsets ? (tiles * tile_groups() + 15) / 16 * kLineBytes : 0;
    }
};

namespace matmul_layout {

/// Each minion has two chunks: its second hart fills one while the engine reads the other.
inline constexpr uint32_t kChunkBytes = 16 << 10;
inline constexpr Address kChunks = kScratchpad;

/// A line for each unit and column. Rounds take the two halves in turn, which saves a barrier.
inline constexpr uint32_t kSumBytes = 128 << 10;
inline constexpr Address kSums = kChunks + Address{kMinions} * 2 * kChunkBytes;

inline constexpr uint32_t kMostColumns = 64;  // of a block

/// A line for each column, where the harts that stage it share its largest element.
inline constexpr Address kPeaks = kSums + Address{2} * kSumBytes;

/// A word for each hart, with how many columns of an expert it found, and then a word for each of those.
inline constexpr uint32_t kMostListed = 16 << 10;
inline constexpr Address kCounts = kPeaks + Address{kMostColumns} * kLineBytes;
inline constexpr Address kList = kCounts + Address{kHarts} * 4;

inline constexpr Address kStaged = kList + Address{kMostListed} * 4;
inline constexpr uint32_t kStagedBytes = kScratchpad + kScratchpadBytes - kStaged;

}  // namespace matmul_layout
}  // namespace npu::et
