// The packed form of quantised weights, which the host and the DSP both make.
//
// A panel is 64 rows, in the bytes that those rows had. Each row is cut into units, and each unit into 32-bit words and
// at most two loose bytes. A panel holds, for each unit: for each word, a vector of rows 0 to 31 and one of rows 32 to
// 63; then one vector of the loose bytes, where word l has those of rows l and l + 32. So each row has a lane, four
// neighbouring codes share its word as `vrmpy` wants them, and no kernel shuffles. Rows after the last whole panel of a
// matrix stay as they are.
#pragma once

#include <stddef.h>

#include "program/view.h"

namespace npu::hexagon {

inline constexpr Layout kPanels = 1;
inline constexpr uint32_t kPanelRows = 64;

struct Unit {
    uint32_t shift;  // it has 2^shift elements
    uint32_t bytes;
    uint32_t first_word;  // where it starts, in bytes
    uint32_t gap;         // bytes between words 3 and 4
    uint32_t loose[2];    // where they lie

    [[nodiscard]] NPU_INLINE constexpr uint32_t words() const { return bytes / 4; }
    [[nodiscard]] NPU_INLINE constexpr bool has_loose() const { return bytes % 4 != 0; }
    [[nodiscard]] NPU_INLINE constexpr uint32_t panel_bytes() const { return bytes * kPanelRows; }
};

/// A unit is a block, whose loose bytes are its scale. MXFP4 has a scale of one byte, and so takes two blocks.
NPU_INLINE constexpr Unit unit_of(Type type) {
    const uint32_t bytes = traits(type).bytes;
    if (type == Type::MXFP4) {
        return {6, 2 * bytes, 1, 1, {0, bytes}};
    }
    if (traits(type).elements == kLargestBlock) {
        return {8, bytes, 0, 0, {bytes - 2, bytes - 1}};
    }
    return {5, bytes, bytes % 4, 0, {0, 1}};
}

/// Calls `move(place in the row, place in the panel, bytes)` for each piece of `units` units of a panel's row.
template <class Move>
NPU_INLINE void for_each_piece(const Unit& unit, uint32_t row, uint32_t units, Move move) {
    size_t plain = 0;
    size_t packed = 0;
    for (uint32_t i = 0; i < units; ++i, plain += unit.bytes, packed += unit.panel_bytes()) {
        for (size_t word = 0; word < unit.words(); ++word) {
            move(plain + unit.first_word + 4 * word + (word < 4 ? 0 : unit.gap), packed + 4 * (word * kPanelRows + row), 4);
        }
        for (size_t byte = 0; unit.has_loose() && byte < 2; ++byte) {
            move(plain + unit.loose[byte], packed + 4 * (size_t{unit.words()} * kPanelRows + row % 32) + size_t{row} / 32 * 2 + byte, 1);
        }
    }
}

NPU_INLINE void pack_row(const Unit& unit, const uint8_t* from, uint32_t row, uint32_t units, uint8_t* panel) {
    for_each_piece(unit, row, units,
                   [&](size_t plain, size_t packed, size_t bytes) { __builtin_memcpy(panel + packed, from + plain, bytes); });
}

NPU_INLINE void unpack_row(const Unit& unit, const uint8_t* panel, uint32_t row, uint32_t units, uint8_t* to) {
    for_each_piece(unit, row, units,
                   [&](size_t plain, size_t packed, size_t bytes) { __builtin_memcpy(to + plain, panel + packed, bytes); });
}

}  // namespace npu::hexagon
