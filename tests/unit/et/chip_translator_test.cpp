// A launch without timing runs translated code, and one with timing interprets it. They must agree in every bit.
#include <algorithm>
#include <random>

#include "support/property.h"
#include "unit/et/chip_bench.h"

namespace npu::test::chip {
namespace {

/// Random instructions write only x1 to x15, so this one keeps pointing to the data.
constexpr uint32_t pointer = 20;

class Generator {
public:
    explicit Generator(uint32_t seed) : random_(seed) {}

    /// Many are zeros, subnormals, infinities or NaNs, as floats or as halves.
    uint32_t value() {
        const uint32_t bits = random_();
        return pick({bits, bits, bits & 0x807f'83ff, bits | 0x7f80'7c00, bits & 0x8000'001f, 0x7f80'0000U,
                     (bits & 0x81ff'ffff) | 0x3e00'0000});
    }

    void add_instruction(Program& p) {
        switch (below(12)) {
        case 0:
        case 1:
        case 2: add_integer(p); break;
        case 3:
        case 4: add_transfer(p); break;
        case 5: add_control(p); break;
        case 6: add_scalar(p); break;
        default: add_packed(p);
        }
    }

private:
    uint32_t below(uint32_t limit) { return random_() % limit; }
    uint32_t pick(std::initializer_list<uint32_t> choices) { return std::data(choices)[below(choices.size())]; }
    uint32_t x() { return below(16); }
    uint32_t f() { return below(32); }
    uint32_t rounding() { return pick({0, 7, 7, below(4)}); }
    int32_t offset() { return static_cast<int32_t>(below(256)) - 128; }

    void add_integer(Program& p) {
        switch (below(7)) {
        case 0: p.r(0x33, below(8), below(2), x(), x(), x()); break;
        case 1: p.r(pick({0x33, 0x3b}), pick({0, 5}), pick({0, 1, 0x20}), x(), x(), x()); break;
        case 2: p.i(0x13, pick({0, 2, 3, 4, 6, 7}), x(), x(), static_cast<int32_t>(below(4096))); break;
        case 3: p.r(pick({0x13, 0x1b, 0x3b}), 1, 0, x(), x(), x()); break;
        case 4: p.i(0x13, 5, x(), x(), static_cast<int32_t>(below(64) | pick({0, 0x400}))); break;
        case 5: p.r(0x1b, pick({0, 5}), pick({0, 0x20}), x(), x(), f()); break;
        default: p.word((random_() & 0xffff'f780) | pick({0x17, 0x37}));
        }
    }

    void add_transfer(Program& p) {
        switch (below(6)) {
        case 0: p.i(0x03, below(7), x(), pointer, offset()); break;
        case 1: p.s(0x23, below(4), pointer, x(), offset()); break;
        case 2: p.i(0x07, pick({2, 5}), f(), pointer, offset()); break;
        case 3: p.i(0x0b, pick({0, 2}), f(), pointer, offset()); break;
        case 4: p.s(0x27, pick({2, 5}), pointer, f(), offset()); break;
        default: p.s(0x0b, 6, pointer, f(), offset());
        }
    }

    void add_control(Program& p) {
        switch (below(5)) {
        case 0: p.set_lane_mask(pick({0xff, 0xff, below(256)})); break;
        case 1: p.write_csr(rounding_mode, pick({0, 0, below(4)})); break;
        case 2: p.word(0x0080'006f | x() << 7); break;
        case 3:
            p.word(0x17 | spare << 7);
            p.i(0x67, 0, x(), spare, 12);
            break;
        default: p.r(0x63, pick({0, 1, 4, 5, 6, 7}), 0, 8, x(), x());
        }
        add_integer(p);  // Which a jump skips.
    }

    void add_scalar(Program& p) {
        switch (below(5)) {
        case 0: p.r(0x53, rounding(), pick({0, 4, 8}), f(), f(), f()); break;
        case 1: p.r(pick({0x43, 0x47, 0x4b, 0x4f}), rounding(), f() << 2, f(), f(), f()); break;
        case 2: p.r(0x53, below(3), 0x10, f(), f(), f()); break;
        case 3: p.r(0x53, 0, pick({0x70, 0x78}), x(), x(), 0); break;
        default: p.r(0x7b, pick({0, 2}), 0x70, x(), f(), below(8));
        }
    }

    void add_packed(Program& p) {
        switch (below(11)) {
        case 0: p.r(0x7b, rounding(), pick({0, 4, 8}), f(), f(), f()); break;
        case 1: p.r(0x5b, rounding(), below(128), f(), f(), f()); break;
        case 2: p.r(0x7b, pick({0, 1, 4, 5, 6, 7}), 0x03, f(), f(), f()); break;
        case 3: p.r(0x7b, pick({0, 5}), 0x07, f(), f(), f()); break;
        case 4: p.r(0x7b, below(3), pick({0x0b, 0x10, 0x17}), f(), f(), f()); break;
        case 5: p.r(0x7b, pick({1, 5, 7}), pick({0x27, 0x73}), f(), f(), f()); break;
        case 6: p.r(0x3f, below(3), f() << 2 | 2, f(), f(), f()); break;
        case 7: p.r(0x7b, rounding(), pick({0x60, 0x68}), f(), f(), below(2)); break;
        case 8: p.r(0x7b, 0, 0x68, f(), f(), 10); break;
        case 9: p.r(0x0b, 3, 0, f(), x(), 0); break;
        default: p.word((random_() & 0xffff'ff80) | pick({0x1f, 0x5f}));
        }
    }

    std::mt19937 random_;
};

TEST(EtTranslator, TranslatedAndInterpretedProgramsLeaveTheSameRegistersAndMemory) {
    Bench translated;
    Bench interpreted({.timing = true});
    for_all(150, [&] {
        Generator generator(below(UINT32_MAX));
        std::vector<uint32_t> values(512);
        std::ranges::generate(values, [&] { return generator.value(); });
        Program p;
        p.dismiss(0x3f);
        p.set(pointer, data + 1536);
        for (uint64_t i = 0; i < 32; ++i) {
            p.load_packed(i, data + 32 * i);
            p.load(i % 16, data + 1024 + 8 * i);
        }
        p.repeat(3, [&] {
            for (int i = 0; i < 40; ++i) {
                generator.add_instruction(p);
            }
        });
        p.set_lane_mask(0xff);
        for (uint64_t i = 0; i < 32; ++i) {
            p.store_packed(i, data + 32 * i);
            p.store(i % 16, data + 1024 + 8 * i);
        }

        const auto outcome = [&](Bench& bench) {
            bench.put(data, values);
            const LaunchResult result = bench.run(p);
            RC_ASSERT(result.message == "");
            return std::pair(result.instructions, bench.get<uint32_t>(data, values.size()));
        };
        RC_ASSERT(outcome(translated) == outcome(interpreted));
    });
}

TEST(EtTranslator, CodeThatTheHostRewritesBetweenLaunchesIsTranslatedAnew) {
    Bench bench;
    for (const uint64_t value : {1, 1, 2}) {
        Program p;
        p.dismiss(0x3f);
        p.set(t0, value);
        p.store(t0, output);
        bench.complete(p);
        EXPECT_EQ(bench.get<uint64_t>(output, 1)[0], value);
    }
}

}  // namespace
}  // namespace npu::test::chip
