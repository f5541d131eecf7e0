// How workers divide an output among them, so that each owns whole lines where the caches are not coherent.
#pragma once

#include "kernels/team.h"
#include "kernels/tensor.h"

namespace npu::kernels::inline NPU_ISA {

struct Range {
    uint32_t begin, end;
};

/// The part of `within` that lies from `begin` to `end`.
NPU_INLINE Range clip(int64_t begin, int64_t end, Range within) {
    const auto inside = [&](int64_t place) {
        return static_cast<uint32_t>(lesser<int64_t>(greater<int64_t>(place, within.begin), within.end));
    };
    return {inside(begin), inside(greater(begin, end))};
}

/// Where part `part` of `parts` nearly equal ones starts.
NPU_INLINE uint32_t even_cut(uint32_t count, uint32_t part, uint32_t parts) {
    return part * (count / parts) + lesser(part, count % parts);
}

NPU_INLINE Range even_share(const Team& team, uint32_t count) {
    return {even_cut(count, team.worker, team.workers), even_cut(count, team.worker + 1, team.workers)};
}

/// An even share of items whose outputs lie in lines of their own. If `is_apart` is false and that matters, the first
/// worker has them all.
NPU_INLINE Range share_if_apart(const Team& team, bool is_apart, uint32_t count) {
    return team.coherent || is_apart ? even_share(team, count) : Range{0, team.worker == 0 ? count : 0};
}

/// Whether the rows are dense, and each starts a line.
bool rows_start_lines(const Tensor& tensor);

/// This worker's spans of `output`, numbered row by row. A span has `width` elements: a multiple of 16, or a whole row.
Range share_of_spans(const Team& team, const Tensor& output, uint32_t width);

/// This worker's share of `count` items that each write a row of `output` that data picks.
Range share_of_scatter(const Team& team, const Tensor& output, uint32_t count);

/// This worker's slabs of `output`, numbered in order. A slab is `depth` matrices, or those left in dimension 2.
Range share_of_slabs(const Team& team, const Tensor& output, uint32_t depth);

/// Calls `body(RowIndex, first, count)` for each of this worker's spans.
template <class Body>
NPU_INLINE void for_each_span(const Team& team, const Tensor& output, uint32_t width, Body body) {
    const Range mine = share_of_spans(team, output, width);
    const uint32_t length = output.shape[0];
    const uint32_t spans_a_row = divide_up(length, width);
    RowIndex at = output.row_index(mine.begin / spans_a_row);
    uint32_t first = mine.begin % spans_a_row * width;
    for (uint32_t span = mine.begin; span < mine.end; ++span) {
        body(at, first, lesser(width, length - first));
        first += width;
        if (first >= length) {
            first = 0;
            output.advance(at);
        }
    }
}

/// Calls `body(RowIndex)` for each of this worker's rows.
template <class Body>
NPU_INLINE void for_each_row(const Team& team, const Tensor& output, Body body) {
    for_each_span(team, output, output.shape[0], [&](RowIndex at, uint32_t, uint32_t) { body(at); });
}

}  // namespace npu::kernels::inline NPU_ISA
