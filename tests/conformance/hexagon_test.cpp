// A DSP's process that is really killed, or really stopped, on each channel.
#include <cmath>
#include <thread>

#include "conformance/fixture.h"
#include "runtime/registry.h"
#include "unit/hexagon/link/rig.h"

namespace npu::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::IsNan;

struct Blow {
    bool is_fatal;  // else the process only stops
    bool uses_queue;
};

void PrintTo(const Blow& blow, std::ostream* out) {  // NOLINT(readability-identifier-naming)
    *out << (blow.is_fatal ? "killed" : "stopped") << (blow.uses_queue ? "_on_the_queue" : "_in_a_call");
}

class DspProcess : public testing::TestWithParam<Blow> {
protected:
    static void strike() { EXPECT_EQ(GetParam().is_fatal ? SimulatedBoard::kill() : SimulatedBoard::stop(), 1); }

    /// The test moves the watchdog's clock, so that a busy machine is never taken for a hang.
    void await_failure(const Fence& fence, uint64_t resets) {
        while (fence.wait_for(1ms) == FenceState::Pending) {
            if (!GetParam().is_fatal && device->stats().resets < resets) {
                clock.tick();
            }
        }
        EXPECT_EQ(fence.state(), FenceState::Failed);
    }

    std::shared_ptr<Device> open() {
        const Settings settings = parse_settings({"GGML_NPU_DEVICES=HTP0:0@sim", "GGML_NPU_TIMEOUT_MS=300"});
        return std::make_shared<Device>(std::move(open_targets(settings).front()), settings, nullptr, clock);
    }

    const SimulatedBoard board{"iq9", GetParam().uses_queue ? "" : "no-dspqueue"};
    ManualClock clock;
    const std::shared_ptr<Device> device = open();
};

TEST_P(DspProcess, StruckInMidGraphFailsThatGraphAndOpensAgainWithItsMemory) {
    Doubler bystander(device);
    // Large enough for a mapping of its own, beside the slab of the others.
    bystander.draft.buffers[bystander.view(bystander.x).buffer] = std::make_shared<Buffer>(device, 9 << 20);
    bystander.program = bystander.build();
    bystander.send(4).wait();
    Doubler neighbour(SimulatedBoard::open({"GGML_HEXAGON_DEVICES=HTP1:0"}).front());
    Workbench victim(device);
    const TensorId values = victim.random(Type::F32, {1 << 14});
    for (int i = 0; i < 20'000; ++i) {
        victim.step(Op::Unary, values, {values}, activation(Activation::Tanh)).is_output = i == 0;
    }

    for (uint64_t blows = 1; blows <= 2; ++blows) {
        testing::internal::CaptureStderr();
        const volatile hexagon::Status& status = session_of(*device).status();
        const uint32_t progress = status.progress;
        const Fence fence = victim.queue.submit(victim.build());
        while (status.progress == progress) {
            std::this_thread::sleep_for(1ms);
        }
        strike();
        await_failure(fence, blows);
        EXPECT_THAT(testing::internal::GetCapturedStderr(),
                    AllOf(HasSubstr("a graph failed on HTP0:0"), HasSubstr("The device was reset"),
                          HasSubstr(GetParam().is_fatal ? "crashed" : "no progress")));
        EXPECT_TRUE(std::ranges::all_of(victim.read(values), [](float value) { return std::isnan(value); }));
        EXPECT_THROW(victim.run(), Error);
        EXPECT_EQ(device->stats().resets, blows);
        EXPECT_EQ(SimulatedBoard::processes(), 1);
        EXPECT_EQ(session_of(*device).uses_queue(), GetParam().uses_queue);

        bystander.queue.fill(bystander.buffer_of(bystander.y), {0, Doubler::kBytes}, {});
        bystander.submit();
        EXPECT_THAT(bystander.result(), Each(9));
    }
    neighbour.send(1);
    neighbour.submit();
    EXPECT_THAT(neighbour.result(), Each(3));
    EXPECT_EQ(neighbour.device->stats().resets, 0);
}

TEST_P(DspProcess, StruckWhileIdleFailsOnlyTheNextGraph) {
    Doubler doubler(device);
    doubler.send(1);
    doubler.submit().wait();
    strike();
    await_failure(doubler.submit(), 1);
    EXPECT_THAT(doubler.result(), Each(IsNan()));
    EXPECT_THROW(doubler.submit(), Error);
    doubler.submit();
    EXPECT_THAT(doubler.result(), Each(3));
}

TEST_P(DspProcess, StruckBeforeAMappingIsReplacedWithoutAFault) {
    strike();
    EXPECT_TRUE(computes(device));
    EXPECT_EQ(device->stats().faults, 0);
    EXPECT_EQ(SimulatedBoard::processes(), 1);
}

INSTANTIATE_TEST_SUITE_P(Hexagon, DspProcess,
                         testing::Values(Blow{true, true}, Blow{true, false}, Blow{false, true}, Blow{false, false}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace npu::test
