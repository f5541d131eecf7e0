// Runs each kernel's cases on both chips: against the host's portable kernels, under delays, with harvested grids, and
// on the vendor's simulator. A file of cases ends with NPU_TENSIX_CASES.
#pragma once

#include "support/problems.h"
#include "targets/tensix/simulation.h"

namespace npu::test::tensix {

using sim::tensix::Card;

/// The matrix unit drops all but 10 bits of a weight and 11 of an input, which costs up to 1.6e-6 of a product's
/// energy. BFP8 rounds to a step of up to 1/64 of the greatest of 16 weights. The vector unit is within a few units in
/// the last place.
inline constexpr double kExact = 0, kUnrounded = 1e-12, kMultiplied = 2e-6, kBlockFloats = 2e-4;

struct Case {
    std::string name;  // letters, digits and _
    Build build;       // its last step's result is compared
    double tolerance;  // of the normalised error
};

inline std::ostream& operator<<(std::ostream& out, const Case& of) {
    return out << of.name;
}

class Kernel : public testing::TestWithParam<Case> {};

#define NPU_TENSIX_CASES(group, cases) \
    INSTANTIATE_TEST_SUITE_P(group, Kernel, testing::ValuesIn(cases), testing::PrintToStringParamName())

/// Of a few cores, so that small problems take several rounds.
inline constexpr npu::tensix::GridSize kSmallGrid = {3, 2};
npu::tensix::SimulationOptions small_card(Card card);

std::shared_ptr<Device> open_device(const npu::tensix::SimulationOptions& options, const Settings& settings = {});

/// One of each chip, for all tests.
const std::shared_ptr<Device>& shared_card(Card card);

/// The normalised error against the portable kernels, or infinity if the graph fails.
double error_on(const std::shared_ptr<Device>& device, const Build& build);

/// Ours must give the same bits. It skips the test unless TTSIM_BLACKHOLE or TTSIM_WORMHOLE names that chip's library.
void expect_vendors_result(const Case& of, Card card);

}  // namespace npu::test::tensix
