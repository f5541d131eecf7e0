// A Tenstorrent card's own stages of `npuctl selftest`.
#pragma once

#include "runtime/selftest/checks.h"
#include "runtime/selftest/stage.h"
#include "targets/tensix/card/open.h"
#include "targets/tensix/planner/planner.h"

namespace npu::tensix {

/// One for which the planner has the rows and the columns of the grid multicast their operands.
selftest::Product shared_product(GridSize grid);

std::vector<selftest::Stage> opening_stages(const Machine& machine);

}  // namespace npu::tensix
