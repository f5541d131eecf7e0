// A session's process: how it dies, and that it leaves its host alone.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "unit/hexagon/simulator/rig.h"

namespace npu::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// A field of /proc/ID/status, or nothing.
std::string status_of(const fs::path& folder, const std::string& field) {
    std::ifstream file(folder / "status");
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(field + ":")) {
            return line.substr(field.size() + 2);
        }
    }
    return "";
}

/// Zombies too.
std::vector<fs::path> children() {
    std::vector<fs::path> found;
    for (const auto& entry : fs::directory_iterator("/proc")) {
        if (status_of(entry, "PPid") == std::to_string(getpid())) {
            found.push_back(entry);
        }
    }
    return found;
}

pid_t id_of(const fs::path& folder) {
    return std::stoi(folder.filename());
}

TEST_F(Simulator, ACrashFailsEveryCallAndSaysWhereAndTheSessionOpensAgain) {
    {
        const Dsp dsp;
        EXPECT_EQ(dsp.call(Probe::Store, {0x1234}), kNoSuch);
        EXPECT_THAT(last_reason(), HasSubstr("signal 11 on address 0x1234, in the block at libprobe.so+0x"));
        EXPECT_EQ(dsp.call(Probe::Count), kNoSuch);
        EXPECT_EQ(Buffer().map(), kFailed);
        EXPECT_THAT(children(), testing::IsEmpty());
    }
    EXPECT_EQ(Dsp()(Probe::Count), 41);
}

TEST_F(Simulator, KillingAHungProcessEndsEveryWait) {
    const Dsp dsp;
    const Buffer buffer;
    ASSERT_EQ(SIM(npu_hexagon_sim_stop)(0, kEvery), 1);
    while (!status_of(children().at(0), "State").starts_with("T")) {
        std::this_thread::sleep_for(1ms);
    }
    uint64_t handle = 0;
    auto calling = std::async(std::launch::async, [&] { return dsp.call(Probe::Count); });
    auto mapping = std::async(std::launch::async, [&] { return buffer.map(); });
    auto opening = std::async(std::launch::async, [&] { return try_open(uri_of("libtwin.so"), handle); });
    EXPECT_EQ(calling.wait_for(30ms), std::future_status::timeout);
    EXPECT_EQ(control(KillProcess, DomainOnly{kDomain}), 0);
    EXPECT_EQ(calling.get(), kNoSuch);
    EXPECT_EQ(mapping.get(), kFailed);
    EXPECT_EQ(opening.get(), kNoSuch);
}

TEST_F(Simulator, AKillStrikesOnceInTheNthCallOfItsMethodAndNpu) {
    configure("kill=2,npu=1,method=" + std::to_string(static_cast<int>(Probe::Count)));
    const Dsp bystander;
    const std::string uri = uri_of("libprobe.so", "&_dom=nsp1001");
    {
        const Dsp victim(uri);
        EXPECT_EQ(victim(Probe::Count), 41);
        EXPECT_EQ(victim(Probe::Handle), 101);
        EXPECT_EQ(bystander(Probe::Count), 41);
        EXPECT_EQ(victim.call(Probe::Count), kNoSuch);
    }
    const Dsp successor(uri);
    EXPECT_EQ(successor(Probe::Count), 41);
    EXPECT_EQ(successor(Probe::Count), 42);
}

TEST_F(Simulator, ASessionClosesOnlyWithItsLastHandleAndLeavesNoDescriptor) {
    const auto descriptors = [] { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); };
    Dsp()(Probe::Count);  // an NPU's shared state stays
    const auto before = descriptors();
    {
        const Dsp dsp;
        EXPECT_EQ(control(CloseSession, DomainOnly{kDomain}), kUnsupported);
        EXPECT_EQ(dsp(Probe::Count), 41);
    }
    EXPECT_THAT(children(), testing::IsEmpty());
    EXPECT_EQ(descriptors(), before);
}

TEST_F(Simulator, TheProcessOutlivesTheThreadThatOpenedIt) {
    std::unique_ptr<Dsp> dsp;
    std::thread([&] { dsp = std::make_unique<Dsp>(); }).join();
    std::this_thread::sleep_for(20ms);
    EXPECT_EQ((*dsp)(Probe::Count), 41);
}

TEST_F(Simulator, TheProcessHasNoFileOrGroupOfTheHostsAndWritesNoCore) {
    const int file = open(STAND_IN, O_RDONLY);
    const int inheritable = fcntl(file, F_DUPFD, 100);
    const Dsp dsp;
    const fs::path child = children().at(0);
    EXPECT_FALSE(fs::exists(child / "fd" / std::to_string(inheritable)));
    EXPECT_NE(getpgid(id_of(child)), getpgrp());
    rlimit limit{1, 1};
    EXPECT_EQ(prlimit(id_of(child), RLIMIT_CORE, nullptr, &limit), 0);
    EXPECT_EQ(limit.rlim_max, 0);
    close(inheritable);
    close(file);
}

TEST_F(Simulator, AnIdleProcessDoesNotRun) {
    const Dsp dsp;
    dsp(Probe::Team, {1});
    clockid_t clock = 0;
    ASSERT_EQ(clock_getcpuclockid(id_of(children().at(0)), &clock), 0);
    const auto used = [&] {
        std::this_thread::sleep_for(100ms);
        timespec time{};
        clock_gettime(clock, &time);
        return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    };
    const auto before = used();
    EXPECT_LT(used() - before, 2ms);
}

TEST_F(Simulator, AHostThatIgnoresItsChildrenStillLearnsOfADeath) {
    const auto before = std::signal(SIGCHLD, SIG_IGN);
    {
        const Dsp dsp;
        EXPECT_EQ(SIM(npu_hexagon_sim_kill)(0, 0), 1);
        EXPECT_EQ(dsp.call(Probe::Count), kNoSuch);
    }
    std::signal(SIGCHLD, before);
}

TEST_F(Simulator, AStoppedProcessDiesWithItsHost) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // so that the orphan comes here
    EXPECT_EXIT(
        {
            const Dsp dsp;
            SIM(npu_hexagon_sim_stop)(0, 0);
            raise(SIGKILL);
        },
        testing::KilledBySignal(SIGKILL), "");
    int status = 0;
    EXPECT_GT(wait(&status), 0);
    EXPECT_EQ(WTERMSIG(status), SIGKILL);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
TEST_F(Simulator, AMissingQemuIsNamedWithItsPackage) {
    const char* variable = std::getenv("PATH");
    const std::string path = variable != nullptr ? variable : "/usr/bin";
    setenv("PATH", "/nowhere", 1);
    uint64_t handle = 0;
    EXPECT_EQ(try_open(uri_of(), handle), kConnectionRefused);
    EXPECT_THAT(last_reason(), HasSubstr("apt-get install qemu-user"));
    setenv("PATH", path.c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace npu::test
