// The simulated NoCs: what they move, and which missing waits they flag.
#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <set>

#include "bench/tensix/micro/board.h"

namespace npu::micro {
namespace {

using sim::tensix::Card;
using sim::tensix::State;
using testing::AllOf;
using testing::HasSubstr;

constexpr uint32_t kFlag = 0x2'0000;
constexpr uint32_t kScratch = 0x2'0100;
constexpr uint32_t kSource = 0x3'0000;
constexpr uint32_t kTarget = 0x4'0000;
constexpr uint32_t kWords = 256;
constexpr uint32_t kBytes = 4 * kWords;

std::vector<uint32_t> pattern() {
    std::vector<uint32_t> words(kWords);
    std::iota(words.begin(), words.end(), 1000);
    return words;
}

/// The card, the seed, and whether timing is on.
class TensixNoc : public testing::TestWithParam<std::tuple<Card, uint64_t, bool>> {
protected:
    TensixNoc() {
        board.write(dram, kSource, pattern());
        board.write(first, kSource, pattern());
    }

    void expect_end() {
        EXPECT_EQ(board.run(), State::Asleep) << board.simulator().fault();
        EXPECT_THAT(board.simulator().sleepers(), testing::Not(HasSubstr("polls")));
    }

    std::string fault_of(const Program& program) {
        board.reset();
        board.start(program);
        EXPECT_EQ(board.run(), State::Faulted);
        return board.simulator().fault();
    }

    /// Long enough for any transfer to end, which software then still does not know.
    static Program& dawdle(Program& program) {
        return program.repeat(50'000, [] {});
    }

    Board board{{.card = std::get<0>(GetParam()),
                 .lines = 2,
                 .seed = std::get<1>(GetParam()),
                 .timing = std::get<2>(GetParam())}};
    uint32_t first = board.core(0, 0);
    uint32_t second = board.core(1, 1);
    uint32_t dram = board.blackhole() ? tile(17, 12) : tile(16, 16);
    Request read = {kRead, kTarget, dram, kSource, kBytes};
    Request write = {kWrite, kSource, dram, kTarget, kBytes};
};

INSTANTIATE_TEST_SUITE_P(, TensixNoc,
                         testing::Combine(testing::Values(Card::P150, Card::N150), testing::Values(0, 7),
                                          testing::Bool()));

TEST_P(TensixNoc, DataGoesThroughDramToAnotherCoreOnEitherNoc) {
    board.start(board.program(first)
                    .use_noc(1)
                    .request(write)
                    .wait_for(kAcknowledgements, 1)
                    .request({kIncrement, kScratch, second, kFlag, 3})
                    .wait_for(kIncrements, 1));
    board.start(board.program(second)
                    .poll(kFlag, 3)
                    .request({kRead, kTarget, dram, kTarget, kBytes, 5})
                    .wait_for(kOutstanding + 5, 0)
                    .load(10, kTarget + 4)
                    .store_register(kScratch, 10));
    expect_end();
    EXPECT_EQ(board.read(second, kTarget, kWords), pattern());
    EXPECT_EQ(board.word(second, kScratch), 1001U);
    EXPECT_EQ(board.simulator().counters().dram_read_bytes, kBytes);
    EXPECT_EQ(board.simulator().counters().dram_written_bytes, kBytes);
}

TEST_P(TensixNoc, AMulticastReachesEveryOtherWorkingCoreOfItsRectangle) {
    const uint32_t columns = board.blackhole() ? 2 : 8;
    const uint32_t rows = board.blackhole() ? 10 : 2;
    const uint32_t last = board.core(columns - 1, rows - 1);
    Program program = board.program(first);
    program.request({kMulticast, kSource, corners(first, last), kTarget, kBytes})
        .wait_for(kAcknowledgements, columns * rows - 1);
    program.use_noc(1).request({kMulticast, kSource, corners(last, second), kFlag, 4});
    board.start(program.wait_for(kAcknowledgements, (columns - 1) * (rows - 1)));
    expect_end();
    for (uint32_t i = 0; i < columns * rows; ++i) {
        const uint32_t core = board.core(i % columns, i / columns);
        EXPECT_EQ(board.read(core, kTarget, kWords), i == 0 ? std::vector<uint32_t>(kWords) : pattern());
        EXPECT_EQ(board.word(core, kFlag), i % columns != 0 && i >= columns ? 1000U : 0U);
    }
}

TEST_P(TensixNoc, CoresReachPinnedPagesAndNoOthers) {
    struct alignas(65536) Pages {
        std::array<uint32_t, 16384> words{};
    };
    const auto pages = std::make_unique<Pages>();
    const uint64_t host = board.pin(std::as_bytes(std::span(pages->words)));
    const uint32_t pcie = board.blackhole() ? tile(19, 24) : tile(0, 3);
    board.start(board.program(first)
                    .request({kWrite, kSource, pcie, host + kBytes, kBytes})
                    .wait_for(kAcknowledgements, 1)
                    .request({kRead, kTarget, pcie, host + kBytes, kBytes})
                    .wait_for(kReads, 1));
    expect_end();
    EXPECT_EQ(pages->words[kWords], 1000U);
    EXPECT_EQ(board.read(first, kTarget, kWords), pattern());
    board.start(board.program(second).request({kWrite, kSource, pcie, host + sizeof(Pages) - 16, 32}));
    EXPECT_EQ(board.run(), State::Faulted);
    EXPECT_THAT(board.simulator().fault(), HasSubstr("pinned"));
}

TEST_P(TensixNoc, AFlagOnTheSameChannelVouchesForTheDataBeforeIt) {
    board.start(board.program(first)
                    .request({kWrite, kSource, second, kTarget, kBytes})
                    .request({kWrite, kSource, second, kFlag, 4}));
    board.start(board.program(second).poll(kFlag, 1000).load(10, kTarget + 8).store_register(kScratch, 10));
    expect_end();
    EXPECT_EQ(board.word(second, kScratch), 1002U);
}

TEST_P(TensixNoc, AFlagOnTheOtherNocDoesNot) {
    board.start(board.program(first)
                    .request({kWrite, kSource, second, kTarget, kBytes})
                    .use_noc(1)
                    .request({kWrite, kSource, second, kFlag, 4}));
    board.start(board.program(second).poll(kFlag, 1000).load(10, kTarget + 8));
    EXPECT_EQ(board.run(), State::Faulted);
    EXPECT_THAT(board.simulator().fault(), AllOf(HasSubstr("hazard"), HasSubstr("0x40000")));
}

TEST_P(TensixNoc, UsingWhatWasNotWaitedForIsAHazardHoweverLate) {
    Program reader = board.program(first).request(read);
    EXPECT_THAT(fault_of(dawdle(reader).load(10, kTarget)), HasSubstr("hazard: a load touches L1 at 0x40000"));
    Program writer = board.program(first).request(write);
    EXPECT_THAT(fault_of(dawdle(writer).store(kSource, 0)), HasSubstr("hazard: a store touches L1 at 0x30000"));
    Program hasty = board.program(first).request(read);
    EXPECT_THAT(fault_of(dawdle(hasty).prepare(write)), HasSubstr("command buffer 0"));
}

TEST_P(TensixNoc, WaitingForOneIdSaysNothingOfAnother) {
    Program program = board.program(first).request(read).request({kRead, kTarget + kBytes, dram, kSource, kBytes, 1});
    program.wait_for(kOutstanding + 1, 0).load(10, kTarget + kBytes).load(10, kTarget);
    EXPECT_THAT(fault_of(program), HasSubstr("touches L1 at 0x40000"));
}

TEST_P(TensixNoc, APostedWritesSourceIsFreeOnceItHasLeft) {
    write.control = kPostedWrite;
    board.start(board.program(first).request(write).wait_for(kOutgoing, 0).store(kSource, 0));
    expect_end();
    EXPECT_EQ(board.read(dram, kTarget, kWords), pattern());
}

TEST_P(TensixNoc, ReadingAnUnacknowledgedWriteToDramIsAHazard) {
    Program writer = board.program(first).request(write);
    board.start(dawdle(writer).request({kIncrement, kScratch, second, kFlag, 1}));
    Program reader = board.program(second).poll(kFlag, 1).request({kRead, kSource, dram, kTarget + kBytes, 64});
    board.start(reader.request({kRead, kTarget + 63, dram, kTarget + kBytes - 1, 1}));
    EXPECT_EQ(board.run(), State::Faulted);
    EXPECT_THAT(board.simulator().fault(), HasSubstr("1 bytes at 0x403ff in DRAM bank 0 overlaps a write"));
}

TEST_P(TensixNoc, AWriteIntoBytesThatAreInUseIsAHazard) {
    board.start(board.program(second).request(read));
    ASSERT_EQ(board.run(), State::Asleep);
    board.start(board.program(first).request({kWrite, kSource, second, kTarget, kBytes}));
    EXPECT_EQ(board.run(), State::Faulted);
    EXPECT_THAT(board.simulator().fault(),
                HasSubstr(board.blackhole() ? "on core (2,3), a NoC write" : "on core (19,19), a NoC write"));
}

TEST_P(TensixNoc, RequestsThatBreakTheRulesAreRefused) {
    const uint32_t flit = board.blackhole() ? 64 : 32;
    for (const auto& [request, text] : {std::pair{Request{kRead, kTarget + flit / 2, dram, 0, 64}, "aligned"},
                                        {{kWrite, kSource + 8, dram, 0, 64}, "aligned"},
                                        {{kRead, kTarget, dram, 0, 256 * flit + 1}, "must be for 1 to"},
                                        {{kRead, kTarget, dram, 0, 0}, "must be for 1 to"},
                                        {{kWrite, kSource, second, 0x17'FFF0, 32}, "leaves L1"},
                                        {{kWrite, kSource, dram, 0xFFFF'FFF0, 32}, "outside the DRAM bank"},
                                        {{kWrite, kSource, board.core(2, 2), 0, 32}, "harvested"},
                                        {{kIncrement, kScratch, dram, 0, 1}, "in L1"},
                                        {{kWrite | 8, kSource, second, 0, 4}, "not modelled"}}) {
        EXPECT_THAT(fault_of(board.program(first).request(request)), AllOf(HasSubstr("refused"), HasSubstr(text)));
    }
}

TEST(TensixDefects, ADeafCoreAcknowledgesAMulticastAndLosesIt) {
    Board board({.lines = 1, .defect = sim::tensix::Defect::Multicast, .defective = 2});
    Program program = board.program(board.core(0, 0)).store(kSource, 9);
    program.request({kMulticast, kSource, corners(board.core(0, 1), board.core(0, 2)), kFlag, 4});
    board.start(program.wait_for(kAcknowledgements, 2).store(kFlag, 1));
    ASSERT_EQ(board.run(), State::Asleep);
    EXPECT_EQ(board.word(board.core(0, 0), kFlag), 1U);
    EXPECT_EQ(board.word(board.core(0, 1), kFlag), 9U);
    EXPECT_EQ(board.word(board.core(0, 2), kFlag), 0U);
}

TEST(TensixDelays, ASeedRepeatsItsOrderAndOthersChangeIt) {
    const auto winner = [](uint64_t seed) {
        Board board({.lines = 1, .seed = seed});
        for (uint32_t row = 1; row <= 4; ++row) {
            board.start(board.program(board.core(0, row))
                            .store(kSource, row)
                            .request({kWrite, kSource, board.core(0, 0), kFlag, 4}));
        }
        EXPECT_EQ(board.run(), State::Asleep);
        return board.word(board.core(0, 0), kFlag);
    };
    std::set<uint32_t> winners;
    for (uint64_t seed = 1; seed <= 24; ++seed) {
        EXPECT_EQ(winner(seed), winner(seed));
        winners.insert(winner(seed));
    }
    EXPECT_THAT(winners, testing::ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace npu::micro
