// The two channels, shared memory and the DSP's service.
#include <gmock/gmock.h>

#include <cinttypes>
#include <filesystem>
#include <map>

#include "support/property.h"
#include "support/workbench.h"
#include "targets/hexagon/device/plan.h"
#include "unit/hexagon/link/tally.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint64_t kMebibyte = 1 << 20;

struct QueueCase {
    const char* option;
    const char* message;
};

class BrokenQueue : public testing::TestWithParam<QueueCase> {};

TEST_P(BrokenQueue, CostsOneLineAndEachProgramRunsOnce) {
    const SimulatedBoard board("phone", GetParam().option);
    testing::internal::CaptureStderr();
    Tally tally(SimulatedBoard::open_one());
    for (int run = 0; run < 5; ++run) {
        EXPECT_EQ(tally.run(), FenceState::Done);
    }
    session_of(*tally.device).reopen();
    EXPECT_EQ(tally.run(), FenceState::Done);
    const std::string messages = testing::internal::GetCapturedStderr();
    EXPECT_THAT(tally.read(tally.counts), Each(6));
    EXPECT_FALSE(session_of(*tally.device).uses_queue());
    EXPECT_THAT(messages, AllOf(HasSubstr(GetParam().message), HasSubstr("plain calls")));
    EXPECT_EQ(std::ranges::count(messages, '\n'), 1) << messages;
}

INSTANTIATE_TEST_SUITE_P(Queues, BrokenQueue,
                         testing::Values(QueueCase{"no-dspqueue", "HTP0:0: dspqueue is not available"},
                                         QueueCase{"silent-dspqueue", "HTP0:0: dspqueue does not answer"},
                                         QueueCase{"lose-request=3", "HTP0:0: dspqueue does not answer"},
                                         QueueCase{"lose-reply=3", "HTP0:0: dspqueue does not answer"}));

TEST(Channel, AHealthyQueueIsUsedInSilence) {
    const SimulatedBoard board;
    testing::internal::CaptureStderr();
    {
        const auto device = SimulatedBoard::open_one();
        EXPECT_TRUE(computes(device));
        EXPECT_TRUE(session_of(*device).uses_queue());
    }
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(SimulatedBoard::processes(), 0);
}

TEST(Service, TakesVtcmAndDoesWithout) {
    for (const bool has_vtcm : {true, false}) {
        const SimulatedBoard board("phone", has_vtcm ? "" : "no-vtcm");
        const auto device = SimulatedBoard::open_one();
        EXPECT_EQ(session_of(*device).resources().vtcm_bytes != 0, has_vtcm);
        EXPECT_GT(session_of(*device).resources().workers, 1);
        EXPECT_TRUE(computes(device));
    }
}

TEST(Service, NamesTheFirstCommandWithABadIndexAndNeedsNoReset) {
    const SimulatedBoard board;
    Workbench bench(SimulatedBoard::open_one());
    const TensorId table = bench.random(Type::F32, {32, 4});
    for (const auto& [name, index] : {std::pair("row 0", 0), {"row 4", 4}, {"row -9", -9}}) {
        bench.step(Op::GetRows, bench.empty(Type::F32, {32, 2}), {table, bench.integers({2}, {1, index})}).name = name;
    }
    testing::internal::CaptureStderr();
    EXPECT_EQ(bench.run(), FenceState::Failed);
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("in row 4: an index is out of range"));
    EXPECT_EQ(bench.device->stats().resets, 0);
    EXPECT_TRUE(computes(bench.device));
}

TEST(Service, KeepsIncoherentCachesInStepWithTheHostOnBothChannels) {
    for (const char* options : {"caches", "caches,no-dspqueue"}) {
        const SimulatedBoard board("phone", options);
        Tally tally(SimulatedBoard::open_one());
        for (const float start : {10.0F, 20.0F, 30.0F}) {
            const uint64_t progress = tally.device->target().progress();
            tally.write(tally.counts, std::vector<float>(1000, start));
            EXPECT_EQ(tally.run(), FenceState::Done);
            EXPECT_THAT(tally.read(tally.counts), Each(start + 1));
            EXPECT_NE(tally.device->target().progress(), progress);
        }
    }
}

TEST(Service, SpendsFewPacketsOnASubmissionHoweverMuchIsMapped) {
    const SimulatedBoard board;
    const auto device = SimulatedBoard::open_one();
    const auto weights = device->target().allocate(512 * kMebibyte);
    const auto packets_of = [&](const std::function<void()>& submit) {
        submit();
        const uint64_t before = SimulatedBoard::packets();
        for (int run = 0; run < 10; ++run) {
            submit();
        }
        return (SimulatedBoard::packets() - before) / 10;
    };
    // Twice the cost of one command, less that of two, leaves what any submission costs.
    Workbench bench(device);
    const auto packets_with_one_more_command = [&] {
        bench.step(Op::Fill, bench.empty(Type::F32, {1}), {});
        return packets_of([&] { EXPECT_EQ(bench.run(), FenceState::Done); });
    };
    const uint64_t one = packets_with_one_more_command();
    const uint64_t fixed = 2 * one - packets_with_one_more_command();
    const uint64_t empty = packets_of([&] { session_of(*device).submit({}); });
    std::printf("A submission takes %" PRIu64 " packets, and %" PRIu64 " if it wakes no worker\n", fixed, empty);
    EXPECT_THAT(empty, AllOf(testing::Gt(10), testing::Lt(fixed)));
    EXPECT_LT(fixed, 600);
}

size_t open_files() {
    return static_cast<size_t>(std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}));
}

TEST(Session, OpensAgainAndAgainWithItsMemoryAndLeaksNothing) {
    const SimulatedBoard board;
    Tally tally(SimulatedBoard::open({"GGML_HEXAGON_DEVICES=HTP0:1"}).front());
    EXPECT_EQ(tally.run(), FenceState::Done);
    const size_t files = open_files();
    for (int life = 0; life < 10; ++life) {  // more than the NPU has sessions
        session_of(*tally.device).reopen();
        EXPECT_EQ(session_of(*tally.device).status().progress, 0);
        EXPECT_EQ(tally.run(), FenceState::Done);
    }
    EXPECT_THAT(tally.read(tally.counts), Each(11));
    EXPECT_EQ(open_files(), files);
    EXPECT_EQ(SimulatedBoard::processes(), 1);
}

TEST(Session, AResetSparesOnlyAProcessThatIsIdleAndAnswers) {
    const SimulatedBoard board;
    const auto device = SimulatedBoard::open_one();
    EXPECT_TRUE(computes(device));
    device->target().reset();
    EXPECT_NE(session_of(*device).status().progress, 0);
    SimulatedBoard::kill();
    device->target().reset();
    EXPECT_EQ(session_of(*device).status().progress, 0);
    EXPECT_TRUE(computes(device));
}

TEST(Session, ThatDoesNotOpenAgainSaysWhyAndKeepsItsMemoryForTheNextTry) {
    const SimulatedBoard board;
    Tally tally(SimulatedBoard::open_one());
    EXPECT_EQ(tally.run(), FenceState::Done);
    {
        const SimulatedBoard changed("sa8797", "signed-only");
        SimulatedBoard::kill();
        testing::internal::CaptureStderr();
        EXPECT_EQ(tally.device->target().reset(), AfterReset::MemoryKept);
        EXPECT_THAT(testing::internal::GetCapturedStderr(),
                    AllOf(HasSubstr("did not open again"), HasSubstr("unsigned")));
    }
    EXPECT_EQ(tally.run(), FenceState::Done);
    EXPECT_THAT(tally.read(tally.counts), Each(2));
}

TEST(Channel, AQueueThatHangsTheProcessOrIsNotThereGivesWayToPlainCalls) {
    const SimulatedBoard board;
    hexagon::Library hanging = stand_in();
    hanging.export_queue = [](hexagon::fastrpc::Queue* queue, uint64_t* id) {
        SimulatedBoard::stop();
        return stand_in().export_queue(queue, id);
    };
    hexagon::Library old = stand_in();
    old.has_queues = false;
    old.allocate_large = nullptr;
    for (const auto& [library, words] : {std::pair(&hanging, "does not answer"), {&old, "is missing"}}) {
        testing::internal::CaptureStderr();
        EXPECT_TRUE(computes(open_with(*library)));
        EXPECT_THAT(testing::internal::GetCapturedStderr(), AllOf(HasSubstr(words), HasSubstr("plain calls")));
    }
}

TEST(SharedMemory, ThousandsOfSmallBuffersTakeAFewFilesAndGiveThemBack) {
    const SimulatedBoard board;
    const auto device = SimulatedBoard::open_one();
    const size_t files = open_files();
    std::vector<std::unique_ptr<Memory>> memories(5000);
    std::ranges::generate(memories, [&] { return device->target().allocate(10'000); });
    const size_t at_most = open_files();
    EXPECT_LT(at_most, files + 20);
    EXPECT_TRUE(computes(device));
    memories.clear();
    EXPECT_LT(open_files(), at_most);
    EXPECT_LT(session_of(*device).mapped_bytes(), 40 * kMebibyte);
}

TEST(SharedMemory, AllocationsAreAlignedAndApartAndCanBeReadPastTheirEnds) {
    const SimulatedBoard board;
    const auto device = SimulatedBoard::open_one();
    for_all(30, [&] {
        std::map<const std::byte*, std::unique_ptr<Memory>> memories;
        for (int step = 0; step < 20; ++step) {
            if (!memories.empty() && below(3) == 0) {
                memories.erase(std::next(memories.begin(), below(memories.size())));
            }
            auto memory = device->target().allocate(one_of<uint64_t>({0, 65'536, kMebibyte, 9 * kMebibyte}) +
                                                    one_of<uint64_t>({0, 1, 65'280, 65'281}));
            const auto& shared = dynamic_cast<const hexagon::SharedMemory&>(*memory);
            RC_ASSERT(shared.place().offset % 128 == 0U);
            RC_ASSERT(shared.place().offset + shared.size() + hexagon::kOverreadBytes <= shared.block()->size());
            RC_ASSERT(memories.emplace(shared.data(), std::move(memory)).second);
        }
        const std::byte* end = nullptr;
        for (const auto& [start, memory] : memories) {
            RC_ASSERT(std::less_equal<>()(std::exchange(end, start + memory->size()), start));
        }
    });
}

TEST(SharedMemory, ACopyBetweenNpusIsDirect) {
    const SimulatedBoard board("iq9");
    const auto devices = SimulatedBoard::open();
    const auto from = devices[0]->target().allocate(8);
    const auto to = devices[1]->target().allocate(8);
    from->write(4, bytes_of(uint32_t{77}));
    ASSERT_TRUE(to->copy_from(*from, 4, 1, 4));
    uint32_t value = 0;
    to->read(1, writable_bytes_of(value));
    EXPECT_EQ(value, 77);
}

TEST(BadInput, ABufferThatCannotBeMappedIsAnsweredWithMoreSessions) {
    const SimulatedBoard board("phone", fmt::format("map-limit={}", 64 * kMebibyte));
    const auto device = SimulatedBoard::open_one();
    const size_t files = open_files();
    EXPECT_THAT([&] { device->target().allocate(100 * kMebibyte); },
                ThrowsMessage<Error>(
                    AllOf(HasSubstr("HTP0:0"), HasSubstr("map"), HasSubstr("GGML_NPU_DEVICES=HTP0:0@sim,HTP0:1@sim"))));
    EXPECT_EQ(open_files(), files);
    EXPECT_TRUE(computes(device));
}

}  // namespace
}  // namespace npu::test
