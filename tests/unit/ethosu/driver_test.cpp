// What the driver does at the NPU's registers, how it shares the NPU's time, and its quotas.
#include <fcntl.h>
#include <gmock/gmock.h>

#include <cerrno>
#include <filesystem>
#include <future>
#include <list>

#include "runtime/error.h"
#include "runtime/system.h"
#include "targets/ethosu/stream/validator.h"
#include "unit/ethosu/raw_file.h"
#include "unit/ethosu/tapped_board.h"

namespace npu::ethosu::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Pair;
using testing::ThrowsMessage;

constexpr milliseconds kForever = 1000h;

/// A file with one stream, which copies 64 bytes from region 0 to region 1.
class Copier : public RawFile {
public:
    using RawFile::RawFile;

    /// Submits a job with that mark, and returns its output.
    Buffer start(int mark) {
        const Buffer output = buffer();
        EXPECT_EQ(submit(copy, {buffer(mark).handle, output.handle}), 0) << reason();
        return output;
    }

    /// Why the job failed, or nothing.
    std::string run(int mark) {
        const Buffer output = start(mark);
        EXPECT_EQ(wait(output.handle), 0);
        EXPECT_EQ(output.first(64), all(64, reason().empty() ? mark : 0));
        return reason();
    }

    [[nodiscard]] DriverFile& driver_file() const { return dynamic_cast<DriverFile&>(port()); }

    uint32_t copy = stream();
};

class Driving : public testing::Test {
protected:
    Driving() { options.idle = kForever; }

    /// The first call starts the driver, with the settings and options as they are then.
    std::unique_ptr<DriverFile> open() {
        if (!driver) {
            driver = std::make_unique<Driver>(std::make_unique<TappedBoard>(tap, settings), options);
            EXPECT_THAT(std::exchange(tap.events, {}), ElementsAre("on", "reset", "off"));
        }
        return driver->open();
    }

    /// Keeps the NPU busy with a job of mark 99 until `tap.hold(false)`. It must be the test's first job.
    RawFile::Buffer occupy(Copier& file) {
        tap.hold(true);
        const auto output = file.start(99);
        tap.wait_for("run", 1);
        return output;
    }

    [[nodiscard]] uint64_t address_at(uint32_t offset) const {
        return uint64_t{tap.at_start.at(offset + 4)} << 32 | tap.at_start.at(offset);
    }

    Tap tap;
    Settings settings;
    DriverOptions options;
    std::unique_ptr<Driver> driver;
};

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

TEST_F(Driving, FilesShareTheNpusTimeAndNotItsCountOfJobs) {
    tap.paces = {{1, {.length = 300ms}}, {2, {.length = 100ms}}};
    Copier blocker(open());
    Copier slow(open());
    Copier quick(open());
    occupy(blocker);
    uint32_t last_slow = 0;
    uint32_t last_quick = 0;
    for (int job = 0; job < 3; ++job) {
        last_slow = slow.start(1).handle;
    }
    for (int job = 0; job < 7; ++job) {
        last_quick = quick.start(2).handle;
    }
    tap.hold(false);
    ASSERT_EQ(slow.wait(last_slow), 0);
    ASSERT_EQ(quick.wait(last_quick), 0);
    EXPECT_THAT(tap.marks, ElementsAre(99, 1, 2, 2, 2, 1, 2, 2, 2, 1, 2));
}

TEST_F(Driving, AFileThatWasIdleHasSavedUpNoTime) {
    tap.paces = {{1, {.length = 100ms}}, {2, {.length = 100ms}}};
    Copier busy(open());
    Copier idle(open());
    for (int job = 0; job < 5; ++job) {
        ASSERT_EQ(busy.run(1), "");
    }
    tap.hold(true);
    busy.start(99);
    tap.wait_for("run", 6);
    busy.start(1);
    const uint32_t last_busy = busy.start(1).handle;
    idle.start(2);
    const uint32_t last_idle = idle.start(2).handle;
    tap.hold(false);
    ASSERT_EQ(busy.wait(last_busy), 0);
    ASSERT_EQ(idle.wait(last_idle), 0);
    EXPECT_THAT(tap.marks, ElementsAre(1, 1, 1, 1, 1, 99, 1, 2, 1, 2));
}

TEST_F(Driving, AFileWithABacklogOfHangsWaitsUntilOneThatAwaitsEachJobHasHadAsMuchTime) {
    options.grace = kForever;
    tap.paces = {{1, {.length = kForever}}, {2, {.length = 100ms}}};
    Copier hanging(open());
    Copier honest(open());
    occupy(hanging);
    hanging.start(1);
    hanging.start(1);
    const uint32_t first = honest.start(2).handle;
    tap.hold(false);
    ASSERT_EQ(honest.wait(first), 0);
    for (int job = 1; job < 6; ++job) {
        ASSERT_EQ(honest.run(2), "");
    }
    tap.wait_for("run", 9);
    EXPECT_THAT(tap.marks, ElementsAre(99, 1, 2, 2, 2, 2, 2, 2, 1));  // a hang takes 600 ms
}

TEST_F(Driving, AFileThatIsOwedTimeIsNotAwaitedOnceItIsClosed) {
    options.grace = kForever;
    tap.paces = {{1, {.length = kForever}}};
    Copier hanging(open());
    Copier leaving(open());
    occupy(hanging);
    hanging.start(1);
    const uint32_t last = hanging.start(3).handle;
    const uint32_t only = leaving.start(2).handle;
    tap.hold(false);
    ASSERT_EQ(leaving.wait(only), 0);
    EXPECT_EQ(hanging.wait(last, 0s), ETIME);
    leaving.driver_file().close();
    EXPECT_EQ(hanging.wait(last), 0);
}

TEST_F(Driving, AFileThatComesBackLateKeepsTheTimeThatItWasOwed) {
    tap.paces = {{1, {.length = kForever}}, {2, {.length = 100ms}}};
    Copier hanging(open());
    Copier late(open());
    tap.on_start = [&](int /*mark*/) {
        for (int job = 0; tap.marks.size() == 4 && job < 10; ++job) {
            late.start(2);
        }
    };
    occupy(hanging);
    for (int job = 0; job < 3; ++job) {
        hanging.start(1);
    }
    late.start(2);
    tap.hold(false);
    tap.wait_for("run", 15);
    // It left 250 ms short of half of the first 700, and gets those besides the 600 of the second hang.
    EXPECT_THAT(tap.marks, ElementsAre(99, 1, 2, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 2));
}

TEST_F(Driving, AClientThatOpensANewFileForEachJobStarvesNobody) {
    tap.paces = {{1, {.length = 100ms}}, {2, {.length = 100ms}}};
    std::list<Copier> newcomers;
    tap.on_start = [&](int mark) {
        if (mark != 1 && newcomers.size() < 6) {
            newcomers.emplace_back(open()).start(2);
        }
    };
    Copier steady(open());
    occupy(steady);
    steady.start(1);
    steady.start(1);
    tap.hold(false);
    tap.wait_for("run", 9);
    EXPECT_THAT(tap.marks, ElementsAre(99, 2, 1, 2, 2, 1, 2, 2, 2));
}

TEST_F(Driving, AJobWaitsForThoseThatShareItsBuffersWhileOtherFilesGoBetween) {
    tap.paces = {{1, {.length = 100ms}}};
    Copier file(open());
    Copier other(open());
    occupy(other);
    const auto middle = file.start(1);
    const auto end = file.buffer();
    ASSERT_EQ(file.submit(file.copy, {middle.handle, end.handle}), 0);
    ASSERT_EQ(file.submit(file.copy, {file.buffer(3).handle, middle.handle}), 0);
    other.start(2);
    tap.hold(false);
    ASSERT_EQ(file.wait(middle.handle), 0);
    EXPECT_THAT(tap.marks, ElementsAre(99, 1, 2, 1, 3));
    EXPECT_EQ(end.first(64), all(64, 1));
    EXPECT_EQ(middle.first(64), all(64, 3));
}

TEST_F(Driving, ClosingAFileEndsItsWaitsAndDropsTheJobsThatHaveNotStarted) {
    Copier file(open());
    Copier other(open());
    const auto running = occupy(file);
    abi::BoWait wait{.handle = file.start(1).handle, .timeout_ns = INT64_MAX};
    auto waited = std::async(std::launch::async, [&] { return file.port().ioctl(abi::kBoWait, &wait, nullptr); });
    EXPECT_EQ(waited.wait_for(5ms), std::future_status::timeout);

    file.driver_file().close();
    EXPECT_EQ(waited.get(), ENODEV);
    EXPECT_EQ(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = 1}), ENODEV);
    tap.hold(false);
    EXPECT_EQ(other.run(2), "");
    EXPECT_THAT(tap.marks, ElementsAre(99, 2));
    EXPECT_EQ(running.first(64), all(64, 99));
}

TEST_F(Driving, ADriverThatGoesAwayResetsTheJobThatIsRunning) {
    options.longest_job = options.timeout = kForever;
    tap.paces[1] = {.length = kForever};
    {
        Copier file(open());
        file.start(1);
        tap.wait_for("run", 1);
    }
    driver.reset();
    EXPECT_THAT(tap.events, ElementsAre("on", "reset", "run", "reset", "off"));
    EXPECT_LT(tap.time, kForever);
}

TEST_F(Driving, EachFileHasItsOwnQuotasOfBytesBuffersAndHandles) {
    options.most_bytes = 8 * page_bytes();
    options.most_buffers = 2;
    options.most_handles = 3;
    RawFile file(open());
    EXPECT_EQ(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = UINT64_MAX}), ENOMEM);
    const uint32_t whole = file.create(options.most_bytes);
    EXPECT_EQ(file.try_stream(stream_of({Copy{}})), ENOMEM);
    EXPECT_THAT(file.reason(), HasSubstr(" bytes"));
    RawFile(open()).create(options.most_bytes);
    ASSERT_EQ(file.close(whole), 0);

    file.create(1);
    file.create(1);
    EXPECT_EQ(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = 1}), ENOMEM);
    EXPECT_THAT(file.reason(), HasSubstr("2 buffers"));
    file.stream();
    EXPECT_EQ(file.try_stream(stream_of({Copy{}})), ENOMEM);
    EXPECT_THAT(file.reason(), HasSubstr("3 handles"));
}

TEST_F(Driving, QueuedJobsAndWhatTheyHoldCountUntilTheyEnd) {
    options.most_jobs = 2;
    options.most_buffers = 3;
    Copier file(open());
    const auto output = occupy(file);
    const uint32_t input = file.create(64);
    const abi::Job job{file.copy, 0, {input, output.handle}};
    EXPECT_EQ(file.submit_all({job, job, job}), ENOMEM);
    EXPECT_EQ(file.submit_all({job, job}), EBUSY);
    ASSERT_EQ(file.close(input), 0);
    EXPECT_EQ(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = 1}), ENOMEM);

    tap.hold(false);
    ASSERT_EQ(file.wait(output.handle), 0);
    EXPECT_EQ(file.submit(file.copy, {file.create(64), output.handle}), 0);
    EXPECT_EQ(file.wait(output.handle), 0);
    EXPECT_EQ(tap.marks.size(), 3);
}

TEST_F(Driving, F14ARefusedJobKeepsNoReferenceAndDoesNotWakeTheNpu) {
    options.most_handles = 3;
    options.most_jobs = 1;
    RawFile file(open());
    const uint64_t size = tap.dram.bytes.size();
    for (int attempt = 0; attempt < 3; ++attempt) {
        const uint32_t stream = file.stream(stream_of({{.bytes = 16, .to_offset = size - 16}}));
        const uint32_t small = file.create(64);
        const uint32_t large = file.create(size);
        EXPECT_EQ(file.submit(stream, {large, small}), EOVERFLOW);
        EXPECT_EQ(file.submit(stream, {large, large}), EALREADY);
        EXPECT_EQ(file.submit(stream, {small, large}), ENOMEM);
        EXPECT_THAT(file.reason(), HasSubstr("the board reserves"));
        for (const uint32_t handle : {stream, small, large}) {
            ASSERT_EQ(file.close(handle), 0);
        }
    }
    EXPECT_THAT(tap.events, ElementsAre());
}

TEST_F(Driving, O13OnlyABufferIsSharedAndItsSizeIsSealed) {
    Copier file(open());
    Descriptor shared;
    std::string reason;
    EXPECT_EQ(file.driver_file().share(file.offset_of(file.copy), 4, &shared, &reason), EINVAL);
    EXPECT_THAT(reason, HasSubstr("is a stream"));
    EXPECT_FALSE(shared.is_open());

    ASSERT_EQ(file.driver_file().share(file.offset_of(file.buffer(6).handle), 4096, &shared, &reason), 0);
    EXPECT_EQ(Mapping(4096, MAP_SHARED, shared.number()).bytes().back(), std::byte{6});
    EXPECT_EQ(ftruncate(shared.number(), 0), -1);
    EXPECT_EQ(ftruncate(shared.number(), 1 << 20), -1);
    EXPECT_EQ(fcntl(shared.number(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE), -1);
}

TEST_F(Driving, AStreamPastTheLimitIsRefusedUnread) {
    const std::byte only{};
    const abi::CmdstreamBoCreate request{.size = kLongestStream + 4, .data = abi::to_field(&only)};
    RawFile file(open());
    EXPECT_EQ(file.ioctl(abi::kCmdstreamBoCreate, abi::CmdstreamBoCreate(request)), EINVAL);
    EXPECT_THAT(file.reason(), HasSubstr("past the limit of 16777216"));
}

TEST(SimulatedPort, ItsBuffersTakeNoneOfTheHostsDescriptors) {
    const auto descriptors = [] { return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd")); };
    const auto before = descriptors();
    Copier file(open_simulated_port({}));
    EXPECT_EQ(file.run(1), "");
    EXPECT_EQ(descriptors(), before);
}

TEST(SimulatedPort, AJobOf64MibRunsAndOnlyItsFootprintComesBack) {
    constexpr uint64_t kHalf = uint64_t{32} << 20;
    RawFile file(open_simulated_port({}));
    const auto from = file.buffer(0, kHalf);
    const auto to = file.buffer(0, kHalf + 1);
    from.bytes.back() = std::byte{1};
    to.bytes.back() = std::byte{2};
    ASSERT_EQ(file.submit(file.stream(stream_of({{.bytes = kHalf}})), {from.handle, to.handle}), 0);
    ASSERT_EQ(file.wait(to.handle), 0);
    EXPECT_THAT(to.bytes.last(3), ElementsAre(std::byte{0}, std::byte{1}, std::byte{2}));
}

}  // namespace
}  // namespace npu::ethosu::test
