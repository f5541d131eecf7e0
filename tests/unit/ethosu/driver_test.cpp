// What the driver does at the NPU's registers: set-up, suspend, timeouts and faults.
#include <cerrno>

#include "runtime/error.h"
#include "unit/ethosu/driving.h"

namespace npu::ethosu::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Pair;
using testing::ThrowsMessage;

TEST_F(Driving, AU65IsSetUpAsLinuxSetsItUp) {
    EXPECT_EQ(Copier(open()).run(1), "");
    EXPECT_THAT(tap.at_start, IsSupersetOf({Pair(0x0cU, 2U), Pair(0x3cU, 0xaa8aU), Pair(0x40U, 0x1f3f00b0U),
                                            Pair(0x48U, 0x1f3f0002U)}));
    EXPECT_FALSE(tap.at_start.contains(0x50) || tap.at_start.contains(0x54));
}

TEST_F(Driving, AU85IsSetUpAsLinuxSetsItUpAndTheModelsFaultReachesTheClient) {
    settings.ethosu_chip = "u85-256";
    EXPECT_THAT(Copier(open()).run(1), testing::ContainsRegex("cannot parse, with status 0x.*: .*U85"));
    EXPECT_EQ(driver->chip().product(), Product::U85);
    EXPECT_THAT(tap.at_start, IsSupersetOf({Pair(0x0cU, 2U), Pair(0x3cU, 0xaa8aU), Pair(0x40U, 0U), Pair(0x48U, 0xb7U),
                                            Pair(0x50U, 0x21f3fU), Pair(0x54U, 0x21f3fU)}));
}

TEST_F(Driving, TheQueryTellsTheBoardsChipAndSram) {
    settings.ethosu_chip = "u65-512";
    settings.ethosu_sram_kibibytes = 96;
    const abi::NpuInfo info = RawFile(open()).info();
    EXPECT_EQ((Chip{info.id, info.config}.macs()), 512);
    EXPECT_EQ(info.sram_size, 96 * 1024);
}

TEST_F(Driving, AnotherNpuIsRefusedAndLeftOff) {
    tap.config = 8;  // a U55
    EXPECT_THAT([&] { open(); }, ThrowsMessage<Error>(HasSubstr("neither an Ethos-U65 nor")));
    EXPECT_EQ(tap.events.back(), "off");
}

TEST_F(Driving, TheRegistersPointAtTheStreamTheRegionsAndTheSram) {
    RawFile file(open());
    const std::vector<std::byte> commands = stream_of({{0, kSramRegion}, {kSramRegion, 7}});
    const uint32_t output = file.create(64);
    ASSERT_EQ(file.submit(file.stream(commands), {file.buffer(5).handle, 0, 0, 0, 0, 0, 0, output}, 64), 0);
    ASSERT_EQ(file.wait(output), 0);

    const auto staged = [&](uint32_t offset) { return tap.dram.bytes.subspan(address_at(offset) - tap.dram.address); };
    EXPECT_TRUE(std::ranges::equal(staged(kQueueBase).first(tap.at_start.at(kQueueSize)), commands));
    EXPECT_EQ(staged(kRegionBases + 8 * 7)[63], std::byte{5});
    EXPECT_EQ(address_at(kRegionBases + 8 * kSramRegion), tap.sram.address);
    EXPECT_EQ(tap.sram.bytes[63], std::byte{5});
}

TEST_F(Driving, AnIdleNpuIsSuspendedAndIsResetAndSetUpWhenItResumes) {
    options.idle = DriverOptions().idle;
    Copier file(open());
    EXPECT_EQ(file.run(1), "");
    EXPECT_THAT(tap.wait_for("off", 1), ElementsAre("on", "reset", "run", "off"));
    tap.sram.bytes.back() = std::byte{1};

    EXPECT_EQ(file.run(2), "");
    EXPECT_THAT(tap.wait_for("off", 2), ElementsAre("on", "reset", "run", "off", "on", "reset", "run", "off"));
    EXPECT_EQ(tap.at_start.at(kRegionConfig), 0xaa8a);
    EXPECT_EQ(tap.sram.bytes.back(), std::byte{0});
}

TEST_F(Driving, OneFilesJobsNeedNoResetAndTheLastToLeaveSuspendsTheNpu) {
    {
        Copier file(open());
        driver.reset();
        EXPECT_EQ(file.run(1), "");
        EXPECT_EQ(file.run(2), "");
    }
    EXPECT_THAT(tap.events, ElementsAre("on", "reset", "run", "run", "off"));
}

TEST_F(Driving, O14NothingOfOneFilesIsLeftInTheNpuTheSramOrTheWindowForTheNext) {
    RawFile first(open());
    const uint32_t echo = first.create(4096);
    const uint32_t spread = first.stream(stream_of({{0, kSramRegion, 4096}, {kSramRegion, 1, 4096}}));
    ASSERT_EQ(first.submit(spread, {first.buffer(0xe7).handle, echo}, 4096), 0);
    ASSERT_EQ(first.wait(echo), 0);
    const auto traces = [&](const Window& window) {
        return std::ranges::count(window.bytes.first(16384), std::byte{0xe7});
    };
    ASSERT_EQ(traces(tap.sram), 4096);
    ASSERT_EQ(traces(tap.dram), 8192);

    EXPECT_EQ(Copier(open()).run(1), "");
    EXPECT_THAT(tap.events, ElementsAre("on", "reset", "run", "reset", "run"));
    EXPECT_EQ(traces(tap.sram), 0);
    EXPECT_EQ(traces(tap.dram), 0);
}

TEST_F(Driving, ALongJobWhoseQreadMovesIsSpared) {
    tap.paces[1] = {.length = 9s, .step = 550ms};
    EXPECT_EQ(Copier(open()).run(1), "");
    EXPECT_EQ(tap.time, 9s);
    EXPECT_THAT(tap.events, ElementsAre("on", "reset", "run"));
}

TEST_F(Driving, AHungJobIsResetAndTheNextOneRuns) {
    tap.paces[1] = {.length = kForever};
    Copier file(open());
    EXPECT_THAT(file.run(1), HasSubstr("timed out: the NPU stood at byte 0 of its stream for over 500 ms"));
    EXPECT_EQ(tap.time, 600ms);
    EXPECT_EQ(file.run(2), "");
    EXPECT_THAT(tap.events, ElementsAre("on", "reset", "run", "reset", "off", "on", "reset", "run"));
}

TEST_F(Driving, AJobThatStopsWithoutAnInterruptTimesOut) {
    tap.paces[1] = {.length = kForever, .status = 0};
    EXPECT_THAT(Copier(open()).run(1), HasSubstr("timed out"));
}

TEST_F(Driving, O15AQreadFarOutsideTheStreamIsOnlyReported) {
    tap.paces[1] = {.length = kForever, .first_position = 0xfffffffc};
    Copier file(open());
    EXPECT_THAT(file.run(1), HasSubstr("stood at byte 4294967292"));
    EXPECT_EQ(file.run(2), "");
}

TEST_F(Driving, AJobThatMovesForEverEndsAtTheHardLimit) {
    tap.paces[1] = {.length = kForever, .step = 1ms};
    Copier file(open());
    EXPECT_THAT(file.run(1), HasSubstr("passed the limit of 10000 ms"));
    EXPECT_EQ(tap.time, 10'100ms);
    EXPECT_EQ(file.run(2), "");
}

TEST_F(Driving, EachFaultInTheStatusFailsItsJobByName) {
    Copier file(open());
    for (const auto& [bit, name] :
         {std::pair{2, "bus error"}, {4, "cannot parse"}, {7, "weight decoder"}, {8, "ECC"}, {9, "branch"}}) {
        tap.paces[1] = {.length = kForever, .status = 2U | 1U << bit};
        EXPECT_THAT(file.run(1), HasSubstr(name));
        EXPECT_EQ(file.run(2), "");
    }
}

TEST_F(Driving, AnNpuThatStaysInResetFailsJobsUntilItRecovers) {
    Copier file(open());
    tap.is_stuck_in_reset = true;
    EXPECT_THAT(file.run(1), HasSubstr("did not come out of reset in 1000 ms"));
    EXPECT_THAT(tap.marks, ElementsAre());
    tap.is_stuck_in_reset = false;
    EXPECT_EQ(file.run(2), "");
}

TEST_F(Driving, AnNpuThatStaysSecureAfterAResetIsReportedOnceAndStillRuns) {
    const auto messages_of_a_job = [&] {
        testing::internal::CaptureStderr();
        const std::string failure = Copier(open()).run(1);
        return testing::internal::GetCapturedStderr() + failure;
    };
    EXPECT_EQ(messages_of_a_job(), "");
    tap.stays_secure = true;
    EXPECT_THAT(messages_of_a_job(), HasSubstr("still a secure bus master after a reset (PROT is 0x0)"));
    EXPECT_EQ(messages_of_a_job(), "");
}

TEST_F(Driving, AWaitEndsAtItsTimeAndOnlyWrittenBuffersAreBusy) {
    Copier file(open());
    const auto output = occupy(file);
    const uint32_t input = file.create(64);
    ASSERT_EQ(file.submit(file.copy, {input, file.create(64)}), 0);
    EXPECT_EQ(file.wait(output.handle, -1s), ETIME);
    EXPECT_EQ(file.wait(output.handle, 2ms), ETIME);
    EXPECT_EQ(file.wait(input, 0s), 0);
    tap.hold(false);
    EXPECT_EQ(file.ioctl(abi::kBoWait, abi::BoWait{.handle = output.handle, .timeout_ns = INT64_MAX}), 0);
    EXPECT_EQ(output.first(64), all(64, 99));
}

}  // namespace
}  // namespace npu::ethosu::test
