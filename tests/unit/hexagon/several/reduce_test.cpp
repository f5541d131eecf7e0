// The all-reduce among sessions, through fences in shared memory.
#include <gmock/gmock.h>

#include <cmath>
#include <future>
#include <thread>

#include "runtime/error.h"
#include "support/devices.h"
#include "support/ranks.h"
#include "unit/hexagon/link/rig.h"

namespace npu::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;
using testing::IsNan;

using Devices = std::vector<std::shared_ptr<Device>>;

Devices open_npus(uint32_t count, Environment environment = {}) {
    std::string names = "GGML_HEXAGON_DEVICES=";
    for (uint32_t i = 0; i < count; ++i) {
        names += fmt::format("HTP{}:{},", i % 4, i / 4);
    }
    environment.push_back(names);
    return SimulatedBoard::open(environment);
}

/// Each was one submission that ran to its end, and no program added anything.
void expect_direct(const Devices& devices, uint64_t rounds) {
    for (const auto& device : devices) {
        const Stats& stats = device->stats();
        EXPECT_EQ(stats.direct_reductions, rounds) << device->name();
        EXPECT_EQ(stats.submissions, rounds + stats.reduction_retries) << device->name();
        EXPECT_LE(stats.reduction_retries, 2 * rounds) << device->name();
        EXPECT_EQ(stats.commands + stats.faults + stats.resets, 0) << device->name();
    }
}

void wait_for_a_retry(Device& device) {
    for (int i = 0; i < 10'000 && device.stats().reduction_retries == 0; ++i) {
        std::this_thread::sleep_for(1ms);
    }
    ASSERT_NE(device.stats().reduction_retries, 0);
}

class HexagonRanks : public testing::TestWithParam<uint32_t> {};
INSTANTIATE_TEST_SUITE_P(Counts, HexagonRanks, testing::Values(2, 3, 4));

// The longest are shared among the workers, and the last needs a larger exchange.
TEST_P(HexagonRanks, AnyLengthAtAnyAlignmentIsSummedAndNothingElseIsTouched) {
    const SimulatedBoard board;
    const Devices devices = open_npus(GetParam());
    Ranks ranks(devices);
    uint64_t rounds = 0;
    for (const uint32_t length : {1, 31, 32, 33, 127, 129, 576, 2048, 16'383, 16'384, 20'001, 70'001}) {
        for (const uint32_t margin : {32, 3}) {
            ranks.check(length, static_cast<uint32_t>(rounds % 3 == 2 ? rounds / 3 : 0), margin);
            ++rounds;
        }
    }
    expect_direct(devices, rounds);
}

TEST(HexagonReduce, CachesThatNobodyElseSeesAreFlushedAndInvalidated) {
    const SimulatedBoard board("sa8797", "caches");
    const Devices devices = open_npus(3);
    Ranks ranks(devices);
    uint64_t rounds = 0;
    for (const uint32_t length : {576, 576, 20'001}) {
        ranks.check(length, rounds++ == 1 ? 1 : 0, 3);
    }
    expect_direct(devices, rounds);
}

TEST(HexagonReduce, MoreThanFourRanksAreSummedInGroups) {
    const SimulatedBoard board;
    const Devices devices = open_npus(9);
    Ranks ranks(devices);
    for (const uint32_t absent : {0, 0x11}) {
        const Ranks::Round round = ranks.make_round(1000, absent);
        for (uint32_t rank = 0; rank < ranks.size(); ++rank) {
            ranks[rank].write(round.tensors[rank], std::vector<float>(1000, static_cast<float>(1 << rank)));
        }
        ranks.start(round);
        for (uint32_t rank = 0; rank < ranks.size(); ++rank) {
            EXPECT_THAT(ranks[rank].read(round.tensors[rank]), Each(511 - absent));
        }
    }
    expect_direct(devices, 2);
}

TEST(HexagonReduce, ZerosCancellationsAndExtremesComeOutRight) {
    const SimulatedBoard board;
    Ranks ranks(open_npus(4));
    const Ranks::Round round = ranks.make_round(8);
    ranks[0].write(round.tensors[0], {0, 1, 1e-20F, 3e38F, -1.75F, 1e30F, NAN, 1});
    ranks[1].write(round.tensors[1], {-0.F, -1, 0, 3e38F, -1.75F, 1, 1, 1});
    ranks[2].write(round.tensors[2], {0, 0, 1e-20F, 0, -1.75F, -1, 1, -INFINITY});
    ranks[3].write(round.tensors[3], {0, 0, 0, 0, -1.75F, 1e-30F, 1, 1});
    ranks.start(round);
    EXPECT_THAT(ranks[2].read(round.tensors[2]),
                testing::ElementsAre(0, 0, 2e-20F, INFINITY, -7, 1e30F, IsNan(), IsNan()));
}

TEST(HexagonReduce, TwoContextsOnTheSameNpusDoNotDeadlock) {
    const SimulatedBoard board;
    const Devices devices = open_npus(2);
    // Each context takes one of the devices first, and so waits there for the device that the other holds.
    Ranks first(devices, 10);
    Ranks second({devices[1], devices[0]}, 20);
    constexpr uint32_t kRounds = 10;
    const auto work = [](Ranks& ranks) {
        for (uint32_t round = 0; round < kRounds; ++round) {
            ranks.check(500 + round);
        }
    };
    auto other = std::async(std::launch::async, work, std::ref(second));
    work(first);
    other.get();
    expect_direct(devices, uint64_t{2} * kRounds);
}

TEST(HexagonReduce, ALatePeerCostsOneRetryAndTripsNoWatchdog) {
    const SimulatedBoard board;
    const Devices devices = open_npus(2, {"GGML_NPU_TIMEOUT_MS=500"});
    Ranks ranks(devices);
    const Ranks::Round round = ranks.make_round(2048);
    {
        const auto busy = devices[1]->take_turn();
        ranks.start(round);
        wait_for_a_retry(*devices[0]);
        const uint64_t packets = SimulatedBoard::packets(0);
        std::this_thread::sleep_for(800ms);
        EXPECT_EQ(devices[0]->stats().submissions, 1);
        EXPECT_LT(SimulatedBoard::packets(0) - packets, 200);
        devices[0]->take_turn().unlock();  // so another context could run there
    }
    ranks.expect_sums(round);
    expect_direct(devices, 1);
}

class HexagonStruck : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(KilledOrStopped, HexagonStruck, testing::Bool());

TEST_P(HexagonStruck, APeerThatDiesInMidReduceLeavesNanAndTheNextRoundWorks) {
    const SimulatedBoard board;
    const Devices devices = open_npus(3, {"GGML_NPU_TIMEOUT_MS=500"});
    Ranks ranks(devices);
    const Ranks::Round round = ranks.make_round(2048);
    testing::internal::CaptureStderr();
    {
        // Rank 1 has published its part, and has yet to add up its slice.
        const auto busy = devices[2]->take_turn();
        ranks.start(round);
        wait_for_a_retry(*devices[1]);
        EXPECT_EQ(GetParam() ? SimulatedBoard::kill(1) : SimulatedBoard::stop(1), 1);
    }
    for (uint32_t rank = 0; rank < 3; ++rank) {
        EXPECT_THAT(ranks[rank].read(round.tensors[rank]), Each(IsNan()));
        EXPECT_EQ(devices[rank]->stats().faults, rank == 1 ? 1 : 0);
        EXPECT_EQ(devices[rank]->stats().resets, rank == 1 ? 1 : 0);
    }
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("a graph failed on HTP1:0 in ALL_REDUCE"));
    EXPECT_THROW(ranks[1].run(), Error);
    ranks.check(2048);
    EXPECT_EQ(devices[1]->stats().direct_reductions, 1);
}

TEST(HexagonReduce, WithAnotherKindOfDeviceTheHostCarriesTheParts) {
    const SimulatedBoard board;
    const Devices devices = {SimulatedBoard::open_one(), reference_device()};
    Ranks ranks(devices);
    ranks.check(1000);
    EXPECT_EQ(devices[0]->stats().direct_reductions, 0);
    EXPECT_EQ(devices[0]->stats().commands, 1);
}

TEST(HexagonReduce, WithNoRoomForTheExchangeTheHostCarriesThePartsAndSaysSoOnce) {
    // The first slab fits, with the status and the queue, and an exchange of half a MiB does not.
    const SimulatedBoard board("sa8797", fmt::format("map-limit={}", 1400 << 10));
    const Devices devices = open_npus(2);
    Ranks ranks(devices);
    testing::internal::CaptureStderr();
    ranks.check(1000);
    ranks.check(1000);
    const std::string said = testing::internal::GetCapturedStderr();
    EXPECT_THAT(said, HasSubstr("the host will carry the partial sums"));
    EXPECT_EQ(std::ranges::count(said, '\n'), 1);
    EXPECT_EQ(devices[0]->stats().direct_reductions, 0);
}

// The least of some rounds has the fewest looks at a peer's fence.
TEST(HexagonReduce, FourRanksTakeFewPackets) {
    const SimulatedBoard board;
    Ranks ranks(open_npus(4));
    for (const auto& [length, most] : {std::pair{2048U, 1400U}, {32U * 2048, 1000 + 32 * 550}}) {
        uint64_t least = UINT64_MAX;
        for (uint32_t round = 0; round < 4 || (least > most && round < 100); ++round) {
            const uint64_t before = SimulatedBoard::packets(0);
            ranks.check(length);
            least = std::min(least, SimulatedBoard::packets(0) - before);
        }
        fmt::print("{} floats: {} packets\n", length, least);
        EXPECT_THAT(least, testing::AllOf(testing::Gt(length / 32), testing::Le(most)));
    }
}

}  // namespace
}  // namespace npu::test
