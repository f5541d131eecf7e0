// Loads operands that repeat. What repeats within a block is read from DRAM once, and copied in L1.
#include "targets/tensix/device/rows/blocks.h"

namespace npu::tensix::device {
namespace {

/// Below this many floats, the RISC-V copies sooner than the vector unit starts.
constexpr uint32_t kShortCopy = 64;

/// Repeats the first `period` floats until there are `count`. It may overwrite a group more.
void repeat(float* values, uint32_t period, uint32_t count) {
    constexpr uint32_t kAlignedFloats = 4;
    // Each round doubles what is there, so after two it is aligned.
    for (uint32_t done = period; done < count; done *= 2) {
        const uint32_t length = at_most(done, count - done);
        if (length >= kShortCopy && done % kAlignedFloats == 0) {
            vector::activate(Activation::None, values, nullptr, values + done, length);
        } else {
            for (uint32_t i = 0; i < length; ++i) {
                values[done + i] = values[i];
            }
        }
    }
}

/// The block's rows are those of `from`, and its columns those of the whole. It goes from the first row to the last,
/// since filling one may spill into the next.
void load_run(const Operand& from, Block block, float* to, uint32_t pitch) {
    const uint32_t period = from.shape[0];
    const uint32_t start = block.first % period;
    const uint32_t before_end = at_most(block.count, period - start);
    if (before_end == block.count) {
        load_rows(from, {block.first_row, block.rows, start, block.count}, to, pitch);
        return;
    }
    static_assert(kMostBlockRows <= kRowTableFloats);
    if (period == 1) {
        load_rows(from, {block.first_row, block.rows, 0, 1}, row_tables(), 1);
    }
    for (uint32_t i = 0; i < block.rows; ++i, to += pitch) {
        if (period != 1) {
            load_rows(from, {block.first_row + i, 1, start, before_end}, to, pitch);
            if (start != 0) {
                const uint32_t after_end = at_most(start, block.count - before_end);
                load_rows(from, {block.first_row + i, 1, 0, after_end}, to + before_end, pitch);
            }
            repeat(to, period, block.count);
        } else if (block.count >= kShortCopy) {
            vector::fill(row_tables()[i], to, block.count);
        } else {
            to[0] = row_tables()[i];
            repeat(to, 1, block.count);
        }
    }
}

}  // namespace

void load_repeated(const Operand& from, const Operand& whole, Block block, float* to, uint32_t pitch) {
    // The first dimensions in which the two agree are one run of rows, and so are the first in which `from` has one.
    uint32_t run = 1;
    uint32_t dimension = 1;
    const bool has_one_row = from.rows() == 1 || (from.shape[1] == 1 && whole.shape[1] != 1);
    for (; dimension < kDimensions && from.shape[dimension] == (has_one_row ? 1 : whole.shape[dimension]);
         ++dimension) {
        run *= whole.shape[dimension];
    }
    for (uint32_t done = 0; done < block.rows;) {
        const uint32_t row = block.first_row + done;
        const uint32_t matrix = row / whole.shape[1];
        const uint32_t i1 = row % whole.shape[1];
        const uint32_t i2 = matrix % whole.shape[2];
        const uint32_t i3 = matrix / whole.shape[2];
        const uint32_t own =
            (i3 % from.shape[3] * from.shape[2] + i2 % from.shape[2]) * from.shape[1] + i1 % from.shape[1];
        const uint32_t left =
            dimension > 1 ? run - row % run : at_most(whole.shape[1] - i1, from.shape[1] - i1 % from.shape[1]);
        const uint32_t rows = at_most(left, block.rows - done);
        load_run(from, {own, has_one_row ? 1 : rows, block.first, block.count}, to + done * pitch, pitch);
        if (has_one_row) {
            repeat(to + done * pitch, pitch, rows * pitch);
        }
        done += rows;
    }
}

}  // namespace npu::tensix::device
