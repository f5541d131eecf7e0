// Many cores: how they are found and divided, and how they share a loop.
#include <gmock/gmock.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "runtime/error.h"
#include "runtime/memory/host_memory.h"
#include "runtime/registry.h"
#include "runtime/text.h"
#include "support/devices.h"
#include "support/files.h"
#include "support/problems.h"
#include "support/property.h"
#include "support/samples.h"
#include "targets/host/device/jobs.h"
#include "targets/host/target.h"

namespace npu::test {
namespace {

using host::Core;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Two sockets of unequal size, with two threads a core, and a node that has only memory.
class TwoSockets : public testing::Test {
protected:
    TwoSockets() {
        folder.add("online", "0,2-3\n");
        folder.add("node0/cpulist", "0,2,4,6\n");
        folder.add("node2/cpulist", "\n");
        folder.add("node3/cpulist", "1,5\n");
    }

    ScratchFolder folder;
    std::vector<Core> cores = {{0, 4}, {1, 5}, {2, 6}};
};

TEST_F(TwoSockets, EachGetsADeviceWithItsCoresItsMemoryAndItsShareOfTheThreads) {
    const std::vector<host::Node> nodes = host::read_nodes(folder.path, cores);
    ASSERT_EQ(nodes.size(), 2);
    const host::Placement first = host::place(nodes, 0, 2);
    const host::Placement second = host::place(nodes, 1, 2);
    EXPECT_THAT(first.node.cores, ElementsAre(cores[0], cores[2]));
    EXPECT_THAT(second.node.cores, ElementsAre(cores[1]));
    EXPECT_EQ(first.node.memory, 0);
    EXPECT_EQ(second.node.memory, 3);
    EXPECT_EQ(12 * first.share / first.of, 8);
    EXPECT_EQ(12 * second.share / second.of, 4);
}

TEST_F(TwoSockets, OneDeviceAloneHasAllTheCoresAndMoreDevicesStayInsideTheNodes) {
    const std::vector<host::Node> nodes = host::read_nodes(folder.path, cores);
    EXPECT_EQ(host::place(nodes, 0, 1).node.cores.size(), 3);
    EXPECT_EQ(host::place(nodes, 0, 1).node.memory, std::nullopt);
    EXPECT_THAT(host::place(nodes, 1, 3).node.cores, ElementsAre(cores[2]));
    EXPECT_EQ(host::place(nodes, 1, 3).node.memory, 0);
}

TEST_F(TwoSockets, ADevicesNumberPicksItsNodeButHost0AloneHasThemAll) {
    std::vector<host::Node> nodes = host::read_nodes(folder.path, cores);
    const host::Placement alone = host::place_device(nodes, {1}, 1);
    EXPECT_THAT(alone.node.cores, ElementsAre(cores[1]));
    EXPECT_EQ(alone.share, alone.of);
    EXPECT_EQ(host::place_device(nodes, {1, 0}, 1).node.memory, 3);
    EXPECT_EQ(host::place_device(nodes, {0}, 0).node.cores.size(), 3);
    nodes[0].memory = nodes[1].memory = std::nullopt;  // as when described
    EXPECT_EQ(host::place_device(nodes, {0}, 0).node.cores.size(), 2);
}

TEST_F(TwoSockets, CountAsOneIfTheProcessIsKeptToOneOrLinuxLeavesACoreOut) {
    EXPECT_EQ(host::read_nodes(folder.path, {cores[1]}).size(), 1);
    cores.push_back({3, 7});
    EXPECT_EQ(host::read_nodes(folder.path, cores).at(0).cores, cores);
    EXPECT_EQ(host::read_nodes(folder.path / "missing", cores).at(0).cores, cores);
}

TEST(HostDevices, DivideTheCoresAndKeepACoresThreadsTogether) {
    const std::vector<Core> cores = {{0, 3}, {1, 4}, {2, 5}};
    EXPECT_THAT(host::share_of_cores(cores, 0, 2), ElementsAre(cores[0]));
    EXPECT_THAT(host::share_of_cores(cores, 1, 2), ElementsAre(cores[1], cores[2]));
    EXPECT_THAT(host::share_of_cores(cores, 3, 4), ElementsAre(cores[0]));
}

TEST(HostDevices, AreOfferedForEachNodeThatIsDescribed) {
    const uint32_t cpu = host::usable_cores().at(0).at(0);
    const auto devices = [&](const std::string& last) {
        const Settings settings = parse_settings({fmt::format("GGML_NPU_HOST_NODES={0}; {0}-{0} ;{1}", cpu, last)});
        return driver_of({"HOST"}).discover(settings);
    };
    EXPECT_EQ(devices(std::to_string(cpu)).at(2).text(), "HOST2");
    EXPECT_THAT([&] { devices("65000"); }, ThrowsMessage<Error>(HasSubstr("HOST2 no CPU")));
    for (const char* bad : {"3-1", "a", "0-", "70000", "0;0;0;0;0;0;0"}) {
        EXPECT_THAT([&] { devices(bad); }, ThrowsMessage<Error>(HasSubstr("GGML_NPU_HOST_NODES"))) << bad;
    }
}

TEST(HostDevices, AskForTheirNodesMemory) {
    host::HostTarget target("HOST0", host::choose_instruction_set(""), {{host::usable_cores(), 0}});
    const std::unique_ptr<Memory> memory = target.allocate(10'000);
    int policy = -1;
    if (syscall(SYS_get_mempolicy, &policy, nullptr, 0, dynamic_cast<HostMemory&>(*memory).data(), MPOL_F_ADDR) != 0) {
        GTEST_SKIP() << "this system has no policies for memory: " << last_system_error();
    }
    EXPECT_EQ(policy, MPOL_PREFERRED);
}

TEST(ListsOfCpus, AreRefusedOrStayWithinTheirLimit) {
    for_all(500, [] {
        const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("01569,,-- x")));
        const std::vector<uint32_t> list = parse_number_list(text).value_or(std::vector<uint32_t>{});
        RC_ASSERT(list.size() <= 65'535U);
        RC_ASSERT(std::ranges::all_of(list, [](uint32_t number) { return number <= 65'535; }));
    });
}

TEST(Workers, TakeAllThatAStalledOneHasNotStarted) {
    constexpr uint32_t kWorkers = 16;
    constexpr uint32_t kJobs = 1000;
    std::vector<host::Cursor> cursors(kWorkers);
    std::vector<std::atomic<uint32_t>> runs(kJobs);
    std::latch has_stalled(1);
    std::latch others_done(kWorkers - 1);
    uint32_t by_the_stalled = 0;
    const auto work = [&](uint32_t index) {
        host::Worker worker = {.cursors = cursors.data()};
        kernels::Team team = {index, kWorkers, true, nullptr, 0, &worker};
        kernels::for_each_job(team, kJobs, [&](uint32_t job) {
            ++runs[job];
            if (index == 0 && by_the_stalled++ == 0) {
                has_stalled.count_down();
                others_done.wait();
            }
        });
    };
    std::vector<std::jthread> others;
    for (uint32_t index = 1; index < kWorkers; ++index) {
        others.emplace_back([&, index] {
            has_stalled.wait();
            work(index);
            others_done.count_down();
        });
    }
    work(0);
    EXPECT_EQ(by_the_stalled, 1);
    EXPECT_EQ(std::count(runs.begin(), runs.end(), 1U), kJobs);
}

TEST(Workers, GiveTheSameResultsWhenThereAreManyMoreThanCores) {
    const auto many_ops = [](Workbench& bench) {
        product(Type::Q4_K, {512, 1200}, {512, 400})(bench);
        const TensorId normed = bench.empty(Type::F32, {1200, 400});
        bench.step(Op::Norm, normed, {2}, {.norm = {1e-5F, 0}});
        bench.step(Op::MatMul, bench.empty(Type::F32, {70, 400}), {bench.weights(Type::F16, {1200, 70}), normed});
    };
    const auto decoding = [](Workbench& bench) { add_attention(bench, {.tokens = 1, .keys = 3000}); };
    const auto with = [](uint32_t threads, const Build& build) {
        return run_and_read(best_device(), [&](Workbench& bench) {
            bench.queue.set_threads(threads);
            build(bench);
        });
    };
    EXPECT_EQ(with(23, many_ops), with(1, many_ops));
    // The context is cut by the number of workers, so the sums come in another order.
    EXPECT_LT(normalised_error(with(23, decoding), with(1, decoding)), 1e-10);
}

}  // namespace
}  // namespace npu::test
