// Turns the sums of a product into results.
#pragma once

#include "targets/hexagon/device/kernels.h"
#include "targets/hexagon/device/matmul/sums.h"

namespace npu::hexagon {

/// The sums of some panels, each with the same columns.
struct Strip {
    const Totals* products;
    const Totals* gates;     // or null
    const RowIndex* places;  // of each column, in the destination
    uint32_t columns;
    uint32_t step;       // in rows, from panel to panel
    uint32_t first = 0;  // row
    uint32_t rows = 0;   // in each panel
    uint32_t panels = 0;
};

void finish_strip(Team& team, const Invocation& call, const Task& task, const Strip& strip);

}  // namespace npu::hexagon
