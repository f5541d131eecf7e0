// What single instructions compute, on values at the edges, and which of them trap.
#include <bit>
#include <cmath>

#include "unit/et/chip_bench.h"

namespace npu::test::chip {
namespace {

using Words = std::vector<uint32_t>;

constexpr uint32_t nan = 0x7fc0'0000;
constexpr uint32_t infinity = 0x7f80'0000;
constexpr uint32_t minus = 0x8000'0000;
constexpr uint32_t subnormal = 0x0040'0000;
constexpr uint32_t all = ~0U;

enum Rounding : uint32_t { nearest = 0, toward_zero = 1, down = 2, up = 3, away = 4, dynamic = 7 };

uint32_t of(float value) {
    return std::bit_cast<uint32_t>(value);
}

/// Runs `body` with a, b and c in f1 to f3, and gives as many lanes of f0 as `a` has. f0 starts as c.
Words lanes_after(const std::function<void(Program&)>& body, const Words& a, const Words& b = {0},
                  const Words& c = {0}) {
    Bench bench;
    Program p;
    p.dismiss(0x3f);
    uint64_t index = 0;
    for (const Words* operand : {&c, &a, &b, &c}) {
        bench.put(data + 32 * index, *operand);
        p.load_packed(index, data + 32 * index);
        ++index;
    }
    body(p);
    p.set_lane_mask(0xff);
    p.store_packed(0, output);
    bench.complete(p);
    return bench.get<uint32_t>(output, a.size());
}

Words binary(uint32_t funct3, uint32_t funct7, const Words& a, const Words& b) {
    return lanes_after([&](Program& p) { p.r(0x7b, funct3, funct7, 0, 1, 2); }, a, b);
}

Words unary(uint32_t funct3, uint32_t funct7, uint32_t selector, const Words& a) {
    return lanes_after([&](Program& p) { p.r(0x7b, funct3, funct7, 0, 1, selector); }, a);
}

uint64_t integer_after(const std::function<void(Program&)>& body) {
    Bench bench;
    bench.put<uint64_t>(data + 56, {0x8877'6655'4433'2211, 0xffee'ddcc'bbaa'9988});
    Program p;
    p.dismiss(0x3f);
    body(p);
    p.store(t0, output);
    bench.complete(p);
    return bench.get<uint64_t>(output, 1)[0];
}

TEST(EtInstruction, IntegerArithmeticFollowsTheSpecificationAtItsEdges) {
    struct Case {
        uint32_t opcode, funct3, funct7;
        int64_t a, b, expected;
    };
    for (const Case& c : std::initializer_list<Case>{{0x33, 0, 0x20, INT64_MIN, 1, INT64_MAX},
                                                     {0x33, 1, 0, 1, 65, 2},
                                                     {0x33, 2, 0, -1, 0, 1},
                                                     {0x33, 3, 0, -1, 0, 0},
                                                     {0x33, 5, 0, -1, 63, 1},
                                                     {0x33, 5, 0x20, -8, 2, -2},
                                                     {0x33, 1, 1, -2, INT64_MIN, 1},
                                                     {0x33, 2, 1, -2, INT64_MIN, -1},
                                                     {0x33, 3, 1, -1, -1, -2},
                                                     {0x33, 4, 1, INT64_MIN, -1, INT64_MIN},
                                                     {0x33, 4, 1, 7, 0, -1},
                                                     {0x33, 5, 1, 7, 0, -1},
                                                     {0x33, 6, 1, INT64_MIN, -1, 0},
                                                     {0x33, 6, 1, -7, 0, -7},
                                                     {0x33, 6, 1, -7, 2, -1},
                                                     {0x33, 7, 1, -1, 10, 5},
                                                     {0x3b, 0, 0, INT32_MAX, 1, INT32_MIN},
                                                     {0x3b, 1, 0, 1, 63, INT32_MIN},
                                                     {0x3b, 5, 0, -1, 1, INT32_MAX},
                                                     {0x3b, 4, 1, INT32_MIN, -1, INT32_MIN},
                                                     {0x3b, 5, 1, -2, 1, -2},
                                                     {0x3b, 6, 0x40, 0x1234, 0x5678, 0x7834}}) {
        const uint64_t result = integer_after([&](Program& p) {
            p.set(t1, c.a);
            p.set(t2, c.b);
            p.r(c.opcode, c.funct3, c.funct7, t0, t1, t2);
        });
        EXPECT_EQ(static_cast<int64_t>(result), c.expected) << c.opcode << " " << c.funct3 << " " << c.funct7;
    }
}

TEST(EtInstruction, LoadsExtendTheirValueAndMayCrossALine) {
    const uint64_t expected[] = {
        ~uint64_t{0x77}, ~uint64_t{0x7777}, ~uint64_t{0x5566'7777}, 0xeedd'ccbb'aa99'8888, 0x88, 0x8888, 0xaa99'8888};
    for (uint32_t funct3 = 0; funct3 < 7; ++funct3) {
        const uint64_t result = integer_after([&](Program& p) {
            p.load(t0, data);
            p.i(0x03, funct3, t0, spare, 63);
        });
        EXPECT_EQ(result, expected[funct3]) << funct3;
    }
}

TEST(EtInstruction, AnAtomicGivesTheOldValueAndLeavesTheNew) {
    const std::pair<uint32_t, uint32_t> cases[] = {{0x01, 0xbbaa'998d}, {0x05, 5}, {0x11, 0xbbaa'998d}, {0x31, 0},
                                                   {0x41, 0xbbaa'9988}, {0x51, 5}, {0x61, 5},           {0x79, 5}};
    for (const auto& [funct7, expected] : cases) {
        const uint64_t result = integer_after([funct7 = funct7](Program& p) {
            p.set(stride, 0xbbaa'9988);
            p.set(t1, 5);
            p.set(t2, data + 64);
            p.r(0x3b, 2, funct7, s0, t2, t1);
            p.i(0x03, 6, t0, t2, 0);
            p.i(0x13, 1, s0, s0, 32);
            p.add(t0, t0, s0);
        });
        EXPECT_EQ(result, 0xbbaa'9988'0000'0000 + expected) << funct7;
    }
}

TEST(EtInstruction, SubnormalsAreZeroAndThereIsOneNaN) {
    EXPECT_EQ(binary(dynamic, 8, {subnormal, of(0x1p-126F), infinity, 0xffc1'2345}, {of(4), of(-0.5F), 0, of(1)}),
              (Words{0, minus, nan, nan}));
    EXPECT_EQ(binary(2, 0x50, {subnormal, nan}, {minus, nan}), (Words{all, 0}));
}

TEST(EtInstruction, MinimumAndMaximumPreferNumbersAndOrderTheZeros) {
    const Words a{nan, of(1), 0xffc1'2345, 0, minus, subnormal, of(-2)};
    const Words b{of(3), nan, nan, minus, 0, of(-1), of(5)};
    EXPECT_EQ(binary(0, 0x14, a, b), (Words{of(3), of(1), nan, minus, minus, of(-1), of(-2)}));
    EXPECT_EQ(binary(1, 0x14, a, b), (Words{of(3), of(1), nan, 0, 0, 0, of(5)}));
}

TEST(EtInstruction, MultiplyAddsRoundOnceAndHaveTheirFourSigns) {
    const float expected[] = {0x1p-24F, 2 + 0x1p-10F, -2 - 0x1p-10F, -0x1p-24F};
    for (uint32_t form = 0; form < 4; ++form) {
        const Words a{of(1 + 0x1p-12F)};
        EXPECT_EQ(
            lanes_after([&](Program& p) { p.r(0x5b, dynamic, 3 << 2 | form, 0, 1, 2); }, a, a, {of(-1 - 0x1p-11F)}),
            Words{of(expected[form])});
    }
}

TEST(EtInstruction, ArithmeticRoundsAsTheInstructionOrTheRegisterSays) {
    const Words a{of(1), of(-1)};
    const Words b{of(0x1p-30F), of(-0x1p-30F)};
    EXPECT_EQ(binary(up, 0, a, b), (Words{of(1) + 1, of(-1)}));
    const auto round_down = [](Program& p) {
        p.write_csr(rounding_mode, down);
        p.r(0x7b, dynamic, 0, 0, 1, 2);
    };
    EXPECT_EQ(lanes_after(round_down, a, b), (Words{of(1), of(-1) + 1}));
}

TEST(EtInstruction, ConversionsToIntegersRoundAndSaturate) {
    const Words a{of(2.5F), of(-2.5F), of(0.49999997F), of(3e9F), of(-3e9F), of(5e9F), nan};
    EXPECT_EQ(unary(nearest, 0x60, 0, a), (Words{2, -2U, 0, INT32_MAX, minus, INT32_MAX, INT32_MAX}));
    EXPECT_EQ(unary(away, 0x60, 0, a), (Words{3, -3U, 0, INT32_MAX, minus, INT32_MAX, INT32_MAX}));
    EXPECT_EQ(unary(up, 0x60, 1, a), (Words{3, 0, 1, 3'000'000'000, 0, all, all}));
    EXPECT_EQ(unary(down, 0x2c, 1, {of(-2.5F), of(0.5F), infinity}), (Words{of(-3), 0, infinity}));
    EXPECT_EQ(unary(nearest, 0x68, 1, {all, 7}), (Words{of(0x1p32F), of(7)}));
    EXPECT_EQ(unary(toward_zero, 0x68, 0, {INT32_MAX, all}), (Words{of(0x1p31F) - 1, of(-1)}));
}

TEST(EtInstruction, SubnormalHalvesVanishInBothDirections) {
    EXPECT_EQ(unary(0, 0x68, 10, {0x1234'3c00, 0x03ff, 0x8001, 0x0400, 0xfe01, 0x7c00, 0xc000, 0x4200}),
              (Words{of(1), 0, minus, of(0x1p-14F), nan, infinity, of(-2), of(3)}));
    EXPECT_EQ(unary(0, 0x6c, 9, {of(1), of(-3e-5F), of(0x1.ffep-15F), of(0x1.ffcp-15F), of(1e5F), 0xffc1'2345}),
              (Words{0x3c00, 0x8000, 0x0400, 0, 0x7c00, 0x7e00}));
}

TEST(EtInstruction, TheTranscendentalUnitWorksInBaseTwo) {
    EXPECT_EQ(unary(0, 0x2c, 4, {of(3), of(-200), minus | infinity}), (Words{of(8), 0, 0}));
    EXPECT_EQ(unary(0, 0x2c, 3, {of(8), subnormal, of(-1)}), (Words{of(3), minus | infinity, nan}));
    EXPECT_EQ(unary(0, 0x2c, 7, {of(4), minus}), (Words{of(0.25F), minus | infinity}));
    EXPECT_EQ(unary(0, 0x2c, 2, {of(-2.25F), infinity}), (Words{of(-0.25F), 0}));
    EXPECT_EQ(unary(1, 0x70, 0, {minus | infinity, of(-1), minus, subnormal, infinity, infinity + 1, nan}),
              (Words{1, 2, 8, 32, 128, 256, 512}));
}

TEST(EtInstruction, PackedIntegersShiftCompareAndMultiplyByTheirSign) {
    const Words a{minus, 6, all};
    const Words b{32, 1, 4};
    EXPECT_EQ(binary(1, 0x03, a, b), (Words{0, 12, -16U}));
    EXPECT_EQ(binary(5, 0x03, a, b), (Words{0, 3, all >> 4}));
    EXPECT_EQ(binary(5, 0x07, a, b), (Words{all, 3, all}));
    EXPECT_EQ(binary(1, 0x0b, a, b), (Words{-16U, 0, all}));
    EXPECT_EQ(binary(2, 0x0b, a, b), (Words{16, 0, 3}));
    EXPECT_EQ(binary(1, 0x53, a, b), (Words{all, 0, all}));
    EXPECT_EQ(binary(3, 0x53, b, a), (Words{all, all, all}));
    EXPECT_EQ(unary(7, 0x27, 28, a), (Words{-8U, 0, all}));
    EXPECT_EQ(unary(3, 0x03, 0, {minus, 200, all}), (Words{0x80, 0x7f, 0xff}));
    EXPECT_EQ(lanes_after([](Program& p) { p.r(0x3f, 0, 31 << 2 | 2, 0, 1, 24); }, a), (Words{minus - 8, -2U, -9U}));
}

TEST(EtInstruction, PacksAndSwizzlesMoveAcrossLanes) {
    const Words a{0x10100, 0x10101, 0x10102, 0x10103, 0x10104, 0x10105, 0x10106, 0x10107};
    EXPECT_EQ(unary(0, 0x13, 0, a), (Words{0x0302'0100, 0x0706'0504, 0x0302'0100, 0x0706'0504, 0x0302'0100, 0x0706'0504,
                                           0x0302'0100, 0x0706'0504}));
    EXPECT_EQ(unary(1, 0x13, 0, a), (Words{0x0101'0100, 0x0103'0102, 0x0105'0104, 0x0107'0106, 0x0101'0100, 0x0103'0102,
                                           0x0105'0104, 0x0107'0106}));
    EXPECT_EQ(unary(0x1b & 7, 0x73, 0x1b >> 3, a), (Words{a[3], a[2], a[1], a[0], a[7], a[6], a[5], a[4]}));
    EXPECT_EQ(lanes_after([](Program& p) { p.word(0x3eaa'a01f); }, {0}), Words{of(1.0F / 3)});
}

TEST(EtInstruction, TheMaskKeepsLanesAndAScalarWriteClearsThem) {
    const Words a{of(1), of(2), of(3)};
    const Words old{7, 8, 9};
    const auto add_where_less = [](Program& p) {
        p.r(0x7b, 5, 0x50, 0, 1, 2);
        p.r(0x7b, dynamic, 0, 0, 1, 1);
    };
    EXPECT_EQ(lanes_after(add_where_less, a, {0, of(5), 0}, old), (Words{7, of(4), 9}));
    EXPECT_EQ(lanes_after([](Program& p) { p.r(0x53, dynamic, 0, 0, 1, 1); }, a, a, old), (Words{of(2), 0, 0}));
    const auto load_one_lane = [](Program& p) {
        p.set_lane_mask(4);
        p.load_packed(0, data + 32);
    };
    EXPECT_EQ(lanes_after(load_one_lane, a, a, old), (Words{7, 8, of(3)}));
}

TEST(EtInstruction, GathersExtendTheSignAndScattersCutTheValue) {
    const Words offsets{-2U, 2, 0};
    const Words table{0x8001'7002, 0x0003'f004};
    for (const uint32_t funct7 : {0x28, 0x44, 0x45}) {
        const auto gather = [&](Program& p) {
            p.set(t0, data + 68);
            p.r(0x0b, funct7 == 0x28 ? 1 : 7, funct7, 0, 1, t0);
        };
        EXPECT_EQ(lanes_after(gather, offsets, table), (Words{0xffff'8001, 3, 0xffff'f004}));
    }
    const auto scatter = [](Program& p) {
        p.set_lane_mask(3);
        p.set(t0, output + 68);
        p.r(0x0b, 7, 0x65, 2, 1, t0);
        p.load_past_l1(0, output + 64, true);
    };
    EXPECT_EQ(lanes_after(scatter, offsets, table), (Words{0x7002'0000, 0xf004'0000, 0}));
    const auto gather_in_block = [](Program& p) {
        p.set(t0, data + 64 + 31);
        p.set(t1, 0 | 1 << 5 | 4 << 10);
        p.r(0x0b, 1, 0x04, 0, t1, t0);
    };
    EXPECT_EQ(lanes_after(gather_in_block, offsets, table), (Words{0, 2, 0xffff'ff80}));
}

TEST(EtInstruction, WhatTheSiliconLacksTrapsWithItsCause) {
    const std::pair<uint32_t, uint64_t> cases[] = {
        {0x1820'f053, 30},  // fdiv.s
        {0x5800'f053, 30},  // fsqrt.s
        {0xc020'f053, 30},  // fcvt.l.s
        {0xd030'f053, 30},  // fcvt.s.lu
        {0x1820'f07b, 30},  // fdiv.ps
        {0x0000'100f, 30},  // fence.i
        {0x0000'202f, 2},   // amoadd.w
        {0x0220'f053, 2},   // fadd.d
        {0xc000'2073, 2},   // rdcycle
        {0x83f0'1073, 2},   // a tensor load, on a minion's second hart
        {0x0000'0000, 2},  {0x0010'0073, 3},
    };
    for (const auto& [word, cause] : cases) {
        Program p;
        p.on_hart(3, [&p, word = word] { p.word(word); });
        const LaunchResult result = Bench().run(p);
        expect_stop(result, Kind::Trapped, 3, p.last_pc(), word, "cause " + std::to_string(cause));
        EXPECT_EQ(result.cause, cause);
    }
}

TEST(EtInstruction, AMisalignedAccessPastTheL1AndAJumpOutOfMemoryTrap) {
    Program load;
    load.on_hart(0, [&] { load.load_past_l1(0, data + 4, true); });
    expect_stop(Bench().run(load), Kind::Trapped, 0, load.last_pc(), data + 4, "cause 5");
    Program jump;
    jump.on_hart(0, [&] { jump.word(0x8067); });
    expect_stop(Bench().run(jump), Kind::Trapped, 0, jump.last_pc(), 0, "cause 1");
}

TEST(EtInstruction, WhatIsNotModelledIsRefusedByName) {
    const std::pair<uint32_t, const char*> cases[] = {
        {0x0001'0001, "compressed"}, {0x0600'400b, "packed atomics"}, {0x0010'22f3, "control register"}};
    for (const auto& [word, text] : cases) {
        Program p;
        p.word(word);
        const LaunchResult result = Bench().run(p);
        EXPECT_EQ(result.kind, Kind::Violation);
        EXPECT_NE(result.message.find(text), std::string::npos) << result.message;
    }
}

}  // namespace
}  // namespace npu::test::chip
