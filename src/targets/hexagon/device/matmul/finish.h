// Turns the sums of a panel into results.
#pragma once

#include "targets/hexagon/device/kernels.h"
#include "targets/hexagon/device/matmul/sums.h"

namespace npu::hexagon {

/// The sums of one panel, for several columns.
struct PanelSums {
    const Sums* products;
    const Sums* gates;  // or null
    int32_t power;      // of two, which they lack
    uint32_t first;     // element of the destination
    uint32_t count;
    const RowIndex* places;  // of each column, in the destination
    uint32_t columns;
};

void finish_panel(Team& team, const Invocation& call, const Task& task, const PanelSums& panel);

}  // namespace npu::hexagon
