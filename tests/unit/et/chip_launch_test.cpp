// How launches start and end, the order of the harts, and guest code that is nonsense.
#include <cfloat>
#include <chrono>
#include <future>
#include <set>
#include <thread>
#include <utility>

#include "support/property.h"
#include "unit/et/chip_bench.h"

namespace npu::test::chip {
namespace {

TEST(EtChip, MemoryIsThereFromItsFirstByteToItsLastAndNoFurther) {
    Dram dram;
    EXPECT_EQ(dram.bytes(Dram::base + Dram::size - 1, 1)[0], std::byte{0});
    EXPECT_THROW((void)dram.bytes(Dram::base - 1, 1), std::out_of_range);
    EXPECT_THROW((void)dram.bytes(Dram::base + Dram::size - 1, 2), std::out_of_range);
    EXPECT_THROW((void)dram.bytes(Dram::base + 1, UINT64_MAX), std::out_of_range);
}

TEST(EtChip, EveryHartOfTheChosenShiresStartsWithItsArgumentsAndItsOwnStack) {
    Program p;
    p.set_per_hart(t0, output, 6);
    int32_t offset = 0;
    for (const uint32_t source : {a0, a1, sp}) {
        p.s(0x23, 3, t0, source, std::exchange(offset, offset + 8));
    }
    Bench bench;
    bench.complete(p, 0x8000'0002);
    for (uint64_t hart = 0; hart < 2048; ++hart) {
        const std::vector<uint64_t> started{data, output, stack_base - hart * stack_bytes - 32};
        const bool chosen = hart / 64 == 1 || hart / 64 == 31;
        ASSERT_EQ(bench.get<uint64_t>(output + 64 * hart, 3), chosen ? started : std::vector<uint64_t>(3)) << hart;
    }
}

TEST(EtChip, InstructionsAreCountedOnceEvenIfTheyBlock) {
    Program p;
    p.join_barrier(t0, 64);
    size_t by_the_last = p.words.size() + 1;
    p.if_zero(t0, false, [&] {
        p.give_credits(0, 0, ~0U);
        p.give_credits(0, 1, ~0U);
    });
    by_the_last = p.words.size() - by_the_last;
    p.take_credit();
    p.finish();
    for (const bool timing : {false, true}) {
        EXPECT_EQ(Bench({.timing = timing}).run(p).instructions, 64 * (p.words.size() - by_the_last) + by_the_last);
    }
}

TEST(EtChip, ANegativeResultFailsTheLaunchAndTheOtherHartsRunOn) {
    Program p;
    uint64_t pc = 0;
    p.on_hart(7, [&] {
        p.finish(-3);
        pc = p.last_pc();
    });
    p.set(t0, 1);
    p.add_globally(zero, output, t0);
    Bench bench;
    expect_stop(bench.run(p), Kind::Failed, 7, pc, -3, "returned -3");
    EXPECT_EQ(bench.get<uint32_t>(output, 1)[0], 63U);
}

TEST(EtChip, ADeadlockSaysWhichHartsWaitWhere) {
    Program p;
    uint64_t pc = 0;
    p.on_hart(4, [&] {
        p.write_csr(tensor_reduce, 1 << 16 | 9 << 3);
        p.wait(reduce);
        pc = p.last_pc();
    });
    p.take_credit();
    for (const bool timing : {false, true}) {
        const LaunchResult result = Bench({.timing = timing}).run(p);
        expect_stop(result, Kind::Deadlock, 4, pc, 0, "hart 4 waiting for the other side");
        expect_stop(result, Kind::Deadlock, 4, pc, 0, "hart 0 and 62 more waiting for credit 0 at pc");
    }
}

TEST(EtChip, AnEndlessLoopIsAbortedWhileAnotherThreadWatchesItsProgress) {
    Program p;
    p.dismiss(0x3e);
    p.on_hart(1, [&] { p.take_credit(); });
    p.set(t0, 1);
    p.add_globally(zero, output, t0);
    p.word(0x6f);
    for (const bool timing : {false, true}) {
        Bench bench({.timing = timing});
        std::jthread watcher([&] {
            while (bench.get<uint32_t>(output, 1)[0] == 0) {
                std::this_thread::yield();
            }
            bench.abort = true;
        });
        const LaunchResult result = bench.run(p);
        EXPECT_EQ(result.kind, Kind::Aborted);
        EXPECT_NE(result.message.find("running at pc"), std::string::npos) << result.message;
    }
}

TEST(EtChip, AfterAFailedLaunchTheNextRunsCleanlyWithItsOwnCode) {
    Program bad;
    bad.give_credit(0);
    bad.join_barrier(t0, 100);
    bad.store(id, output);
    Program good;
    good.join_barrier(t0, 64);
    good.if_zero(t0, false, [&] {
        good.read_csr(t1, 0xcc0);
        good.add_constant(t1, t1, 77);
        good.store(t1, output);
    });
    Bench bench;
    EXPECT_EQ(bench.run(bad).kind, Kind::Violation);
    bench.complete(good);
    EXPECT_EQ(bench.get<uint64_t>(output, 1)[0], 77U);
}

TEST(EtChip, TheSeedDecidesTheOrderOfTheHartsAndTheJunkInTheScratchpad) {
    Program p;
    p.set(t0, 1);
    p.add_globally(t0, data, t0);
    p.load(t1, scratchpad);
    p.set_per_hart(t2, output, 6);
    p.s(0x23, 3, t2, t0, 0);
    p.s(0x23, 3, t2, t1, 8);
    const auto outcome = [&](uint64_t seed) {
        Bench bench({.seed = seed});
        bench.complete(p);
        return bench.get<uint64_t>(output, 512);
    };
    EXPECT_EQ(outcome(1), outcome(1));
    std::set<uint64_t> places;
    std::set<uint64_t> junk;
    for (uint64_t seed = 0; seed < 8; ++seed) {
        places.insert(outcome(seed)[0]);
        junk.insert(outcome(seed)[1]);
    }
    EXPECT_GT(places.size(), 4U);
    EXPECT_EQ(junk.size(), 8U);
}

TEST(EtChip, SpinningHartsDoNotStarveTheOneTheyWaitFor) {
    Program p;
    p.on_hart(63, [&] {
        p.repeat(20'000, [] {});
        p.add_globally(zero, data, id);
    });
    p.add_globally(t0, data, zero);
    p.word(0xfe02'8ee3);  // beqz t0, back to the atomic
    for (const bool timing : {false, true}) {
        Bench({.timing = timing}).complete(p);
    }
}

TEST(EtChip, TheHostsFloatingPointModeIsPutBack) {
    Program p;
    p.word(0);
    EXPECT_EQ(Bench().run(p).kind, Kind::Trapped);
    volatile float smallest = FLT_MIN;
    EXPECT_GT(smallest / 2, 0.0F);
}

/// Mostly instructions that exist, on registers that hold addresses, so that a program gets somewhere.
void add_random_instruction(Program& p) {
    const uint32_t word = below(UINT32_MAX);
    const uint64_t address = one_of({data, scratchpad, Dram::base + Dram::size - 128, scratchpad + (2560 << 10) - 128});
    switch (below(8)) {
    case 0: p.word(word); break;
    case 1: p.set(below(32), address + below(256)); break;
    case 2:
    case 3: {
        const auto csr = one_of<uint32_t>(
            {0x002, 0x800, 0x801, 0x805, 0x806, 0x810, 0x81f, 0x820, 0x830, 0x83f, 0x85f, 0x87f, 0x89f, 0x8bf});
        p.write_csr(csr, uint64_t{below(1 << 16)} << 48 | one_of({address + below(64), uint64_t{word} >> below(32)}),
                    one_of<uint64_t>({0, 64, 65, ~uint64_t{63}, word}));
        break;
    }
    case 4: p.call(below(13), below(2), below(4), below(12)); break;
    default:
        p.word((word & one_of<uint32_t>({0xffff'ff80, 0x01ff'ff80, 0xfe0f'8f80})) |
               one_of<uint32_t>({0x03, 0x07, 0x0b, 0x13, 0x23, 0x27, 0x33, 0x3b, 0x3f, 0x53, 0x5b, 0x63, 0x67, 0x7b}));
    }
}

TEST(EtChip, RandomInstructionsEndInAVerdictAndLeaveTheChipUsable) {
    Program good;
    good.on_hart(0, [&] { good.store(sp, output); });
    for (const bool timing : {false, true}) {
        Bench bench({.timing = timing});
        std::set<Kind> kinds;
        for_all(timing ? 60 : 1500, [&] {
            Program p;
            p.dismiss(one_of<uint32_t>({0x3f, 0x3f, 0x3d, 0x3c}));
            for (uint32_t count = 1 + below(12); count != 0; --count) {
                add_random_instruction(p);
            }
            auto launch = std::async(std::launch::async, [&] { return bench.run(p); });
            bench.abort = launch.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready;
            const LaunchResult result = launch.get();
            bench.abort = false;
            kinds.insert(result.kind);
            RC_ASSERT(result.message.starts_with("hart ") == (result.kind != Kind::Done));
            RC_ASSERT(bench.run(good).kind == Kind::Done);
        });
        EXPECT_TRUE(kinds.contains(Kind::Done) && kinds.contains(Kind::Trapped) && kinds.contains(Kind::Violation));
    }
}

}  // namespace
}  // namespace npu::test::chip
