// Gets, sets and adds rows by indices that arrive as data.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {

void get_rows(Team& team, const Invocation& call) {
    const Tensor& table = call.source[0];
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const int64_t index = call.source[1].integer(at.i1, at.i2, at.i3);
        if (check_index(team, index, table.shape[1])) {
            const Row from = table.row({static_cast<uint32_t>(index), at.i2, at.i3});
            copy_elements(from, first, call.destination.row(at), first, count, team.scratch);
        }
    });
}

void set_rows(Team& team, const Invocation& call) {
    const Tensor& rows = call.source[0];
    const Tensor& indices = call.source[1];
    const Tensor& table = call.destination;
    const Range mine = share_of_scatter(team, table, rows.rows());
    RowIndex at = rows.row_index(mine.begin);
    for (uint32_t row = mine.begin; row < mine.end; ++row, rows.advance(at)) {
        const int64_t index = indices.integer(at.i1, at.i2 % indices.shape[1], at.i3 % indices.shape[2]);
        if (check_index(team, index, table.shape[1])) {
            const Row to = table.row({static_cast<uint32_t>(index), at.i2, at.i3});
            copy_elements(rows.row(at), 0, to, 0, rows.shape[0], team.scratch);
        }
    }
}

void add_rows(Team& team, const Invocation& call) {
    const Tensor& table = call.source[1];
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const Row to = call.destination.row(at);
        const int64_t index = call.source[2].integer(at.i1, at.i2);
        if (index == -1 || !check_index(team, index, table.shape[1])) {
            copy_elements(call.source[0].row(at), first, to, first, count, team.scratch);
            return;
        }
        const float* x = read_floats(call.source[0].row(at), first, count, team.scratch);
        const float* y =
            read_floats(table.row({static_cast<uint32_t>(index), 0, 0}), first, count, team.scratch + kChunk);
        float* out = place_for(to, first, team.scratch);
        for_each_vector(count, [&](auto lanes) { lanes.put(out, lanes.get(x) + lanes.get(y)); });
        write_floats(out, to, first, count);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
