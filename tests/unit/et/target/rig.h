// Opens simulated cards as devices, and compares what they compute.
#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "support/problems.h"
#include "targets/et/target.h"

namespace npu::test {

/// Rounding a uniform input to 8 bits costs 1/254^2 of its energy, which is 1.6e-5. Rounding to F16 costs 4e-8, and
/// attention rounds its queries and its weights. The rest is F32.
inline constexpr double kRoundedToBytes = 4e-5, kRoundedToHalves = 4e-7, kUnrounded = 1e-11;

struct Rig {
    const char* transport = "sim";
    uint32_t shires = 2;
    uint32_t seed = 1;
    uint32_t crossover = 0;  // for every type, in place of the swept ones
    et::Options options = {};
    Settings settings = settings_from_environment();

    [[nodiscard]] std::shared_ptr<Device> open() const;

    /// The result of the last step. Fails the test unless `kernel` computed that.
    [[nodiscard]] std::vector<float> compute(const Build& build, et::Kernel kernel) const;

    /// With the host's portable kernels.
    void compare(const Build& build, et::Kernel kernel, double tolerance) const;
};

inline constexpr uint32_t kAlwaysEngine = 1, kNeverEngine = kMaxExtent;

/// The task of the draft's last step, once its constants are packed.
et::Task last_task(const Draft& draft, uint32_t shires, const et::Tuning& tuning);

}  // namespace npu::test
