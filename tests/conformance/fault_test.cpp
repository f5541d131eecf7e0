// Devices that hang, trap and vanish.
#include <map>

#include "conformance/fixture.h"
#include "runtime/error.h"

namespace npu::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;

TEST_P(Conformance, TheWatchdogResetsADeviceThatStopsAndSaysSo) {
    Puppet puppet(GetParam(), 0, 1);
    Doubler doubler(puppet.device);
    puppet.mock->arrange(Mishap::Hang);
    testing::internal::CaptureStderr();
    const Fence fence = doubler.submit();
    puppet.let_time_run_out();
    EXPECT_EQ(fence.wait(), FenceState::Failed);
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                HasSubstr("no progress for 300 ms (GGML_NPU_TIMEOUT_MS). The device was reset"));
    EXPECT_GE(puppet.clock.now(), kTimeout);
    EXPECT_LE(puppet.clock.now(), kTimeout + Watchdog::kTick);
}

TEST_P(Conformance, TheWatchdogSparesADeviceThatIsSlowButMoving) {
    Puppet puppet(GetParam(), 0, 1);
    Doubler doubler(puppet.device);
    puppet.mock->hold();
    const Fence fence = doubler.submit();
    puppet.mock->wait_until_stuck();
    while (puppet.clock.now() < 100 * kTimeout) {
        puppet.mock->show_progress();
        puppet.clock.tick();
        puppet.clock.tick();
    }
    puppet.mock->release();
    EXPECT_EQ(fence.wait(), FenceState::Done);
    EXPECT_EQ(puppet.device->stats().resets, 0);
}

/// Many slow commands, each of which must wait for the one before.
std::shared_ptr<const Program> long_program(Workbench& bench, Ops ops) {
    const TensorId values = bench.random(Type::F32, {256, 256});
    const TensorId weights = bench.weights(Type::F16, {256, 256});
    for (int i = 0; i < 20'000; ++i) {
        Step& step = ops == Ops::ProductsByWeights
                         ? bench.step(Op::MatMul, values, {weights, values})
                         : bench.step(Op::Unary, values, {values}, activation(Activation::Tanh));
        step.is_output = false;
    }
    return bench.build();
}

TEST_P(Conformance, ATargetShowsProgressAndARealResetEndsItsRun) {
    std::unique_ptr<Target> target = GetParam().open(0, 1);
    if (dynamic_cast<MockTarget*>(target.get()) != nullptr) {
        GTEST_SKIP() << "the mock's progress is the test's to give";
    }
    Doubler doubler(std::make_shared<Device>(std::move(target), Settings{}));
    Workbench bench(doubler.device);
    const Fence fence = bench.queue.submit(long_program(bench, GetParam().ops));
    for (uint64_t changes = 0, last = 0; changes < 3 && !fence.has_ended();) {
        const uint64_t progress = bench.device->target().progress();
        changes += std::exchange(last, progress) != progress ? 1 : 0;
    }
    while (fence.wait_for(1ms) == FenceState::Pending) {
        bench.device->target().reset();
    }
    EXPECT_EQ(fence.state(), FenceState::Failed);
    doubler.send(1);
    doubler.submit();
    EXPECT_THAT(doubler.result(), Each(3));
}

TEST_P(Conformance, AfterALostDeviceOldBuffersFailAndNewOnesWork) {
    Puppet puppet(GetParam(), 0, 1);
    Doubler guilty(puppet.device);
    Doubler bystander(puppet.device);
    puppet.mock->arrange(Mishap::LostDevice);
    EXPECT_EQ(guilty.submit().wait(), FenceState::Failed);
    EXPECT_THAT([&] { bystander.submit(); }, ThrowsMessage<Error>(HasSubstr("was lost in a fault")));
    EXPECT_THAT(bystander.result(), Each(IsNan()));
    Doubler fresh(puppet.device);
    fresh.submit();
    EXPECT_THAT(fresh.result(), Each(1));
}

TEST_P(Conformance, ASenderIsSparedWhenTheReceiverIsLost) {
    Puppet puppet(GetParam(), 1, 2);
    Doubler sender(open(0, 2));
    Doubler receiver(puppet.device);
    puppet.mock->arrange(Mishap::LostDevice);
    receiver.submit().wait();
    sender.pass_to(receiver).wait();
    EXPECT_EQ(sender.submit().wait(), FenceState::Done);
}

TEST_P(Conformance, InSynchronousModeTheFaultyGraphItselfFails) {
    Puppet puppet(GetParam(), 0, 1, parse_settings({"GGML_NPU_SYNC=1"}));
    Doubler doubler(puppet.device);
    puppet.mock->arrange(Mishap::Trap);
    EXPECT_THROW(doubler.submit(), Error);
    EXPECT_THAT(doubler.result(), Each(IsNan()));
    EXPECT_EQ(doubler.submit().state(), FenceState::Done);
}

/// A context that feeds one on another device, and a third that only shares the first one's device.
class Storm {
public:
    explicit Storm(const KindOfTarget& kind)
        : first_(kind, 0, 2), second_(kind, 1, 2), guilty_(first_.device), downstream_(second_.device) {}

    /// Queues some good graphs, the faulty one, and some behind it.
    void strike(Mishap mishap, uint32_t before, uint32_t behind, float value) {
        Doubler bystander(first_.device);
        for (uint32_t i = 0; i < before; ++i) {
            EXPECT_THAT(run_chain(value - 1), Each(4 * value - 1));
        }
        guilty_.program = guilty_.build();  // so that it has yet to be prepared
        Gate gate;
        guilty_.queue.wait(gate.fence());
        std::vector<Fence> doomed;
        for (uint32_t i = 0; i <= behind; ++i) {
            doomed.push_back(queue_chain(value));
        }
        first_.mock->arrange(mishap);
        gate.open();
        if (mishap == Mishap::Hang || mishap == Mishap::LateCompletion) {
            first_.let_time_run_out();
        }
        // The clock stands still from the reset on, so whoever wakes at all wakes within 250 ms of it.
        const auto at_reset = first_.clock.now();
        EXPECT_THAT(downstream_.result(), Each(IsNan()));
        EXPECT_THAT(doomed, Each(testing::Property(&Fence::state, FenceState::Failed)));
        EXPECT_THAT(guilty_.result(), Each(IsNan()));
        EXPECT_LE(first_.clock.now() - at_reset, 250ms);

        EXPECT_THROW(guilty_.submit(), Error);
        if (mishap == Mishap::LostDevice) {
            EXPECT_THROW(guilty_.submit(), Error);
            EXPECT_THROW(bystander.submit(), Error);
            guilty_.reload();
        } else {
            bystander.submit();
            EXPECT_THAT(bystander.result(), Each(1));
        }
        EXPECT_THAT(run_chain(value), Each(4 * value + 3));
    }

    uint64_t resets_downstream() { return second_.device->stats().resets + second_.device->stats().faults; }

private:
    Fence queue_chain(float value) {
        guilty_.send(value);
        Fence fence = guilty_.submit();
        guilty_.pass_to(downstream_);
        downstream_.submit();
        return fence;
    }

    const std::vector<float>& run_chain(float value) {
        queue_chain(value);
        return downstream_.result();
    }

    Puppet first_;
    Puppet second_;
    Doubler guilty_;
    Doubler downstream_;
};

TEST_P(Conformance, AThousandFaultsLeaveNoPlausibleWrongResultAndTheContextRunsAgain) {
    Storm storm(GetParam());
    std::mt19937 generator(1);  // NOLINT(cert-msc51-cpp): the same faults each time
    std::map<Mishap, int> counts;
    testing::internal::CaptureStderr();
    for (int fault = 0; fault < 1000 && !HasFailure(); ++fault) {
        const auto mishap = static_cast<Mishap>(generator() % 5);
        SCOPED_TRACE(testing::Message() << "fault " << fault << ", of kind " << static_cast<int>(mishap));
        const auto before = static_cast<uint32_t>(generator() % 3);
        storm.strike(mishap, before, static_cast<uint32_t>(generator() % 3), static_cast<float>(fault));
        ++counts[mishap];
    }
    testing::internal::GetCapturedStderr();
    EXPECT_THAT(counts, testing::AllOf(testing::SizeIs(5), Each(testing::Pair(testing::_, testing::Gt(150)))));
    EXPECT_EQ(storm.resets_downstream(), 0);
}

}  // namespace
}  // namespace npu::test
