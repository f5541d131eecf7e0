// Compares what a simulated NPU computes with the host's portable kernels.
#pragma once

#include <cmath>

#include "support/problems.h"
#include "targets/hexagon/device/plan.h"

namespace npu::test::hvx {

using hexagon::Kernel;

/// Rounding a uniform input to 8 bits costs 1/254^2 of its energy, which is 1.6e-5. Rounding both factors to 15 bits
/// costs under 1e-8, and a cache that passes through F16 costs 4e-8. The rest is within a few units in the last place.
inline constexpr double kRoundedToBytes = 4e-5, kRoundedToShorts = 4e-8, kRoundedToHalves = 4e-7, kUnrounded = 1e-13;

/// One for all tests.
const std::shared_ptr<Device>& npu();

/// The result of the last step. Fails the test unless the planner chooses `kernel` for that.
std::vector<float> compute(const Build& build, Kernel kernel);

void compare(const Build& build, Kernel kernel, double tolerance);

}  // namespace npu::test::hvx
