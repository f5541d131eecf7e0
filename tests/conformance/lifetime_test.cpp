// Things that go away while work is in flight.
#include <cstdlib>
#include <future>

#include "conformance/fixture.h"

namespace npu::test {
namespace {

using testing::Each;

TEST_P(Conformance, ABufferThatIsFreedInFlightLastsUntilItsWorkHasEnded) {
    Puppet puppet(GetParam(), 0, 1);
    Doubler doubler(puppet.device);
    puppet.mock->hold();
    doubler.send(2);
    doubler.submit();
    const Fence fence = doubler.fetch();
    doubler.draft = {};
    EXPECT_EQ(puppet.mock->live_allocations(), 2);
    puppet.mock->release();
    EXPECT_EQ(fence.wait(), FenceState::Done);
    EXPECT_THAT(doubler.fetched, Each(5));
    EXPECT_EQ(puppet.mock->live_allocations(), 0);
}

TEST_P(Conformance, ADeviceThatIsClosedInFlightFinishesItsWorkFirst) {
    auto sender = std::make_unique<Doubler>(open(0, 2));
    Doubler receiver(open(1, 2));
    const std::weak_ptr<Device> device = sender->device;
    Gate gate;
    sender->queue.wait(gate.fence());
    sender->send(1);
    sender->submit();
    sender->pass_to(receiver);
    receiver.submit();
    auto closing = std::async(std::launch::async, [&] { sender = nullptr; });
    gate.open();
    closing.get();
    EXPECT_TRUE(device.expired());
    EXPECT_THAT(receiver.result(), Each(7));
}

TEST_P(Conformance, ADeviceThatIsClosedWhileItHangsIsResetAndCloses) {
    Puppet puppet(GetParam(), 0, 1);
    auto doubler = std::make_unique<Doubler>(puppet.device);
    puppet.mock->arrange(Mishap::Hang);
    const Fence fence = doubler->submit();
    auto closing = std::async(std::launch::async, [&] { doubler = nullptr; });
    puppet.let_time_run_out();
    closing.get();
    EXPECT_EQ(fence.state(), FenceState::Failed);
}

TEST_P(Conformance, AProcessCanExitWithWorkRunningAndWorkStuck) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto leave = [] {
        Doubler busy(open(0, 2));
        Doubler stuck(open(1, 2));
        const Gate gate;
        stuck.queue.wait(gate.fence());
        for (int i = 0; i < 500; ++i) {
            busy.submit();
            stuck.submit();
        }
        std::exit(7);  // NOLINT(concurrency-mt-unsafe): that is the test
    };
    EXPECT_EXIT(leave(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace npu::test
