// Chooses between the two builds of the DSP library. The one for HVX floats has never run before it reaches a chip.
#pragma once

#include "runtime/settings.h"
#include "targets/hexagon/transport/session.h"

namespace npu::hexagon {

/// The build for HVX floats, which the plugin embeds.
Module floats_module();

/// `candidate` if it passes the check on the NPU. Otherwise one line says why not, and it is the tested build.
Module check_module(Module candidate, const Library& library, const SessionOptions& options, const Settings& settings);

/// The build for a session that is about to open. An NPU is checked only the first time.
Module choose_module(const Library& library, const SessionOptions& options, const Settings& settings);

}  // namespace npu::hexagon
