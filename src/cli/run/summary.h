// The last words of `npuctl run`: what ran where.
#pragma once

#include <string>
#include <string_view>

#include "cli/run/process.h"

namespace npu::cli {

/// Whole lines. `stats` is the text of the plugin's stats file, and is empty if it wrote none.
std::string summarise(std::string_view stats, const Launch& launch, const Ending& ending);

}  // namespace npu::cli
