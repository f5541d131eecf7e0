// What the kernels of rows share: their buffers, the turns that workers take, and operands that repeat.
#pragma once

#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/move/access.h"
#include "targets/tensix/device/rows/plan.h"
#include "targets/tensix/device/vector/vector.h"

namespace npu::tensix::device {

/// With room for the padding that the vector unit writes.
inline constexpr uint32_t kRowBufferBytes = (kRowBufferFloats + 2 * vector::kGroup) * sizeof(float);

/// After the two buffers come this many floats, for tables.
inline constexpr uint32_t kRowTableFloats = 6 * 1024;
static_assert(2 * kRowBufferBytes + kRowTableFloats * sizeof(float) <= kKernelArenaBytes);

NPU_INLINE float* first_buffer() {
    return at<float>(kArena);
}

NPU_INLINE float* second_buffer() {
    return at<float>(kArena + kRowBufferBytes);
}

NPU_INLINE float* row_tables() {
    return at<float>(kArena + 2 * kRowBufferBytes);
}

NPU_INLINE constexpr uint32_t at_most(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

/// Calls `body(block)` for this worker's share of `rows` rows of `columns` elements.
template <class Body>
NPU_INLINE void for_each_block(const Task& task, uint32_t rows, uint32_t columns, Body body) {
    const auto plan = task.get_plan<RowsPlan>();
    const uint32_t across = divide_up(columns, plan.columns);
    const uint32_t blocks = divide_up(rows, plan.rows) * across;
    for (uint32_t block = core().index; block < blocks; block += task.workers) {
        const uint32_t first_row = block / across * plan.rows;
        const uint32_t first = block % across * plan.columns;
        body(Block{first_row, at_most(plan.rows, rows - first_row), first, at_most(plan.columns, columns - first)});
        heartbeat();
    }
}

/// Loads a block of `from` as it is when repeated to the shape of `whole`. The pitch is a multiple of 4, and up to
/// vector::kGroup floats after the last row are overwritten.
void load_repeated(const Operand& from, const Operand& whole, Block block, float* to, uint32_t pitch);

void run_rope(const Task& task);

}  // namespace npu::tensix::device
