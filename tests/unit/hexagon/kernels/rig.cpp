// The rig.
#include "unit/hexagon/kernels/rig.h"

#include "support/devices.h"
#include "targets/hexagon/planner/kernels.h"

namespace npu::test::hvx {
namespace {

class Npu : public testing::Environment {
public:
    void SetUp() override {
        Settings settings = settings_from_environment();
        settings.devices = "HTP0:0@sim";
        device = open_devices(settings).front();
    }
    void TearDown() override { device = nullptr; }

    std::shared_ptr<Device> device;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): as GoogleTest registers each test
const auto* const environment = dynamic_cast<Npu*>(testing::AddGlobalTestEnvironment(new Npu));

}  // namespace

const std::shared_ptr<Device>& npu() {
    return environment->device;
}

std::vector<float> compute(const Build& build, Kernel kernel) {
    return run_and_read(npu(), [&](Workbench& bench) {
        build(bench);
        EXPECT_EQ(hexagon::choose_kernel(bench.draft.steps.back().command, bench.draft.views).kernel, kernel);
    });
}

void compare(const Build& build, Kernel kernel, double tolerance) {
    EXPECT_LE(normalised_error(compute(build, kernel), run_and_read(reference_device(), build)), tolerance);
}

}  // namespace npu::test::hvx
