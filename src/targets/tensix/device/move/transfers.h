// Transfers between operands and L1 that need no alignment, and that find their way through tiled ranges. Only a leader
// calls these, and it finishes its loads before it starts a store, and the other way round.
#pragma once

#include <stdint.h>

#include "kernels/math/vector.h"
#include "targets/tensix/device/move/access.h"

namespace npu::tensix::device {

// The three parts of the bounce area.
inline constexpr uint32_t kBouncePartBytes = kBounceBytes / 3;
inline constexpr uint32_t kRealigningArea = kArena + kKernelArenaBytes;
inline constexpr uint32_t kTransposingArea = kRealigningArea + kBouncePartBytes;
inline constexpr uint32_t kConvertingArea = kTransposingArea + kBouncePartBytes;

// `offset` counts from the operand's first byte. The other address is in L1.

void start_loading_bytes(const Operand& from, uint64_t offset, uint32_t to, uint32_t bytes);

/// Blocks of the operand's type along its dimension 0, which are dense in L1.
void start_loading_blocks(const Operand& from, uint64_t offset, uint32_t to, uint32_t blocks);
void start_storing_blocks(uint32_t from, const Operand& to, uint64_t offset, uint32_t blocks);

void finish_loading();
void finish_storing();

/// Coordinates along dimensions 1 to 3.
struct RowPlace {
    RowPlace(const Operand& operand, uint32_t row)
        : i1(row % operand.shape[1]),
          i2(row / operand.shape[1] % operand.shape[2]),
          i3(row / operand.shape[1] / operand.shape[2]) {}

    uint32_t i1, i2, i3;
};

NPU_INLINE uint32_t bytes_of(Type type, uint32_t elements) {
    return blocks_in(type, elements) * traits(type).bytes;
}

using kernels::lesser;

/// Copies `count` elements within L1. The steps are in bytes.
template <class Element>
NPU_INLINE void copy_strided(uint32_t from, uint32_t from_step, uint32_t to, uint32_t to_step, uint32_t count) {
    using Aliasing [[gnu::may_alias]] = Element;
    // Loads go four at a time, since each takes several cycles to return.
    for (; count >= 4; count -= 4, from += 4 * from_step, to += 4 * to_step) {
        const Element first = *at<Aliasing>(from);
        const Element second = *at<Aliasing>(from + from_step);
        const Element third = *at<Aliasing>(from + 2 * from_step);
        const Element fourth = *at<Aliasing>(from + 3 * from_step);
        *at<Aliasing>(to) = first;
        *at<Aliasing>(to + to_step) = second;
        *at<Aliasing>(to + 2 * to_step) = third;
        *at<Aliasing>(to + 3 * to_step) = fourth;
    }
    for (; count != 0; --count, from += from_step, to += to_step) {
        *at<Aliasing>(to) = *at<Aliasing>(from);
    }
}

/// The same for elements of 2 or 4 bytes.
void copy_strided(uint32_t size, uint32_t from, uint32_t from_step, uint32_t to, uint32_t to_step, uint32_t count);

}  // namespace npu::tensix::device
