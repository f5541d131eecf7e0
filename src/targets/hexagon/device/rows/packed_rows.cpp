// GET_ROWS from a table that is packed, as an embedding that is also the output head is.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "targets/hexagon/device/kernels.h"
#include "targets/hexagon/device/matmul/layout.h"

namespace npu::hexagon {

void get_packed_rows(Team& team, const Invocation& call) {
    const Tensor& table = call.source[0];
    const Unit unit = unit_of(table.type);
    auto* const blocks = reinterpret_cast<uint8_t*>(team.scratch + kernels::kChunk);
    kernels::for_each_span(team, call.destination, kernels::kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const int64_t index = call.source[1].integer(at.i1, at.i2, at.i3);
        if (!kernels::check_index(team, index, table.shape[1])) {
            return;
        }
        const auto row = static_cast<uint32_t>(index);
        const uint32_t panel_start = row - row % kPanelRows;
        Row from = table.row({row, at.i2, at.i3});
        from.data = from.at(first);
        if (panel_start + kPanelRows <= table.shape[1]) {
            const uint8_t* panel = table.row({panel_start, at.i2, at.i3}).data;
            unpack_row(unit, panel + (first >> unit.shift) * unit.panel_bytes(), row % kPanelRows, count >> unit.shift,
                       blocks);
            from.data = blocks;
        }
        kernels::copy_elements(from, 0, call.destination.row(at), first, count, team.scratch);
    });
}

}  // namespace npu::hexagon
