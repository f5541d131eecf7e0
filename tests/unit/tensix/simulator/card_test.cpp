// The simulated card's driver, floor plan and RISC-Vs, and the timing model's figures.
#include <gmock/gmock.h>

#include <cerrno>
#include <map>

#include "bench/tensix/micro/board.h"
#include "bench/tensix/micro/figures.h"
#include "sim/tensix/coprocessor/registers.h"
#include "support/property.h"

namespace npu::micro {
namespace {

using sim::tensix::Card;
using sim::tensix::Defect;
using sim::tensix::Options;
using sim::tensix::Simulator;
using sim::tensix::State;
using testing::AllOf;
using testing::HasSubstr;

constexpr uint32_t kData = 0x2'0000;
constexpr uint32_t kSoftReset = 0xFFB1'21B0;

Options small(Card card = Card::P150) {
    return {.card = card, .lines = 1};
}

void put(Board& board, uint32_t tile, uint64_t address, uint32_t value) {
    board.write(tile, address, {&value, 1});
}

std::map<uint32_t, uint32_t> telemetry(Board& board) {
    const uint32_t arc = board.blackhole() ? tile(8, 0) : tile(0, 10);
    const uint64_t base = board.blackhole() ? 0 : 0x8'0000'0000;
    const uint64_t tags = base + board.word(arc, base + (board.blackhole() ? 0x8003'0434 : 0x8003'01D0));
    const uint64_t values = base + board.word(arc, base + (board.blackhole() ? 0x8003'0430 : 0x8003'01D4));
    std::map<uint32_t, uint32_t> all;
    for (const uint32_t entry : board.read(arc, tags + 8, board.word(arc, tags + 4))) {
        all[entry & 0xFFFF] = board.word(arc, values + uint64_t{4} * (entry >> 16));
    }
    return all;
}

TEST(TensixCard, EachCardHasItsCoresAndBanks) {
    for (const auto& [card, cores, banks] :
         {std::tuple{Card::P100a, 120U, 7U}, {Card::P150, 120, 8}, {Card::N150, 72, 6}, {Card::N300, 64, 6}}) {
        const sim::tensix::Description description = Simulator({.card = card}).description();
        EXPECT_EQ(description.cores, cores);
        EXPECT_EQ(description.banks, banks);
    }
}

TEST(TensixCard, OptionsOutOfRangeAreRefused) {
    for (const Options& options : {Options{.harvested_lines = 0x3FFF},
                                   {.lines = 13},
                                   {.harvested_bank = 8},
                                   {.card = Card::N150, .harvested_bank = 0},
                                   {.bank_bytes = 100},
                                   {.defective = 120}}) {
        EXPECT_THROW(Simulator{options}, std::invalid_argument);
    }
}

TEST(TensixCard, TelemetryGivesHarvestingInTheOrderOfTheFuses) {
    Board blackhole({.card = Card::P100a, .harvested_lines = 1 << 1 | 1 << 13, .harvested_bank = 5});
    EXPECT_EQ(telemetry(blackhole)[34], 0x3FF9U);  // x = 16 and x = 2 are fuses 1 and 2.
    EXPECT_EQ(telemetry(blackhole)[36], 0xDFU);
    Board wormhole({.card = Card::N150, .harvested_lines = 1 << 4});
    EXPECT_EQ(telemetry(wormhole)[4], 1U << 9);  // y = 5 is the last fuse.
}

TEST(TensixCard, TranslationPutsHarvestedRowsLast) {
    Board board({.card = Card::N150, .harvested_lines = 1});
    put(board, tile(18, 18), kData, 77);
    EXPECT_EQ(board.word(tile(1, 2), kData), 77U);
    EXPECT_EQ(board.word(tile(18, 27), kData), ~0U);
    EXPECT_THAT(board.simulator().fault(), AllOf(HasSubstr("(18,27)"), HasSubstr("harvested")));
}

TEST(TensixCard, ABanksPortsShowOneMemoryAndTheHarvestedBankIsLast) {
    Board board(small(Card::P100a));
    for (uint32_t bank = 0; bank < 7; ++bank) {
        put(board, tile(17 + bank / 4, 12 + bank % 4 * 3), 0xFFFF'FFFC, bank + 1);
    }
    for (uint32_t bank = 0; bank < 7; ++bank) {
        EXPECT_EQ(board.word(tile(17 + bank / 4, 14 + bank % 4 * 3), 0xFFFF'FFFC), bank + 1);
    }
    EXPECT_EQ(board.run(), State::Asleep);
    EXPECT_EQ(board.word(tile(18, 21), 0), ~0U);
    EXPECT_EQ(board.run(), State::Faulted);
}

TEST(TensixDriver, AnAnswerIsCutToTheRoomGiven) {
    Simulator simulator({.card = Card::Grayskull, .lines = 1});
    ASSERT_EQ(simulator.open(), 0);
    EXPECT_EQ(simulator.open(), -EBUSY);
    uint32_t words[6] = {8, 0, 0, 99};
    ASSERT_EQ(simulator.ioctl(0xFA00, words), 0);
    EXPECT_THAT(words, testing::ElementsAre(8, 20, 0xFACA'1E52, 99, 0, 0));
}

TEST(TensixDriver, AnOldDriverHasNoWindows) {
    Simulator simulator({.driver = {1, 29, 0}, .lines = 1});
    ASSERT_EQ(simulator.open(), 0);
    uint64_t words[6] = {2 << 20};
    EXPECT_EQ(simulator.ioctl(0xFA0B, words), -EINVAL);
}

TEST(TensixDriver, WindowsRunOutAndComeBackAtClose) {
    Simulator simulator(small());
    for (int round = 0; round < 2; ++round) {
        ASSERT_EQ(simulator.open(), 0);
        uint64_t words[6] = {2 << 20};
        int count = 0;
        while (simulator.ioctl(0xFA0B, words) == 0) {
            ++count;
        }
        EXPECT_EQ(count, 201);
        simulator.close();
    }
}

TEST(TensixDriver, ClosingDoesTheRegisteredWrite) {
    Board board(small());
    board.start(board.program(board.core(0, 0)));
    ASSERT_EQ(board.run(), State::Asleep);
    EXPECT_THAT(board.simulator().sleepers(), HasSubstr("BRISC"));
    uint64_t cleanup[4] = {32, 1 | 1 << 8 | 2 << 16, kSoftReset, 0x4'7800};
    ASSERT_EQ(board.simulator().ioctl(0xFA0E, cleanup), 0);
    board.simulator().close();
    EXPECT_EQ(board.simulator().sleepers(), "no RISC-V waits");
}

TEST(TensixDriver, TheWriteAtCloseFaultsAChipThatIsInAReset) {
    Board board(small());
    uint64_t cleanup[4] = {32, 1 | 1 << 8 | 2 << 16, kSoftReset, 0x4'7800};
    uint32_t start[4] = {8, 4};
    ASSERT_EQ(board.simulator().ioctl(0xFA0E, cleanup), 0);
    ASSERT_EQ(board.simulator().ioctl(0xFA06, start), 0);
    board.simulator().close();
    EXPECT_THAT(board.simulator().fault(), HasSubstr("not restored"));
}

TEST(TensixCard, RegistersThatAreTakenToBeZeroAcceptNothingElse) {
    using sim::tensix::Registers;
    const auto check = [](Registers::Kind kind, bool blackhole, std::initializer_list<uint32_t> indices) {
        const Registers registers(kind, blackhole);
        for (const uint32_t index : indices) {
            EXPECT_EQ(registers.form_for(index, 0).index, index);
            EXPECT_ANY_THROW(static_cast<void>(registers.form_for(index, 1)));
        }
    };
    check(Registers::Kind::Shared, true, {49, 58, 61, 66, 67, 74, 75, 114, 115, 122, 123, 140});
    check(Registers::Kind::Shared, false, {40, 46, 48, 54, 55, 62, 63, 94, 95, 102, 103, 120});
    check(Registers::Kind::Own, true, {11});
}

TEST(TensixDriver, AHungCoreRunsAgainOnlyAfterAReset) {
    Board board(small());
    const Program program = board.program(board.core(0, 3)).store(kData, 5);
    board.simulator().hang(3);
    board.start(program);
    EXPECT_EQ(board.run(), State::Asleep);
    EXPECT_EQ(board.word(program.home(), kData), 0U);
    EXPECT_THAT(board.simulator().sleepers(), HasSubstr("core (1,5), BRISC at pc 0x0 hangs"));
    board.reset();
    board.start(program);
    EXPECT_EQ(board.run(), State::Asleep);
    EXPECT_EQ(board.word(program.home(), kData), 5U);
}

TEST(TensixCard, ADefectStrikesOnlyItsCore) {
    for (const Defect defect : {Defect::L1, Defect::Boot}) {
        Board board({.lines = 1, .defect = defect, .defective = 1});
        board.start(board.program(board.core(0, 0)).store(kData, 6));
        board.start(board.program(board.core(0, 1)).store(kData, 6));
        ASSERT_EQ(board.run(), State::Asleep);
        EXPECT_EQ(board.word(board.core(0, 0), kData), 6U);
        EXPECT_EQ(board.word(board.core(0, 1), kData), defect == Defect::L1 ? 7U : 0U);
    }
}

// By funct3: the eight plain operations, then the eight of the M extension, then sub and sra.
std::vector<uint32_t> arithmetic(uint32_t a, uint32_t b) {
    const int64_t x = static_cast<int32_t>(a);
    const int64_t y = static_cast<int32_t>(b);
    const std::vector<int64_t> wide = {x + y,
                                       x << b % 32,
                                       x < y ? 1 : 0,
                                       a < b ? 1 : 0,
                                       x ^ y,
                                       a >> b % 32,
                                       x | y,
                                       x & y,
                                       x * y,
                                       x * y >> 32,
                                       x * b >> 32,
                                       static_cast<int64_t>(uint64_t{a} * b >> 32),
                                       b == 0 ? -1 : x / y,
                                       b == 0 ? ~0U : a / b,
                                       b == 0 ? x : x % y,
                                       b == 0 ? a : a % b,
                                       x - y,
                                       x >> b % 32};
    return {wide.begin(), wide.end()};
}

TEST(TensixRiscv, ArithmeticAndBranchesAreThoseOfRv32im) {
    test::for_all(60, [] {
        const auto operand = [] {
            return test::one_of({0U, 1U, ~0U, 1U << 31, test::below(UINT32_MAX), test::below(UINT32_MAX)});
        };
        const uint32_t a = operand();
        const uint32_t b = operand();
        Board board({.lines = 1, .timing = test::below(2) == 0});
        Program program = board.program(board.core(0, 0)).set(10, a).set(11, b);
        std::vector<uint32_t> expected = arithmetic(a, b);
        uint32_t at = kData;
        for (uint32_t i = 0; i < expected.size(); ++i, at += 4) {
            program.on_registers(i < 16 ? i / 8 : 0x20, i < 16 ? i % 8 : i % 2 * 5, 12, 10, 11).store_register(at, 12);
        }
        const bool less = expected[2] != 0;
        for (const auto& [funct3, taken] :
             {std::pair{0, a == b}, {1, a != b}, {4, less}, {5, !less}, {6, a < b}, {7, a >= b}}) {
            program.set(12, 1).branch(funct3, 10, 11, 12).set(12, 0).store_register(at, 12);
            expected.push_back(taken ? 1 : 0);
            at += 4;
        }
        board.start(program);
        RC_ASSERT(board.run() == State::Asleep);
        RC_ASSERT(board.read(program.home(), kData, expected.size()) == expected);
    });
}

TEST(TensixRiscv, RandomWordsNeverHarmTheHost) {
    test::for_all(200, [] {
        Board board(small(test::one_of({Card::P150, Card::N150})));
        Program program = board.program(board.core(0, 0));
        for (uint32_t rd = 1; rd < 32; ++rd) {
            program.set(rd, test::one_of({0U, 0x16'E000U, 0x18'0000U, 0xFFB0'0800U, 0xFFB2'0000U, 0xFFB1'2200U}));
        }
        for (int i = 0; i < 8; ++i) {
            program.word((test::below(UINT32_MAX) & ~0x7FU) | test::one_of({0x03U, 0x13U, 0x23U, 0x63U, 0x67U, 0x6FU}));
        }
        board.start(program);
        const bool faulted = board.simulator().advance(1000) == State::Faulted;
        RC_ASSERT(faulted == board.simulator().fault().starts_with("core ("));
    });
}

TEST(TensixRiscv, WhatACardLeavesUndefinedIsRefusedWithCoreAndPc) {
    const Program empty(false, tile(19, 18));
    for (const auto& [program, text] :
         {std::pair{Program(empty).load(10, kData + 2),
                    "pc 0xa008: refused: a load of 4 bytes from 0x20002 is not aligned"},
          {Program(empty).store(0xFFB0'0800, 1), "0xffb00800 reaches nothing"},
          {Program(empty).load(10, 1464 * 1024), "0x16e000 reaches nothing"},
          {Program(empty).word(0x73), "pc 0xa000: refused: 0x00000073 is not an instruction"}}) {
        Board board(small(Card::N150));
        board.start(program, kTrisc1);
        EXPECT_EQ(board.run(), State::Faulted);
        EXPECT_THAT(board.simulator().fault(), AllOf(HasSubstr("core (19,18), TRISC1"), HasSubstr(text)));
    }
}

TEST(TensixRiscv, CodeCannotRunOffTheEndOfL1) {
    constexpr uint32_t kLastWords = 1536 * 1024 - 8;
    constexpr uint32_t kNops[] = {0x13, 0x13};
    Board board(small());
    board.write(board.core(0, 0), kLastWords, kNops);
    board.start(board.program(board.core(0, 0)).set(10, kLastWords).on_immediate(0x67, 0, 0, 10, 0));
    EXPECT_EQ(board.run(), State::Faulted);
    EXPECT_THAT(board.simulator().fault(), HasSubstr("end of L1"));
}

TEST(TensixRiscv, APollerSleepsUntilItsWordChanges) {
    Board board(small());
    const uint32_t core = board.core(0, 0);
    board.start(board.program(core).poll(kData, 3).store(kData + 64, 4), kNcrisc);
    board.start(board.program(core).poll(kData + 64, 4).store(kData + 128, 5), kTrisc2);
    ASSERT_EQ(board.run(), State::Asleep);
    EXPECT_THAT(board.simulator().sleepers(), HasSubstr("NCRISC at pc 0x12010 polls 0x20000"));
    put(board, core, kData, 3);
    ASSERT_EQ(board.run(), State::Asleep);
    EXPECT_EQ(board.word(core, kData + 128), 5U);
    EXPECT_LT(board.simulator().counters().instructions, 60U);
}

TEST(TensixRiscv, ACountingLoopDoesNotSleep) {
    Board board(small());
    Program program = board.program(board.core(0, 0));
    program.repeat(100'000, [&] { program.load(10, kData); }).store(kData, 1);
    board.start(program);
    EXPECT_EQ(board.simulator().advance(1000), State::Running);
    EXPECT_EQ(board.run(), State::Asleep);
    EXPECT_EQ(board.word(program.home(), kData), 1U);
}

TEST(TensixRiscv, WaitingForTheClockEnds) {
    for (const bool timing : {false, true}) {
        Board board({.lines = 1, .timing = timing});
        Program program = board.program(board.core(0, 0)).set(10, 0xFFB1'21F0).set(11, 5000);
        board.start(program.on_immediate(0x03, 2, 12, 10, 0).branch(6, 12, 11, -4).store_register(kData, 12));
        EXPECT_EQ(board.run(), State::Asleep);
        EXPECT_THAT(board.word(program.home(), kData), AllOf(testing::Ge(5000), testing::Lt(5010)));
    }
}

TEST(TensixRiscv, PollingWithoutAFenceIsAHazardOnBlackholeOnly) {
    for (const Card card : {Card::P150, Card::N150}) {
        Board board(small(card));
        board.start(board.program(board.core(0, 0)).poll(kData, 1, false));
        ASSERT_EQ(board.run(), State::Asleep);
        put(board, board.core(0, 0), kData, 1);
        EXPECT_EQ(board.run(), card == Card::P150 ? State::Faulted : State::Asleep);
        EXPECT_EQ(board.simulator().fault().find("fence") != std::string::npos, card == Card::P150);
    }
}

TEST(TensixTiming, InstructionsTakeTheDocumentedCycles) {
    constexpr uint32_t kTimes = 1000;
    const auto cycles = [](const std::function<void(Program&)>& body) {
        Board board({.card = Card::N150, .lines = 1, .timing = true});
        Program program = board.program(board.core(0, 0)).set(10, kData).set(11, 0xFFB0'0000).set(12, ~0U);
        program.measure(kData + 64, [&] { program.repeat(kTimes, [&] { body(program); }); });
        board.start(program);
        EXPECT_EQ(board.run(), State::Asleep);
        return (board.word(program.home(), kData + 64) + kTimes / 2) / kTimes;
    };
    const uint32_t loop = 2;
    EXPECT_EQ(cycles([](Program& p) { p.on_registers(0, 0, 13, 13, 12); }), loop + 1);
    EXPECT_EQ(cycles([](Program& p) { p.on_registers(1, 0, 13, 12, 12); }), loop + 2);
    EXPECT_EQ(cycles([](Program& p) { p.on_registers(1, 5, 13, 12, 10); }), loop + 33);
    EXPECT_EQ(cycles([](Program& p) { p.on_immediate(0x03, 2, 13, 11, 0).on_registers(0, 0, 14, 13, 0); }), loop + 3);
    EXPECT_EQ(cycles([](Program& p) { p.on_immediate(0x03, 2, 13, 10, 0).on_registers(0, 0, 14, 13, 0); }), loop + 9);
    EXPECT_EQ(cycles([](Program& p) { p.on_immediate(0x23, 2, 0, 10, 12); }), 5U);
    EXPECT_EQ(cycles([](Program& p) { p.branch(0, 0, 0, 4); }), loop + 3);
}

TEST(TensixTiming, SmallProgramsReachThePublishedFigures) {
    for (const Card card : {Card::P100a, Card::P150, Card::N150, Card::N300}) {
        for (const Figure& figure : figures(card)) {
            // The publication does not say which cores its random choice took.
            const double share = figure.given ? 0.03 : 0.10;
            EXPECT_NEAR(figure.modelled, figure.published, share * figure.published) << figure.name;
        }
    }
}

}  // namespace
}  // namespace npu::micro
