// Brings a board's copies up to date.
#pragma once

#include "cli/run/board.h"
#include "cli/run/bundles.h"

namespace npu::cli {

/// Opens the run's folder, and copies the files that the board lacks. The new versions come into use only when all of
/// them have arrived and are verified.
void update(Board& board, const std::vector<Bundle>& bundles);

}  // namespace npu::cli
