// The check that a DSP library has to pass on a chip, before it is used in place of the tested one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/settings.h"
#include "runtime/target.h"

namespace npu::hexagon {

using OpenTarget = std::function<std::unique_ptr<Target>()>;

/// Runs the trial on each, one after the other and under a watchdog. Returns what speaks against the candidate, if
/// anything does: it does not open, crashes, hangs, or gives other results.
std::optional<std::string> find_objection(const OpenTarget& candidate, const OpenTarget& tested,
                                          const Settings& settings);

}  // namespace npu::hexagon
