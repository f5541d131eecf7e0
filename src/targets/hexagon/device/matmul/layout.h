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
    static constexpr uint32_t kNoWord = ~0U;

    uint32_t shift;  // it has 2^shift elements
    uint32_t bytes;
    uint32_t first_word;            // where it starts, in bytes
    uint32_t gap;                   // bytes between words 3 and 4
    uint32_t loose[2];              // where they lie
    uint32_t fifth_bits = kNoWord;  // the word that has one bit of each element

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
    const bool has_five_bits = type == Type::Q5_0 || type == Type::Q5_1;
    return {5, bytes, bytes % 4, 0, {0, 1}, has_five_bits ? bytes / 4 - 5 : Unit::kNoWord};
}

/// Moves bit 4j + b to byte b, like the rest of its element, as bit `fifth_bit_of(j)`. It is its own inverse.
NPU_INLINE constexpr uint32_t spread_fifth_bits(uint32_t bits) {
    const uint32_t near = (bits >> 7 ^ bits) & 0x00aa00aaU;
    bits ^= near | near << 7;
    const uint32_t far = (bits >> 14 ^ bits) & 0x0000ccccU;
    return bits ^ (far | far << 14);
}

NPU_INLINE constexpr uint32_t fifth_bit_of(uint32_t j) {
    return j % 2 * 4 + j / 2;
}
static_assert(spread_fifth_bits(1U << (4 * 3 + 2)) == 1U << (8 * 2 + fifth_bit_of(3)));

/// Copies `units` units of a panel's row, into the panel or out of it.
template <bool kPacks>
NPU_INLINE void move_row(const Unit& unit, uint32_t row, uint32_t units, const uint8_t* from, uint8_t* to) {
    for (size_t i = 0; i < units; ++i) {
        const size_t plain_start = i * unit.bytes;
        const size_t packed_start = i * unit.panel_bytes();
        for (size_t word = 0; word < unit.words(); ++word) {
            const size_t plain = plain_start + unit.first_word + 4 * word + (word < 4 ? 0 : unit.gap);
            const size_t packed = packed_start + 4 * (word * kPanelRows + row);
            uint32_t bits = 0;
            __builtin_memcpy(&bits, kPacks ? from + plain : __builtin_assume_aligned(from + packed, 4), 4);
            bits = word == unit.fifth_bits ? spread_fifth_bits(bits) : bits;
            __builtin_memcpy(kPacks ? __builtin_assume_aligned(to + packed, 4) : to + plain, &bits, 4);
        }
        for (size_t byte = 0; unit.has_loose() && byte < 2; ++byte) {
            const size_t plain = plain_start + unit.loose[byte];
            const size_t packed =
                packed_start + 4 * (size_t{unit.words()} * kPanelRows + row % 32) + size_t{row} / 32 * 2 + byte;
            to[kPacks ? packed : plain] = from[kPacks ? plain : packed];
        }
    }
}

NPU_INLINE void pack_row(Unit unit, const uint8_t* from, uint32_t row, uint32_t units, uint8_t* panel) {
    move_row<true>(unit, row, units, from, panel);
}

NPU_INLINE void unpack_row(Unit unit, const uint8_t* panel, uint32_t row, uint32_t units, uint8_t* to) {
    move_row<false>(unit, row, units, panel, to);
}

}  // namespace npu::hexagon
