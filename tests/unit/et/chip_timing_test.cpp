// Microkernels whose modelled cycles must come out as they were measured on cards. The sources are in timing/costs.h.
#include "unit/et/chip_bench.h"

namespace npu::test::chip {
namespace {

constexpr uint32_t all_shires = ~0U;
constexpr double clock_rate = sim::et::Chip::cycles_per_second;
constexpr uint32_t only_first_harts = 1;
constexpr uint32_t only_one_hart = 0x3f;

using Part = std::function<void(Program&)>;

/// The cycles that one more round of the loop takes, which leaves out the start and the cold caches.
double cycles_per_round(uint32_t shires, uint32_t dismissed, uint32_t rounds, const Part& setup, const Part& round) {
    const auto cycles = [&](uint32_t count) {
        Program p;
        p.dismiss(dismissed);
        setup(p);
        p.repeat(count, [&] { round(p); });
        return static_cast<double>(Bench({.timing = true}).complete(p, shires));
    };
    return (cycles(2 * rounds) - cycles(rounds)) / rounds;
}

void expect_near(const char* what, double modelled, double measured, double tolerance = 0.05) {
    EXPECT_NEAR(modelled, measured, tolerance * measured) << what;
    testing::Test::RecordProperty(what, std::to_string(modelled));
}

void nothing(Program& /*p*/) {}

/// Loads 16 lines at a time, from an address that moves on by `step`.
double cycles_per_tensor_load(uint32_t shires, uint32_t dismissed, uint64_t address, int32_t spacing, int32_t step,
                              uint32_t rounds = 16) {
    const auto setup = [&](Program& p) {
        p.set_per_hart(t0, lines_from(address, 0, 16), spacing);
        p.set(stride, 64);
    };
    return cycles_per_round(shires, dismissed, rounds, setup, [&](Program& p) {
        p.write_csr_from(tensor_load, t0);
        p.add_constant(t0, t0, step);
    });
}

TEST(EtTiming, TheWholeChipReadsDramAt76GBPerSecond) {
    const double cycles = cycles_per_tensor_load(all_shires, only_first_harts, data, 15, 1024);
    expect_near("dram GB/s", 1024 * 1024 / cycles * clock_rate / 1e9, 76);
}

TEST(EtTiming, TheShiresReadTheirScratchpadsAt128BytesACycle) {
    expect_near("scratchpad B/cycle", 32 * 1024 / cycles_per_tensor_load(1, only_first_harts, scratchpad, 15, 0, 256),
                128);
}

TEST(EtTiming, TheL3Delivers980GBPerSecond) {
    // A shire's minions read 1 MB in turn, which is twice its L2.
    const auto setup = [](Program& p) {
        p.i(0x13, 7, id, id, 0x3f);
        p.set(stride, 64);
    };
    const double cycles = cycles_per_round(all_shires, only_first_harts, 1, setup, [](Program& p) {
        p.set_per_hart(t0, lines_from(data, 0, 16), 14);
        for (int i = 0; i < 32; ++i) {
            p.write_csr_from(tensor_load, t0);
            p.add_constant(t0, t0, 1024);
        }
    });
    expect_near("l3 GB/s", 32 * 1024 * 1024 / cycles * clock_rate / 1e9, 980, 0.1);
}

TEST(EtTiming, ALoneMinionLoadsSixteenLinesIn160CyclesFromTheL2AndALineIn45FromDram) {
    expect_near("l2 tensor load", cycles_per_tensor_load(1, only_one_hart, data, 0, 0), 160);
    expect_near("dram tensor line", cycles_per_tensor_load(1, only_one_hart, data, 0, 1024) / 16, 45);
}

TEST(EtTiming, ADependentLoadTakesAsLongAsItsLevel) {
    const auto latency = [](uint64_t lines, uint32_t rounds) {
        Bench bench({.timing = true});
        for (uint64_t line = 0; line < lines; ++line) {
            bench.put<uint64_t>(data + 64 * line, {data + (line + 1) % lines * 64});
        }
        const auto cycles = [&](uint32_t count) {
            Program p;
            p.dismiss(only_one_hart);
            p.repeat(count, [&] {
                for (int i = 0; i < 64; ++i) {
                    p.i(0x03, 3, a0, a0, 0);
                }
            });
            return static_cast<double>(bench.complete(p));
        };
        return (cycles(2 * rounds) - cycles(rounds)) / rounds / 64;
    };
    expect_near("l1 latency", latency(8, 4), 5.25);
    expect_near("l2 latency", latency(64, 4), 47);
    expect_near("l3 latency", latency(16384, 256), 165);
    expect_near("dram latency", latency(512, 4), 290);
}

TEST(EtTiming, TheMatrixEngineReachesItsMeasuredRates) {
    const auto rate = [](Type type, double depth) {
        const auto setup = [&](Program& p) {
            p.set(stride, 64);
            p.set(s0, streamed | lines_from(data + 1024, 0, 16));
            p.set(t0, lines_from(data, 0, 16));
            p.set(t1, lines_from(data, 16, 16));
            p.set(a0, product_of(type, 16, 16, 16, 0, 0) | b_streamed);
            p.set(a1, product_of(type, 16, 16, 16, 16, 0) | b_streamed);
        };
        // Half of a shire's minions. All 32 reach the int8 rate only on tiles that they share, through a way of
        // merging reads that is not modelled.
        const double cycles = cycles_per_round(1, 0x21, 8, setup, [](Program& p) {
            for (const uint32_t buffer : {0, 1}) {
                p.write_csr_from(tensor_load, t0 + buffer);
                p.write_csr_from(tensor_load, s0);
                p.wait(load0);
                p.write_csr_from(tensor_product, a0 + buffer);
            }
        });
        return 1024 * 2 * (2 * 16 * 16 * depth) / cycles * clock_rate / 1e12;
    };
    expect_near("f32 TFLOPS", rate(f32, 16), 9.5);
    expect_near("f16 TFLOPS", rate(f16, 32), 19.0);
    expect_near("int8 TOPS", rate(int8, 64), 71.8);
}

TEST(EtTiming, AProductFromTheScratchpadTakesLongerAndASmallerOneLess) {
    const auto cycles = [](Type type, uint64_t rows, uint64_t depth) {
        return cycles_per_round(
            1, only_one_hart, 8, [&](Program& p) { p.set(t0, product_of(type, rows, 16, depth, 0, 16)); },
            [](Program& p) { p.write_csr_from(tensor_product, t0); });
    };
    expect_near("f16 product", cycles(f16, 16, 16), 546);
    expect_near("int8 product", cycles(int8, 16, 16), 318);
    EXPECT_LT(cycles(f16, 8, 8), 546 / 3);
}

/// Per minion, with both of its harts running the instruction.
double cycles_per_instruction(const Part& instruction) {
    const auto setup = [](Program& p) { p.set_per_hart(t0, data, 12); };
    const auto round = [&](Program& p) {
        for (int i = 0; i < 256; ++i) {
            instruction(p);
        }
    };
    return cycles_per_round(1, 0x3e, 2, setup, round) / 512;
}

TEST(EtTiming, TwoHartsShareOneIssueSlotAndTwoMissHandlers) {
    expect_near("add", cycles_per_instruction([](Program& p) { p.add(t1, t2, t2); }), 0.5 / 0.375);
    expect_near("mul", cycles_per_instruction([](Program& p) { p.r(0x33, 0, 1, t1, t2, t2); }), 0.5 / 0.045);
    expect_near("jump", cycles_per_instruction([](Program& p) { p.word(0x0080'006f), p.word(0); }), 0.5 / 0.058);
    expect_near("flwl", cycles_per_instruction([](Program& p) { p.r(0x0b, 7, 0x08, 1, t0, 0); }), 0.5 / 0.022);
    expect_near("fswl", cycles_per_instruction([](Program& p) { p.r(0x0b, 7, 0x28, 1, t0, 0); }), 0.5 / 0.017);
    expect_near("fgwg", cycles_per_instruction([](Program& p) { p.r(0x0b, 7, 0x49, 1, 2, t0); }), 8 * 614.4 / 6.46,
                0.1);
    int32_t line = 0;
    expect_near("l1 miss", cycles_per_instruction([&](Program& p) { p.i(0x03, 2, t1, t0, ++line % 32 * 64); }),
                614.4 / 27.5, 0.1);
}

TEST(EtTiming, APrefetchHidesTheWayToDram) {
    const auto cycles = [](bool prefetches) {
        const auto setup = [](Program& p) {
            p.set(t0, data);
            p.set(t2, to_l2 << 58 | 4096);
        };
        return cycles_per_round(1, only_one_hart, 128, setup, [&](Program& p) {
            p.add(t1, t0, t2);
            p.write_csr_from(prefetches ? prefetch_lines : tensor_mask, t1);
            p.i(0x03, 2, t1, t0, 0);
            p.add(t0, t0, t1);
            p.add_constant(t0, t0, 64);
        });
    };
    EXPECT_GT(cycles(false), 290);
    EXPECT_LT(cycles(true), 80);
}

TEST(EtTiming, AShiresBarrierTakes233Cycles) {
    const auto setup = [](Program& p) {
        p.set(t1, ~0U);
        p.set(t2, 0x1'3ff4'00c0);
    };
    const double cycles = cycles_per_round(1, only_first_harts, 16, setup, [](Program& p) {
        p.join_barrier(t0, 32);
        p.if_zero(t0, false, [&] { p.s(0x23, 3, t2, t1, 0); });
        p.take_credit();
    });
    expect_near("shire barrier", cycles, 233);
}

TEST(EtTiming, TheChipsBarrierTakesAbout5000Cycles) {
    const double cycles = cycles_per_round(all_shires, only_first_harts, 8, nothing, [](Program& p) {
        p.join_barrier(t0, 32);
        p.if_zero(t0, false, [&] {
            p.add_globally(t0, data, t0);
            p.add_constant(t0, t0, 1);
            p.i(0x13, 7, t0, t0, 31);
            p.if_zero(t0, true, [&] {
                for (uint32_t shire = 0; shire < 32; ++shire) {
                    p.give_credits(shire, 0, ~0U);
                }
            });
        });
        p.take_credit();
    });
    expect_near("chip barrier", cycles, 5000, 0.1);
}

TEST(EtTiming, WithoutTimingNoCyclesAreCounted) {
    EXPECT_EQ(Bench().complete(Program()), 0U);
}

}  // namespace
}  // namespace npu::test::chip
