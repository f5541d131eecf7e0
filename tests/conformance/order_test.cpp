// Fences, and the order of work within and across devices.
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>

#include "conformance/fixture.h"

namespace npu::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;

/// Long enough for work that is not held back to get done, most of the time. No test fails for its being too short.
constexpr auto kAWhile = 20ms;

TEST_P(Conformance, AHeldDeviceTakesEveryCallAndWorksStepByStep) {
    Puppet puppet(GetParam(), 0, 1);
    Doubler doubler(puppet.device);
    puppet.mock->hold();
    const std::array fences = {doubler.send(3), doubler.submit(), doubler.fetch()};
    for (const Fence& fence : fences) {
        puppet.mock->wait_until_stuck();
        EXPECT_EQ(fence.state(), FenceState::Pending);
        puppet.mock->step();
        EXPECT_EQ(fence.wait(), FenceState::Done);
    }
    EXPECT_THAT(doubler.fetched, Each(7));
}

TEST_P(Conformance, AQueueCanWaitForWorkThatIsNotQueuedYet) {
    for (const bool shares_device : {true, false}) {
        Doubler first(open(0, 2));
        Doubler second(shares_device ? first.device : open(1, 2));
        second.queue.wait(first.queue.tail(2));
        const Fence behind = second.submit();
        first.send(1);
        EXPECT_EQ(behind.wait_for(kAWhile), FenceState::Pending);
        first.submit();
        EXPECT_EQ(behind.wait(), FenceState::Done);
    }
}

TEST_P(Conformance, AWaitForWorkThatNeverComesEndsWithAnError) {
    auto absent = std::make_unique<Doubler>(open(0, 2));
    Doubler waiter(open(1, 2));
    const Fence never = absent->queue.tail(1);
    waiter.queue.wait(never);
    const Fence behind = waiter.submit();
    absent = nullptr;
    EXPECT_EQ(never.wait(), FenceState::Failed);
    EXPECT_EQ(behind.wait(), FenceState::Failed);
    EXPECT_THAT(waiter.result(), Each(testing::IsNan()));

    Fence abandoned;
    {
        Doubler closing(waiter.device);
        closing.queue.wait(waiter.queue.tail(1));
        abandoned = closing.submit();
    }
    EXPECT_EQ(abandoned.state(), FenceState::Failed);
}

TEST_P(Conformance, AChainAcrossDevicesRunsAsAPipelineWithoutTheCaller) {
    constexpr uint32_t kStages = 4;
    constexpr size_t kItems = 50;
    std::deque<Doubler> stages;
    for (uint32_t i = 0; i < kStages; ++i) {
        stages.emplace_back(open(i, kStages));
    }
    Gate gate;
    stages[0].queue.wait(gate.fence());
    std::vector<float> results(kItems);
    Doubler& last = stages.back();
    for (size_t item = 0; item < kItems; ++item) {
        stages[0].send(static_cast<float>(item));
        for (uint32_t i = 0; i + 1 < kStages; ++i) {
            stages[i].submit();
            stages[i].pass_to(stages[i + 1]);
        }
        last.submit();
        last.queue.read(last.buffer_of(last.y), {0, sizeof(float)}, reinterpret_cast<std::byte*>(&results[item]), 0);
    }
    gate.open();
    ASSERT_EQ(last.queue.tail().wait(), FenceState::Done);
    for (size_t item = 0; item < kItems; ++item) {
        EXPECT_EQ(results[item], 16 * item + 15);
    }
}

TEST_P(Conformance, ABlockingTransferWaitsOnlyForWorkOnTheSameBytes) {
    Doubler doubler(open());
    const TensorId other = doubler.empty(Type::F32, {1});
    doubler.write(doubler.x, std::vector<float>(Doubler::kLength, 5));
    Gate gate;
    doubler.queue.wait(gate.fence());
    doubler.submit();
    doubler.write(other, {1});
    EXPECT_THAT(doubler.read(doubler.x), Each(5));
    auto result = std::async(std::launch::async, [&] { return doubler.read(doubler.y); });
    EXPECT_EQ(result.wait_for(kAWhile), std::future_status::timeout);
    gate.open();
    EXPECT_THAT(result.get(), Each(11));
}

TEST_P(Conformance, FencesKeepTheirOrderWhenTheTimelineWrapsAround) {
    Doubler doubler(open());
    const Fence early = doubler.send(1);
    early.wait();
    Gate gate;
    doubler.queue.wait(gate.fence());
    std::vector<Fence> fences;
    fences.reserve(200);
    for (int i = 0; i < 200; ++i) {
        fences.push_back(doubler.submit());
    }
    ASSERT_LT(fences.back().point, fences.front().point);
    EXPECT_THAT(fences, Each(testing::Property(&Fence::state, FenceState::Pending)));
    gate.open();
    fences.back().wait();
    fences.push_back(early);
    EXPECT_THAT(fences, Each(testing::Property(&Fence::state, FenceState::Done)));
}

TEST_P(Conformance, AFullQueueMakesItsCallerWaitAndLosesNothing) {
    Workbench bench(open());
    const TensorId count = add_affine_input(bench, 1);
    add_affine_step(bench, count, count, 1);
    const auto program = bench.build();
    Gate gate;
    bench.queue.wait(gate.fence());
    auto caller = std::async(std::launch::async, [&] {
        for (size_t i = 0; i < Queue::kCapacity + 10; ++i) {
            bench.queue.submit(program);
        }
    });
    while (bench.queue.tail().point - Timeline::kStart < Queue::kCapacity) {
        std::this_thread::yield();
    }
    EXPECT_EQ(caller.wait_for(kAWhile), std::future_status::timeout);
    gate.open();
    caller.get();
    EXPECT_THAT(bench.read(count), Each(Queue::kCapacity + 10));
}

TEST_P(Conformance, ContextsOnSeveralThreadsShareADeviceAndItsWeights) {
    Workbench owner(open());
    const TensorId weights = owner.weights(Type::F16, {64, 64});
    const auto use = [&] {
        Workbench bench(owner.device);
        bench.draft = owner.draft;
        const TensorId result = bench.empty(Type::F32, {64});
        bench.step(Op::MatMul, result, {weights, bench.random(Type::F32, {64})});
        for (int i = 0; i < 20; ++i) {
            bench.queue.submit(bench.build());
            bench.bytes(weights);
        }
        return bench.read(result);
    };
    std::array others = {std::async(std::launch::async, use), std::async(std::launch::async, use)};
    const std::vector<float> result = use();
    EXPECT_EQ(others[0].get(), result);
    EXPECT_EQ(others[1].get(), result);
}

/// The state of each of the runtime's threads, and how often it has been scheduled.
std::string activity_of_other_threads() {
    std::string activity;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::ifstream name(task.path() / "comm");
        std::ifstream status(task.path() / "status");
        std::string line;
        for (const bool is_ours = std::getline(name, line) && line.starts_with("npu-");
             is_ours && std::getline(status, line);) {
            activity += line.starts_with("State") || line.find("ctxt_switches") != std::string::npos ? line + '\n' : "";
        }
    }
    return activity;
}

TEST_P(Conformance, AnIdleDeviceNeverWakes) {
    Doubler doubler(open());
    doubler.submit().wait();
    // Its threads spin for a moment, and the watchdog looks once more. Then a whole pause must pass with no stir.
    constexpr auto kPause = 3 * Watchdog::kTick;
    std::string before;
    std::string after = activity_of_other_threads();
    for (int tries = 0; tries < 20 && before != after; ++tries) {
        std::this_thread::sleep_for(kPause);
        before = std::exchange(after, activity_of_other_threads());
    }
    EXPECT_THAT(after, testing::AllOf(testing::HasSubstr("sleeping"), testing::Not(testing::HasSubstr("running"))));
    EXPECT_EQ(before, after);
}

}  // namespace
}  // namespace npu::test
