// A small valid command of each op, with every optional operand, for tests that must cover all ops.
#pragma once

#include "support/workbench.h"

namespace npu::test {

/// Adds one step. `variant` picks types and modes. Rows are no multiple of a line where the op allows it.
void add_sample(Workbench& bench, Op op, uint32_t variant);

}  // namespace npu::test
