// How the driver shares the NPU's time, and orders jobs.
#include <cerrno>
#include <future>
#include <list>

#include "unit/ethosu/driving.h"

namespace npu::ethosu::test {
namespace {

using testing::ElementsAre;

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

}  // namespace
}  // namespace npu::ethosu::test
