// The Tensix coprocessor alone: its arithmetic, hazards, refusals and timing, as both chips.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <functional>
#include <random>

#include "support/property.h"
#include "unit/tensix/simulator/coprocessor_bench.h"

namespace npu::sim::tensix {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using Bench = CoprocessorBench;

class Coprocessors : public testing::TestWithParam<bool> {
protected:
    /// What stops a program on a coprocessor that has been set up. Empty if nothing does.
    static std::string fault_of(const std::function<void(Bench&)>& program) {
        Bench bench({.blackhole = GetParam()});
        bench.start();
        try {
            program(bench);
        } catch (const CoreFault& fault) {
            return (fault.kind == CoreFault::Kind::Hazard ? "hazard: " : "refused: ") + std::string(fault.what());
        }
        return {};
    }

    /// A program must pass with its wait, and without it be a hazard for this reason.
    static void expect_needs_wait(const std::string& reason, const std::function<void(Bench&, bool)>& program) {
        EXPECT_EQ(fault_of([&](Bench& bench) { program(bench, true); }), "");
        EXPECT_THAT(fault_of([&](Bench& bench) { program(bench, false); }),
                    AllOf(testing::StartsWith("hazard"), HasSubstr(reason)));
    }

    /// The same for an instruction that waits between two others.
    static void expect_needs(uint32_t first, uint32_t wait, uint32_t second, const std::string& reason) {
        expect_needs_wait(reason, [&](Bench& bench, bool waits) {
            bench.set_input(Bench::kDst, Bench::kFp32, Bench::kFp32, 64);
            bench.issue({first});
            if (waits) {
                bench.issue({wait});
            }
            bench.issue({second});
        });
    }

    static void unpack_factors(Bench& bench, const std::vector<float>& a, const std::vector<float>& b,
                               Bench::Format format = Bench::kTf32) {
        bench.put(Bench::kInputA, a);
        bench.put(Bench::kInputB, b);
        bench.set_formats(format, format);
        bench.issue({bench.set_input(Bench::kSourceA, Bench::kFp32, format, 256)});
        bench.issue({bench.set_input(Bench::kSourceB, Bench::kFp32, format, 128)});
    }

    /// `start`, plus the first elements of a column of SrcA times those of a row of SrcB.
    static float dot(const std::vector<float>& column, std::vector<float> row, unsigned phases, float start = 0) {
        Bench bench({.blackhole = GetParam()});
        bench.start();
        bench.put(Bench::kInputA, std::vector{start});
        bench.issue({bench.set_input(Bench::kDst, Bench::kFp32, Bench::kFp32, 128)});
        bench.drain();
        std::vector<float> a(256);
        for (size_t k = 0; k < column.size(); ++k) {
            a[k * 16] = column[k];
        }
        row.resize(128);
        unpack_factors(bench, a, row);
        for (unsigned phase = 0; phase < phases; ++phase) {
            bench.issue({bench.multiply(0, true)});
        }
        return bench.read_dst<float>(4)[0];
    }

    /// LReg 2 after an instruction, with these in LRegs 0, 1 and 2.
    static uint32_t vector_result(uint32_t instruction, uint32_t first, uint32_t second = 0, uint32_t third = 0) {
        Bench bench({.blackhole = GetParam()});
        bench.start();
        uint32_t to = 0;
        for (const uint32_t value : {first, second, third}) {
            bench.issue({0x7100'0000 | to << 20 | value >> 16, 0x710a'0000 | to << 20 | (value & 0xffff)});
            ++to;
        }
        bench.issue({instruction, Bench::kVectorNop, Bench::store(2, 0)});
        return bench.read_dst<uint32_t>(4)[0];
    }

    static uint32_t multiply_add(float a, float b, float c) {
        return vector_result(Bench::multiply_add(2, 0, 1, 2), bits(a), bits(b), bits(c));
    }

    static uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

    void SetUp() override { bench.start(); }

    Bench bench{{.blackhole = GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(, Coprocessors, testing::Bool(),
                         [](const auto& info) { return info.param ? "Blackhole" : "Wormhole"; });

// Arithmetic

TEST_P(Coprocessors, MultiplySmallIntegersExactlyInBothFormats) {
    std::vector<float> a(256);
    std::vector<float> b(128);
    std::vector<float> expected(128);
    for (size_t i = 0; i < a.size(); ++i) {
        a[i] = static_cast<float>(i * 7 % 13) - 6;
        b[i / 2] = static_cast<float>(i * 5 % 11) - 5;
    }
    for (size_t i = 0; i < expected.size() * 16; ++i) {
        expected[i / 16] += b[i / 256 * 16 + i % 16] * a[i % 16 * 16 + i / 16 % 16];
    }
    for (const Bench::Format format : {Bench::kFp16, Bench::kTf32}) {
        unpack_factors(bench, a, b, format);
        bench.issue({Bench::kClearDst, bench.multiply(0), Bench::kReleaseBanks});
        EXPECT_EQ(bench.read_dst<float>(8), expected);
    }
    EXPECT_EQ(bench.unit.counters().matrix_cycles, 2);
}

TEST_P(Coprocessors, AddOnePairOfSlicesInEachPhaseAndNeverSourceAsLastBit) {
    const float a = 1 + 0x1p-5F + 0x1p-10F;
    const float b = 1 + 0x1p-7F;
    EXPECT_EQ(dot({a}, {b}, 1), 1);
    EXPECT_EQ(dot({a}, {b}, 2), 1 + 0x1p-5F);
    EXPECT_EQ(dot({a}, {b}, 3), 1 + 0x1p-5F + 0x1p-7F);
    EXPECT_EQ(dot({a}, {b}, 4), (1 + 0x1p-5F) * b);
}

TEST_P(Coprocessors, RoundProductsToTheLargestOfTheirGroupOfEightAtAnyScale) {
    for (const float scale : {1.0F, 0x1p80F, 0x1p-80F}) {
        EXPECT_EQ(dot({scale, scale}, {1, 0x1p-11F}, 1), (1 + 0x1p-10F) * scale);
        EXPECT_EQ(dot({scale, scale}, {1, -0x1p-11F}, 1), (1 - 0x1p-10F) * scale);
        EXPECT_EQ(dot({scale, scale}, {1, 0x1p-12F}, 1), scale);
        EXPECT_EQ(dot({scale, 0, 0, 0, 0, 0, 0, 0, scale}, {1, 0, 0, 0, 0, 0, 0, 0, 0x1p-12F}, 1),
                  (1 + 0x1p-12F) * scale);
    }
}

TEST_P(Coprocessors, GetASumOfMinusOneUnitWrongOnlyOnWormhole) {
    EXPECT_EQ(dot({1}, {1}, 1, -1 - 0x1p-23F), GetParam() ? -0x1p-23F : -16);
}

TEST_P(Coprocessors, KeepThreeExtraBitsOfAProductAndFlushSubnormals) {
    EXPECT_EQ(multiply_add(3, -4, 5), bits(-7));
    EXPECT_EQ(multiply_add(1 + 0x1p-12F, 1 + 0x1p-12F, -1), bits(0x1p-11F + 0x1p-24F));
    EXPECT_EQ(multiply_add(1 + 0x1p-15F, 1 + 0x1p-15F, -1), bits(0x1p-14F + 0x1p-26F));
    EXPECT_EQ(multiply_add(0x1p-130F, 0x1p100F, 0), 0);
    EXPECT_EQ(multiply_add(-0x1p-64F, 0x1p-63F, 0), GetParam() ? bits(-0.0F) : 0);
    EXPECT_EQ(multiply_add(0x1p100F, -0x1p100F, 1), bits(-INFINITY));
    EXPECT_EQ(multiply_add(INFINITY, 0, 0), GetParam() ? 0x7fc0'0000 : 0x7f80'0001);
}

TEST_P(Coprocessors, WorkOnTheBitsOfLanes) {
    EXPECT_EQ(vector_result(0x7700'0020, bits(0.25F)), -2U);                  // SFPEXEXP
    EXPECT_EQ(vector_result(0x7800'0020, bits(1.5F)), 0xc0'0000);             // SFPEXMAN
    EXPECT_EQ(vector_result(0x7600'3021, bits(-1.5F)), bits(-12));            // SFPDIVP2
    EXPECT_EQ(vector_result(0x8200'0020, bits(1.5F), 0, 129), bits(6));       // SFPSETEXP
    EXPECT_EQ(vector_result(0x7900'0026, 5, 0, 7), -2U);                      // SFPIADD
    EXPECT_EQ(vector_result(0x7a00'0020, -4U, 0, 0x8000'0000), 0x0800'0000);  // SFPSHFT
    EXPECT_EQ(vector_result(0x8100'0020, 0x01ff'ffff), 7);                    // SFPLZ
    EXPECT_EQ(vector_result(0x9000'0020, 0x8000'0003), bits(-3));             // SFPCAST
    EXPECT_EQ(vector_result(0x9200'0021, bits(-2), 0, bits(-1)), bits(-2));   // SFPSWAP
    EXPECT_EQ(vector_result(0x9400'0f23, 0), 14);                             // SFPSHFT2 of the lane numbers
}

TEST_P(Coprocessors, StoreOnlyEnabledLanesInEveryOtherColumn) {
    bench.issue({Bench::store(9, 0), Bench::store(9, 2), 0x7b00'0f06, Bench::store(10, 2)});
    std::vector<float> expected(64);
    expected[1] = 1;
    EXPECT_EQ(bench.read_dst<float>(4), expected);
}

TEST_P(Coprocessors, UnpackBfp8AndTransposeIt) {
    std::vector<uint8_t> tile(16 + 256);
    tile[2] = 128;
    tile[16 + 2 * 16 + 1] = 0x80 | 24;
    bench.put(Bench::kInputA, tile);
    bench.issue({bench.set_input(Bench::kTransposedA, Bench::kBfp8, Bench::kBfp8, 256), 0x1200'2000});
    std::vector<float> expected(64);
    expected[16 + 2] = -0.75F;
    EXPECT_EQ(bench.read_dst<float>(4), expected);
}

TEST_P(Coprocessors, PackByDroppingBitsOrByAdding) {
    bench.put(Bench::kInputA, std::vector{1 + 0x1.fp-10F, -1e9F, 1e-9F});
    bench.issue({bench.set_input(Bench::kDst, Bench::kFp32, Bench::kFp32, 64)});
    bench.set_output(Bench::kFp16);
    const std::vector<uint16_t> halves = bench.read_dst<uint16_t>(4);
    EXPECT_THAT(std::vector(halves.begin(), halves.begin() + 3), testing::ElementsAre(0x3c01, 0xffff, 0));
    bench.put(Bench::kOutput, std::vector{0.0F, 3e9F});
    bench.set_output(Bench::kFp32, true);
    EXPECT_EQ(bench.read_dst<float>(4)[1], 2e9F);
}

TEST_P(Coprocessors, GiveTheSameBitsWithoutAvx2AndWithDelays) {
    const auto run = [](Coprocessor::Options options, int spread) {
        options.blackhole = GetParam();
        Bench bench(options);
        bench.start();
        std::mt19937 random(spread);
        std::vector<float> values(256);
        for (float& value : values) {
            const float significand = static_cast<float>(random() % 65536) / 32768 - 1;
            value = std::ldexp(significand, -static_cast<int>(random() % spread));
        }
        unpack_factors(bench, values, values);
        for (int phase = 0; phase < 4; ++phase) {
            bench.issue({bench.multiply(0, true)});
        }
        bench.issue({Bench::stall(bench.matrix()), Bench::load(0, 0), Bench::load(1, 2), Bench::load(2, 4),
                     Bench::multiply_add(0, 0, 1, 2), Bench::kVectorNop, Bench::store(0, 6)});
        return bench.read_dst<uint32_t>(8);
    };
    for (const int spread : {4, 30, 100}) {
        EXPECT_EQ(run({}, spread), run({.seed = 5, .portable = true}, spread));
    }
}

// Hazards

TEST_P(Coprocessors, FlagTwoUnitsOnTheSameRowsOfDst) {
    const uint32_t unpackers = Bench::stall(Bench::kUnpackers);
    const uint32_t vector = Bench::stall(bench.vector());
    expect_needs(Bench::kUnpackA, unpackers, Bench::load(0, 0),
                 "thread 1, SFPLOAD (0x70040000): it uses Dst rows 0 to 3, which unpacker 0 may still be writing");
    expect_needs(Bench::kClearDst, Bench::stall(bench.matrix()), Bench::load(0, 0), "matrix unit may still be writing");
    expect_needs(Bench::store(9, 0), vector, bench.pack(), "vector unit may still be writing");
    expect_needs(Bench::load(0, 0), vector, Bench::kUnpackA, "vector unit may still be reading");
    expect_needs(bench.pack(), Bench::stall(bench.packers()), Bench::kClearDst, "packer may still be reading");
    EXPECT_EQ(fault_of([](Bench& bench) { bench.issue({Bench::store(9, 4), bench.pack()}); }), "");
}

TEST_P(Coprocessors, CountAWaitOnlyOnceItHasBlockedSomething) {
    expect_needs_wait("vector unit may still be writing", [](Bench& bench, bool blocks_packer) {
        bench.issue({Bench::store(9, 0), Bench::stall(bench.vector(), blocks_packer ? 4 : 0x40), bench.pack()});
    });
}

TEST_P(Coprocessors, PassOnThroughASemaphoreOnlyWhatWasWaitedFor) {
    for (const int left_out : {0, 1, 2, 3}) {
        expect_needs_wait("Dst rows 0 to 3", [&](Bench& bench, bool waits) {
            const auto wait = [&](int number, uint32_t word) {
                return waits || number != left_out ? word : Bench::kScalarNop;
            };
            bench.issue({Bench::store(9, 0), wait(0, Bench::stall(bench.vector())), Bench::kPost});
            bench.thread = 2;
            bench.issue(
                {wait(1, Bench::kWhileZero), bench.pack(), wait(2, Bench::stall(bench.packers())), Bench::kGet});
            bench.thread = 1;
            bench.issue({wait(3, Bench::kWhileFull), Bench::store(9, 0)});
        });
    }
}

TEST_P(Coprocessors, FlagASemaphoreThatLeavesItsRange) {
    expect_needs(Bench::kPost, Bench::kGet, Bench::kPost, "semaphore 0 overflows");
    expect_needs(Bench::kScalarNop, Bench::kPost, Bench::kGet, "semaphore 0 underflows");
}

TEST_P(Coprocessors, FlagConfigurationThatChangesTooEarlyOrTooLate) {
    const uint32_t write_base = 0xb000'0000 | bench.pick(76, 64);
    const uint32_t write_address = 0xb000'0000 | bench.pick(69, 57);
    expect_needs(Bench::kUnpackA, Bench::stall(Bench::kUnpackers), write_base, "unpacker 0 may still be using");
    expect_needs(bench.pack(), Bench::stall(bench.packers()), write_address, "the packer may still be using");
    expect_needs(write_base, Bench::kScalarNop, Bench::kUnpackA, "straight after a WRCFG");
    expect_needs(0x4500'0000, Bench::stall(1), write_base, "SETDMAREG");
}

TEST_P(Coprocessors, FlagAResultThatIsReadInItsSecondCycle) {
    const uint32_t late = Bench::multiply_add(0, 10, 10, 10);
    expect_needs(late, Bench::kVectorNop, 0x7900'0104, "reads LReg 0");  // SFPIADD, by its VD
    expect_needs(late, Bench::kVectorNop, 0x9400'0013, "reads LReg 0");  // SFPSHFT2
    const std::string after_add = fault_of([&](Bench& bench) { bench.issue({late, Bench::store(0, 0)}); });
    const std::string after_rotation = fault_of([](Bench& bench) { bench.issue({0x9400'0013, 0x7c00'0230}); });
    EXPECT_EQ(after_add.empty(), GetParam()) << after_add;
    EXPECT_EQ(after_rotation.empty(), GetParam()) << after_rotation;
}

TEST_P(Coprocessors, FlagL1ThatAUnitMayStillBeUsing) {
    const auto after = [](bool packs, const std::function<void(L1&)>& access) {
        return [=](Bench& bench, bool waits) {
            const uint32_t unpack = bench.set_input(Bench::kDst, Bench::kFp32, Bench::kFp32, 64);
            bench.issue({packs ? bench.pack() : unpack, Bench::stall(Bench::kUnpackers | bench.packers())});
            bench.l1.check_load(Bench::kInputA);
            bench.l1.check_store(Bench::kOutput + 256);
            if (waits) {
                bench.drain();
            }
            access(bench.l1);
        };
    };
    expect_needs_wait("the packer may still be writing", after(true, [](L1& l1) { l1.check_load(Bench::kOutput); }));
    expect_needs_wait("unpacker 0 may still be reading", after(false, [](L1& l1) { l1.check_store(Bench::kInputA); }));
    expect_needs_wait("a NoC write touches",
                      after(true, [](L1& l1) { l1.claim(Bench::kOutput + 252, 4, L1::Access::Read, "a NoC write"); }));
}

TEST_P(Coprocessors, FlagUnpackingWhatTheNocOrThePackerMayStillBeWriting) {
    expect_needs_wait("the NoC may still be writing", [](Bench& bench, bool waits) {
        bench.l1.claim(Bench::kInputA, 64, L1::Access::Write, "a NoC read");
        if (waits) {
            bench.l1.release(Bench::kInputA, 64, L1::Access::Write);
        }
        bench.issue({bench.set_input(Bench::kSourceA, Bench::kFp16, Bench::kFp16, 16)});
    });
    expect_needs_wait("the packer may still be writing", [](Bench& bench, bool waits) {
        const uint32_t unpack = bench.set_input(Bench::kSourceA, Bench::kFp16, Bench::kFp16, 16);
        bench.configure(bench.pick(76, 64), Bench::kOutput / 16 - 1);
        bench.issue({bench.pack(), Bench::stall(waits ? bench.packers() : 1), unpack});
    });
}

TEST(L1Marks, OutliveTheWrapOfTheirEpochsOnlyWhileRecent) {
    L1 l1(64);
    l1.use(L1::kPacker, 1, 0, 16, {});
    l1.use(L1::kPacker, 4'000'000, 16, 16, {});
    l1.use(L1::kPacker, 5'000'000, 32, 16, {});
    EXPECT_NO_THROW(l1.check_load(0));
    EXPECT_THROW(l1.check_load(16), CoreFault);
    l1.retire({0, 0, 0, 4'000'000});
    EXPECT_NO_THROW(l1.check_load(16));
    EXPECT_THROW(l1.check_load(32), CoreFault);
}

TEST_P(Coprocessors, FlagStateThatWasNeverWritten) {
    for (const uint32_t instruction : {bench.pack(), Bench::kUnpackA, Bench::load(0, 0), Bench::kPost, 0x7c00'0a00U}) {
        EXPECT_THAT(fault_of([&](Bench& bench) {
                        bench.unit.reset();
                        bench.set_own(0, 0);
                        bench.issue({instruction});
                    }),
                    HasSubstr("its last user's"));
    }
    EXPECT_THAT(fault_of([](Bench& bench) { bench.issue({0x7c00'0c00}); }), HasSubstr("LReg 12, never written"));
}

// Refusals

TEST_P(Coprocessors, RefuseWhatIsNotModelled) {
    const auto refusal = [](uint32_t word) { return fault_of([&](Bench& bench) { bench.issue({word}); }); };
    EXPECT_THAT(refusal(0x0100'0000), AllOf(HasSubstr("refused"), HasSubstr("opcode is not modelled")));
    EXPECT_THAT(refusal(0x2608'0000), HasSubstr("MVMUL (0x26080000): bits 0x80000"));
    EXPECT_THAT(refusal(0x7002'0000), HasSubstr("mode"));
    EXPECT_THAT(refusal(0xb204'0000), HasSubstr("thread register 4 is not modelled"));
    EXPECT_THAT(fault_of([](Bench& bench) { bench.configure(1, 1); }),
                HasSubstr("bits 0x1 of configuration register 1"));
    EXPECT_THAT(fault_of([](Bench& bench) {
                    bench.configure(bench.pick(69, 57), Bench::kL1Bytes / 16 - 2);
                    bench.issue({bench.pack()});
                }),
                HasSubstr("outside L1"));
}

TEST_P(Coprocessors, RunOrStopWithAFaultOnAnyChangeToAProgram) {
    test::for_all(300, [] {
        const std::string fault = fault_of([](Bench& bench) {
            const uint32_t unpack = bench.set_input(Bench::kDst, Bench::kFp32, Bench::kFp32, 1024);
            const uint32_t wait = Bench::stall(Bench::kUnpackers | bench.packers() | bench.matrix() | bench.vector());
            bench.configure(test::one_of({12U, 44U, 57U, 60U, 64U, 69U, 72U, 76U, 84U, 152U, 180U}),
                            1U << test::below(20));
            for (const uint32_t word : {0x5020'0000U, unpack, Bench::store(9, 0), bench.pack(), 0x0400'0011U}) {
                bench.issue({word ^ (test::below(2) << test::below(24)), wait});
            }
        });
        RC_ASSERT(fault.empty() || fault.find("Tensix thread 1, ") != std::string::npos);
    });
}

// Blocking and timing

TEST_P(Coprocessors, HoldAThreadUntilAnotherReleasesIt) {
    bench.issue({Bench::kWhileZero});
    for (int i = 0; i < 32; ++i) {
        EXPECT_NE(bench.unit.push(1, Bench::kScalarNop, 100'000), Coprocessor::kNever);
    }
    EXPECT_EQ(bench.unit.push(1, Bench::kScalarNop, 100'000), Coprocessor::kNever);
    EXPECT_EQ(bench.unit.drain(1, 100'000), Coprocessor::kNever);
    EXPECT_THAT(bench.unit.blocked_on(1), HasSubstr("semaphore 0 is zero"));
    bench.unit.push(0, Bench::kPost, 200'000);
    EXPECT_NEAR(bench.unit.push(1, Bench::kScalarNop, 100'000), 200'005, 5);
    EXPECT_NEAR(bench.unit.drain(1, 100'000), 200'040, 5);
    bench.issue({bench.multiply(0)});
    EXPECT_THAT(bench.unit.blocked_on(1), HasSubstr("hand over a Src bank"));
}

TEST_P(Coprocessors, MultiplyOnceACycleUnlessABlockOfDstWasJustWritten) {
    unpack_factors(bench, {}, {});
    for (const uint32_t blocks : {8, 1}) {
        bench.issue({0x0400'0101});
        for (uint32_t i = 0; i < 16; ++i) {
            bench.issue({bench.multiply(i % blocks * 8)});
        }
        bench.drain();
        for (int i = 0; i < 10; ++i) {
            bench.issue({0x0400'0100});
        }
        EXPECT_NEAR(bench.drain(), blocks == 1 ? 800 : 160, 12);
    }
    EXPECT_EQ(bench.unit.counters().matrix_cycles, 320);
}

TEST_P(Coprocessors, MoveDataAtTheRatesOfTheirPorts) {
    const auto cycles_each = [&](std::initializer_list<uint32_t> instructions) {
        bench.drain();
        for (int i = 0; i < 100; ++i) {
            bench.issue(instructions);
        }
        return bench.drain() / 100;
    };
    const uint32_t a = bench.set_input(Bench::kSourceA, Bench::kFp16, Bench::kFp16, 1024) - Bench::kHandOver;
    const uint32_t b = bench.set_input(Bench::kSourceB, Bench::kFp16, Bench::kFp16, 1024) - Bench::kHandOver;
    EXPECT_EQ(cycles_each({a}), bench.pick(16, 32));
    EXPECT_EQ(cycles_each({a, b}), bench.pick(32, 64));
    bench.issue({0x5e20'3c00});
    EXPECT_EQ(cycles_each({a}), 2);
    EXPECT_EQ(cycles_each({Bench::load(0, 0)}), 1);
    EXPECT_EQ(cycles_each({bench.pack()}), bench.pick(4, 16));
    bench.set_output(Bench::kFp32, true);
    bench.issue({0x5180'000a});
    EXPECT_EQ(cycles_each({bench.pack()}), bench.pick(20, 80));
}

TEST_P(Coprocessors, AreDelayedAlikeForOneSeedAndDifferentlyForAnother) {
    const auto cycles = [](uint64_t seed) {
        Bench bench({.blackhole = GetParam(), .seed = seed});
        bench.start();
        for (int i = 0; i < 1000; ++i) {
            bench.issue({Bench::kVectorNop});
        }
        return bench.drain();
    };
    EXPECT_EQ(cycles(1), cycles(1));
    EXPECT_NE(cycles(1), cycles(2));
    EXPECT_THAT((std::vector{cycles(1), cycles(2)}), Each(testing::Gt(cycles(0))));
}

}  // namespace
}  // namespace npu::sim::tensix
