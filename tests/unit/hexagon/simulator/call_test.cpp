// Loading libraries, calling them, their threads, and the count of their packets.
#include <filesystem>
#include <fstream>
#include <future>
#include <numeric>

#include "unit/hexagon/simulator/rig.h"

namespace npu::test {
namespace {

uint64_t packets_of(const Dsp& dsp, Probe method, uint32_t argument) {
    const uint64_t before = SIM(npu_hexagon_sim_packets)(0, 0);
    dsp(method, {argument});
    return SIM(npu_hexagon_sim_packets)(0, 0) - before;
}

// The stand-in's own work on a call is counted, and a little of it comes after the reply.
constexpr double kCallPackets = 300;

TEST_F(Simulator, ArgumentsOfAnySizeGoThereAndBack) {
    const Dsp dsp;
    for (const size_t size : {0, 1, 129, 1 << 20}) {
        std::vector<uint8_t> input(size);
        std::iota(input.begin(), input.end(), 7);
        std::vector<uint8_t> output(size + 1, 0xee);
        RemoteArgument arguments[] = {{input.data(), size}, {output.data(), output.size()}};
        ASSERT_EQ(SIM(remote_handle64_invoke)(dsp.handle, 0x02010100, arguments), 0);
        EXPECT_TRUE(std::equal(input.rbegin(), input.rend(), output.begin()));
        EXPECT_EQ(output.back(), 0xee);
    }
}

TEST_F(Simulator, ACallThatFailsGivesItsCodeAndNoOutput) {
    const Dsp dsp;
    uint32_t result = 5;
    EXPECT_EQ(dsp.call(Probe::Fail, {1234}, &result), 1234);
    EXPECT_EQ(result, 5);
    EXPECT_EQ(SIM(remote_handle64_invoke)(dsp.handle + 1, 0x04000000, nullptr), kInvalidHandle);
    EXPECT_EQ(SIM(remote_handle64_invoke)(dsp.handle, 0x04010000, nullptr), kBadParameter);
    EXPECT_EQ(SIM(remote_handle64_invoke)(dsp.handle, 0x04000010, nullptr), kUnsupported);
    EXPECT_EQ(dsp(Probe::Count), 41);
}

TEST_F(Simulator, HandlesOfOneLibraryShareItsDataAndOtherLibrariesDoNot) {
    const Dsp first;
    const Dsp second;
    EXPECT_EQ(first(Probe::Handle), 101);
    EXPECT_EQ(second(Probe::Handle), 102);
    EXPECT_EQ(first(Probe::Count), 41);
    EXPECT_EQ(second(Probe::Count), 42);
    for (int time = 0; time < 2; ++time) {
        Dsp twin(uri_of("libtwin.so"));
        EXPECT_EQ(twin(Probe::Count), 41);
        EXPECT_EQ(SIM(remote_handle64_close)(twin.handle), 0);
    }
    EXPECT_EQ(SIM(npu_hexagon_sim_processes)(kEvery, kEvery), 1);
}

TEST_F(Simulator, WhatCannotBeLoadedIsRefusedByName) {
    const auto reason_for = [](const std::string& uri) {
        uint64_t handle = 0;
        EXPECT_EQ(try_open(uri, handle), on_dsp(kUnableToLoad));
        return last_reason();
    };
    EXPECT_THAT(reason_for(uri_of("libneedy.so")), HasSubstr("imports qurt_hmx_lock"));
    EXPECT_THAT(reason_for(uri_of("libnone.so")), HasSubstr("libnone.so is in no folder"));
    EXPECT_THAT(reason_for("file:///libprobe.so?other&_dom=cdsp"), HasSubstr("does not export other"));
    configure("arch=65");
    EXPECT_THAT(reason_for(uri_of()), HasSubstr("it is for v66"));
}

TEST_F(Simulator, WeakImportsThatTheBoardLacksAreNull) {
    EXPECT_EQ(Dsp()(Probe::Weak), 6);
    configure("no-dspqueue");
    EXPECT_EQ(Dsp()(Probe::Weak), 4);
    configure("no-vtcm");
    EXPECT_EQ(Dsp()(Probe::Weak), 2);
}

TEST_F(Simulator, ACallThatWaitsHoldsNoOtherUp) {
    const Dsp dsp;
    auto waiter = std::async(std::launch::async, [&] { return dsp.call(Probe::Down); });
    EXPECT_EQ(waiter.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
    EXPECT_EQ(Buffer().map(), 0);
    dsp(Probe::Up);
    EXPECT_EQ(waiter.get(), 0);
}

TEST_F(Simulator, ThreadsMeetAtBarriersAndAreUsedAgain) {
    const Dsp dsp;
    for (uint32_t time = 0; time < kMostThreads / 4 + 1; ++time) {
        ASSERT_EQ(dsp(Probe::Team, {100}), 4 * (4 + 8 + 12));
    }
}

TEST_F(Simulator, ACallHasTheStackThatWasAskedFor) {
    EXPECT_EQ(Dsp()(Probe::Recurse, {14}), 14);
    ASSERT_EQ(control(SetThreadParameters, ThreadParameters{kDomain, -1, 64 << 10}), 0);
    const Dsp dsp;
    EXPECT_EQ(dsp(Probe::Recurse, {60}), 60);
    EXPECT_EQ(dsp.call(Probe::Recurse, {70}), kNoSuch);
}

TEST_F(Simulator, PacketsOfAllThreadsAreCountedAndWaitsAreNot) {
    const Dsp dsp;
    dsp(Probe::Spin, {1});
    EXPECT_NEAR(packets_of(dsp, Probe::Spin, 1000000), 1000000, kCallPackets);
    EXPECT_LT(packets_of(dsp, Probe::Sleep, 20000), kCallPackets);
    const uint64_t idle_team = packets_of(dsp, Probe::Team, 1);
    EXPECT_NEAR(packets_of(dsp, Probe::Team, 100001) - idle_team, 12 * 100000, kCallPackets);
}

TEST_F(Simulator, TheCountIsRightAcrossAWrapOfTheCounter) {
    const Dsp dsp;
    EXPECT_GT(packets_of(dsp, Probe::SetCounter, 0xffff0000), 0xff000000);
    EXPECT_NEAR(packets_of(dsp, Probe::Spin, 1000000), 1000000, kCallPackets);
}

TEST_F(Simulator, ThePacketsFileHasEachSessionThatWasOpened) {
    const std::string path = testing::TempDir() + "hexagon-packets-" + std::to_string(getpid());
    configure("packets=" + path);
    const uint64_t before = SIM(npu_hexagon_sim_packets)(2, 1);
    Dsp(uri_of("libprobe.so", "&_dom=nsp1002&_session=1"))(Probe::Spin, {50000});
    const uint64_t after = SIM(npu_hexagon_sim_packets)(2, 1);
    EXPECT_GT(after - before, 50000);
    std::string text;
    std::getline(std::ifstream(path), text);
    EXPECT_EQ(text, R"({"version": 1, "board": "sa8797", "sessions": [{"npu": 2, "session": 1, "packets": )" +
                        std::to_string(after) + "}]}");
    std::filesystem::remove(path);
}

}  // namespace
}  // namespace npu::test
