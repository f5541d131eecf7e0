// Where FastRPC is less kind than it seems: kills that fail, calls that hang, and errors that pass for success.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "unit/hexagon/link/tally.h"

namespace npu::test {
namespace {

using namespace std::chrono_literals;
using hexagon::Library;
using hexagon::Method;
using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr uint64_t kOwnMapping = 9 << 20;  // too large to share a slab

std::string skipping(Method method, int call) {
    return fmt::format("skip={},method={}", call, static_cast<uint32_t>(method));
}

/// Stops the process under a graph, and plays the watchdog.
AfterReset hang_and_reset(Tally& tally) {
    EXPECT_EQ(tally.run(), FenceState::Done);
    SimulatedBoard::stop();
    const Fence fence = tally.queue.submit(tally.build());
    AfterReset after = AfterReset::MemoryKept;
    while (fence.wait_for(200ms) == FenceState::Pending) {
        if (tally.device->stats().submissions == 2) {
            after = tally.device->target().reset();
        }
    }
    EXPECT_EQ(fence.wait(), FenceState::Failed);
    return after;
}

/// For what spoils a session for good, or happens at exit. The child's stderr must match `said`.
void in_a_process_of_its_own(const std::function<void()>& test, const char* said) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto run = [&] {
        test();
        // The child's failures are not printed otherwise.
        const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
        for (int i = 0; i < result.total_part_count(); ++i) {
            std::fprintf(stderr, "%s\n", result.GetTestPartResult(i).message());
        }
        std::exit(testing::Test::HasFailure() ? 1 : 0);  // NOLINT(concurrency-mt-unsafe): as a host does
    };
    EXPECT_EXIT(run(), testing::ExitedWithCode(0), said);
}

TEST(Recovery, WhereTheKernelCannotKillAnExceptionEndsTheProcess) {
    const SimulatedBoard board("phone", "no-kill,no-dspqueue");
    Tally tally(SimulatedBoard::open_one());
    EXPECT_EQ(hang_and_reset(tally), AfterReset::MemoryKept);
    EXPECT_TRUE(computes(tally.device));
    EXPECT_EQ(SimulatedBoard::processes(), 1);
}

TEST(Recovery, AKillIsTriedAgainWhileAnotherSessionCloses) {
    const SimulatedBoard board;
    Library busy = stand_in();
    busy.session_control = [](uint32_t request, void* data, uint32_t size) {
        static std::atomic<int> requests = 0;
        return ++requests % 3 != 0 ? static_cast<int>(hexagon::fastrpc::Code::NotInitialised)
                                   : stand_in().session_control(request, data, size);
    };
    Tally tally(open_with(busy));
    EXPECT_EQ(hang_and_reset(tally), AfterReset::MemoryKept);
    EXPECT_TRUE(computes(tally.device));
}

TEST(Recovery, AProcessThatAnswersNeedsNoKillEvenIfItsQueueIsSilent) {
    const SimulatedBoard board("phone", "unkillable,silent-dspqueue");
    {
        const auto device = SimulatedBoard::open_one();
        session_of(*device).reopen();
        EXPECT_TRUE(computes(device));
        EXPECT_EQ(SimulatedBoard::processes(), 1);
    }
    EXPECT_EQ(SimulatedBoard::processes(), 0);
}

TEST(Recovery, AHungProcessThatCannotBeKilledLosesItsDeviceAndNotTheHost) {
    const auto test = [] {
        const SimulatedBoard board("phone", "unkillable,no-dspqueue");
        std::weak_ptr<const hexagon::Block> block;
        {
            Tally tally(open_with(stand_in(), 1s));
            const auto memory = tally.device->target().allocate(kOwnMapping);
            block = dynamic_cast<const hexagon::SharedMemory&>(*memory).block();
            EXPECT_EQ(hang_and_reset(tally), AfterReset::MemoryLost);
            EXPECT_THAT([&] { tally.device->target().allocate(8); }, ThrowsMessage<Error>(HasSubstr("is lost")));
        }
        EXPECT_FALSE(block.expired());
        const auto successor = SimulatedBoard::open_one();
        EXPECT_TRUE(computes(successor));
        EXPECT_EQ(SimulatedBoard::processes(), 2);
    };
    in_a_process_of_its_own(test, "HTP0:0 is lost.*Restart");
}

TEST(Recovery, ASessionThatDoesNotCloseIsLeftForAnotherWithTheSameMemory) {
    const auto test = [] {
        const SimulatedBoard board;
        static Library stubborn = stand_in();
        stubborn.close_queue = [](hexagon::fastrpc::Queue*) { return 1; };
        static Library hanging = stand_in();
        hanging.close = [](hexagon::fastrpc::Handle) {
            std::this_thread::sleep_for(1h);
            return 0;
        };
        for (const auto& [library, npu] : {std::pair(&stubborn, 0), {&hanging, 1}}) {
            Tally tally(open_with(*library, 1s, npu));
            EXPECT_EQ(tally.run(), FenceState::Done);
            session_of(*tally.device).reopen();
            EXPECT_EQ(tally.run(), FenceState::Done);
            EXPECT_THAT(tally.read(tally.counts), Each(2));
        }
    };
    in_a_process_of_its_own(test, "^$");
}

TEST(Recovery, IdleSessionsCloseAtExitAndTheirBuffersMayBeFreedLater) {
    const auto test = [] {
        static std::unique_ptr<Memory> memory;
        static std::shared_ptr<Device> device;
        const auto afterwards = [] {
            std::fprintf(stderr, "%d processes, ", SimulatedBoard::processes());
            memory = nullptr;
            std::fprintf(stderr, "and then %d", SimulatedBoard::processes());
        };
        EXPECT_EQ(std::atexit(afterwards), 0);
        device = SimulatedBoard::open_one();
        memory = device->target().allocate(kOwnMapping);
        EXPECT_EQ(SimulatedBoard::processes(), 1);
    };
    in_a_process_of_its_own(test, "^0 processes, and then 0$");
}

TEST(SkippedCall, IsNotTakenForAFinishedGraph) {
    const SimulatedBoard board("phone", "no-dspqueue," + skipping(Method::Run, 1));
    Tally tally(SimulatedBoard::open_one());
    testing::internal::CaptureStderr();
    EXPECT_EQ(tally.run(), FenceState::Failed);
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("returned without running the call"));
    EXPECT_TRUE(computes(tally.device));
}

TEST(SkippedCall, IsNotTakenForAStart) {
    const SimulatedBoard board("phone", skipping(Method::Start, 1));
    EXPECT_THAT([] { SimulatedBoard::open_one(); }, ThrowsMessage<Error>(HasSubstr("without running the call")));
}

TEST(SkippedCall, ToMapOrUnmapCostsOnlyTheProcess) {
    for (const std::string& option : {skipping(Method::Map, 2), skipping(Method::Unmap, 1)}) {
        const SimulatedBoard board("phone", option);
        const auto device = SimulatedBoard::open_one();
        for (int i = 0; i < 2; ++i) {
            const auto memory = device->target().allocate(kOwnMapping);  // with the same descriptor each time
            EXPECT_TRUE(computes(device));
        }
        EXPECT_EQ(device->stats().faults, 0);
    }
}

TEST(Opening, ADeviceThatDoesNotOpenIsNotBlamedOnSignatures) {
    const SimulatedBoard board;
    Library closed = stand_in();
    closed.open = [](const char*, hexagon::fastrpc::Handle*) { return 0x72; };  // AEE_ECONNREFUSED
    EXPECT_THAT([&] { open_with(closed); },
                ThrowsMessage<Error>(AllOf(HasSubstr("no session opens"), Not(HasSubstr("refused an unsigned")))));
}

TEST(Opening, MemoryThatIsNotCoherentIsRefused) {
    const SimulatedBoard board;
    Library stale = stand_in();
    // Only the first answer is seen, as if it stayed in the CPU's cache.
    stale.invoke = [](hexagon::fastrpc::Handle handle, uint32_t scalars, hexagon::fastrpc::Argument* arguments) {
        const auto of = [](Method method) { return hexagon::fastrpc::scalars(static_cast<uint32_t>(method), 1, 1); };
        static std::atomic<int> echoes = 0;
        const bool is_hidden = scalars == of(Method::Echo) && ++echoes > 1;
        return stand_in().invoke(handle, is_hidden ? of(Method::Ping) : scalars, arguments);
    };
    EXPECT_THAT([&] { open_with(stale); }, ThrowsMessage<Error>(HasSubstr("do not see each other's writes")));
    EXPECT_EQ(SimulatedBoard::processes(), 0);
}

TEST(SharedMemory, IsRefusedIfRpcmemFailsToMapItOrTheBoardLacksTheRam) {
    Library failing = stand_in();
    failing.allocate_large = [](int, uint32_t, size_t) { return MAP_FAILED; };
    EXPECT_THAT([&] { hexagon::Block(failing, 1); }, ThrowsMessage<hexagon::NoRoom>(HasSubstr("gave no memory")));
    Library full = stand_in();
    full.available_bytes = [] { return uint64_t{5} << 20; };
    EXPECT_NE(hexagon::Block(full, 1).data(), nullptr);
    EXPECT_THAT([&] { hexagon::Block(full, kOwnMapping); }, ThrowsMessage<hexagon::NoRoom>(HasSubstr("only 5 MiB")));
}

}  // namespace
}  // namespace npu::test
