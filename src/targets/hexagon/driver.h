// The steps from a device's name to its target.
#pragma once

#include "runtime/registry.h"
#include "targets/hexagon/transport/session.h"

namespace npu::hexagon {

/// Finds the NPU and the session that the name stands for, and opens nothing. Throws if the board has no such NPU.
SessionOptions locate(const Library& library, const DeviceName& name, const Settings& settings);

/// With the build of the DSP library that suits the NPU.
std::unique_ptr<Target> open_target(const Library& library, SessionOptions options, const Settings& settings);

}  // namespace npu::hexagon
