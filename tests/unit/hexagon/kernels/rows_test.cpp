// The HVX kernels for rows, and the portable ones as the DSP runs them.
#include <bit>
#include <numeric>

#include "support/devices.h"
#include "support/samples.h"
#include "unit/hexagon/kernels/rig.h"

namespace npu::test::hvx {
namespace {

std::vector<std::byte> bytes_from(const std::shared_ptr<Device>& device, const Build& build) {
    Workbench bench(device);
    build(bench);
    EXPECT_EQ(bench.run(), FenceState::Done);
    return bench.bytes(bench.draft.steps.back().command.destination);
}

/// Any normal number whose exponent is at most `reach` from zero.
std::vector<float> any_floats(Workbench& bench, uint32_t count, uint32_t reach) {
    std::vector<float> values(count);
    std::ranges::generate(values, [&] {
        const auto exponent = static_cast<uint32_t>(127 - reach + bench.generator() % (2 * reach + 1));
        return std::bit_cast<float>(static_cast<uint32_t>(bench.generator() & 0x807fffff) | exponent << 23);
    });
    return values;
}

bool is_within_one_place(float value, float expected) {
    if (std::isnan(expected) || std::fpclassify(expected) == FP_SUBNORMAL) {
        return std::isnan(expected) ? std::isnan(value) : std::abs(value) <= 0x1p-126F;
    }
    return value == expected ||
           std::abs(int64_t{std::bit_cast<int32_t>(value)} - std::bit_cast<int32_t>(expected)) <= 1;
}

TEST(HvxRows, ArithmeticIsWithinOnePlaceAndKnowsInfinitiesAndNans) {
    static constexpr std::array kSpecial = {0.0F, -0.0F, 1.0F, -1.0F, 3e38F, -3e38F, 2e-38F, INFINITY, -INFINITY, NAN};
    constexpr uint32_t kCount = 5003;
    for (const Arithmetic which : {Arithmetic::Add, Arithmetic::Subtract, Arithmetic::Multiply, Arithmetic::Divide}) {
        for (const uint32_t reach : {1, 15, 126}) {
            const Build build = [&](Workbench& bench) {
                std::vector<float> x = any_floats(bench, kCount, reach);
                std::vector<float> y = any_floats(bench, kCount, reach);
                for (size_t i = 0; i < kSpecial.size() * kSpecial.size(); ++i) {
                    x[i] = kSpecial[i / kSpecial.size()];
                    y[i] = kSpecial[i % kSpecial.size()];
                }
                bench.step(Op::Binary, bench.empty(Type::F32, {kCount}),
                           {bench.floats(Type::F32, {kCount}, x), bench.floats(Type::F32, {kCount}, y)},
                           arithmetic(which));
            };
            const std::vector<float> values = compute(build, Kernel::Binary);
            const std::vector<float> expected = run_and_read(reference_device(), build);
            for (uint32_t i = 0; i < kCount; ++i) {
                ASSERT_PRED2(is_within_one_place, values[i], expected[i]) << static_cast<int>(which) << " at " << i;
            }
        }
    }
}

TEST(HvxRows, SiluIsAccurateInBothTails) {
    const Build build = [](Workbench& bench) {
        std::vector<float> gate = any_floats(bench, 999, 5);
        std::ranges::copy(std::array{0.0F, 1e-30F, 1e30F, -1e30F, 200.0F, -200.0F}, gate.begin());
        bench.step(Op::Glu, bench.empty(Type::F32, {999}),
                   {bench.floats(Type::F32, {999}, gate), bench.random(Type::F32, {999})},
                   activation(Activation::Silu));
    };
    const std::vector<float> values = compute(build, Kernel::Glu);
    const std::vector<float> expected = run_and_read(reference_device(), build);
    for (size_t i = 0; i < values.size(); ++i) {
        ASSERT_NEAR(values[i], expected[i], 4e-6 * std::abs(expected[i])) << i;
    }
}

TEST(HvxRows, NormsAgreeAtAnyLength) {
    for (const uint32_t length : {9, 96, 100, 4096}) {
        for (uint32_t variant = 0; variant < 8; ++variant) {
            SCOPED_TRACE(testing::Message() << length << " " << variant);
            const Build build = [&](Workbench& bench) {
                const auto optional = [&](uint32_t bit) {
                    return (variant & bit) != 0 ? bench.random(Type::F32, {length}) : kAbsent;
                };
                bench.step(Op::Norm, bench.empty(Type::F32, {length, 3, 2}),
                           {bench.floats(Type::F32, {length, 3, 2}, any_floats(bench, 6 * length, 8)), optional(2),
                            optional(4)},
                           {.norm = {1e-5F, variant & 1}});
            };
            compare(build, Kernel::Norm, kUnrounded);
        }
    }
}

TEST(HvxRows, ANormCarriesANanToItsRowAlone) {
    const Build build = [](Workbench& bench) {
        const TensorId input = bench.random(Type::F32, {64, 2});
        bench.write(input, {1, NAN});
        bench.step(Op::Norm, input, {input, bench.random(Type::F32, {64})}, {.norm = {1e-5F, 0}});
    };
    const std::vector<float> values = compute(build, Kernel::Norm);
    for (size_t i = 0; i < values.size(); ++i) {
        EXPECT_EQ(std::isnan(values[i]), i < 64) << i;
    }
}

TEST(HvxRows, EveryHalfIsWidenedExactly) {
    for (const Type type : {Type::F16, Type::BF16}) {
        const Build build = [&](Workbench& bench) {
            std::vector<uint16_t> all(65537);
            std::iota(all.begin(), all.end(), 0);
            const TensorId halves = bench.empty(type, {65537});
            bench.buffer_of(halves)->write({0, 2 * all.size()}, reinterpret_cast<const std::byte*>(all.data()), 0);
            bench.step(Op::Copy, bench.empty(Type::F32, {65537}), {halves});
        };
        EXPECT_TRUE(bytes_from(npu(), build) == bytes_from(reference_device(), build));
    }
}

TEST(HvxRows, RowsAreEncodedToTheSameBytesAsOnTheHost) {
    for_each_type([](Type type) {
        const uint32_t length = is_float(type) ? 1001 : 992;
        for (const uint32_t reach : {1, 30}) {
            const Build build = [&](Workbench& bench) {
                std::vector<float> values = any_floats(bench, 3 * length, reach);
                std::ranges::copy(std::array{0.0F, 65519.0F, 65520.0F, 1.00048828125F, 0x1p-25F, 0x1.8p-24F},
                                  values.begin());
                std::fill_n(values.begin() + 64, 32, 0.0F);
                bench.step(Op::SetRows, bench.random(type, {length, 5}),
                           {bench.floats(Type::F32, {length, 3}, values), bench.integers({3}, {3, 0, 1})});
            };
            EXPECT_TRUE(!traits(type).encodable || bytes_from(npu(), build) == bytes_from(reference_device(), build))
                << reach;
        }
    });
}

TEST(HvxRows, RopeAgreesForPartsOfVectors) {
    for (const RopeMode mode : {RopeMode::Adjacent, RopeMode::Halves}) {
        for (const uint32_t pairs : {5, 20, 32, 48}) {
            const Build build = [&](Workbench& bench) {
                const RopeParameters rope = {mode, pairs == 20 ? 3U : 0U, pairs, {}, 0.8F, 1, 0, 0, 1, 1};
                bench.step(Op::Rope, bench.empty(Type::F32, {96, 3, 5}),
                           {bench.random(Type::F32, {96, 3, 5}), bench.integers({5}, {0, 1, 17, 400, 9000})},
                           {.rope = rope});
            };
            compare(build, Kernel::Rope, kUnrounded);
        }
    }
}

TEST(HvxRows, ALongPortableTaskShowsProgressOnTheWay) {
    const uint64_t before = npu()->target().progress();
    compare(product(Type::F32, {4, 601}, {4, 500}), Kernel::Portable, kUnrounded);
    EXPECT_GE(static_cast<uint32_t>(npu()->target().progress() - before), 64);
}

TEST(HvxRows, EveryOtherOpAgrees) {
    for (uint32_t number = 0; number < kChipOpCount; ++number) {
        const auto op = static_cast<Op>(number);
        for (uint32_t variant = 0; op != Op::MatMul && op != Op::Attention && variant < 8; ++variant) {
            const Build build = [&](Workbench& bench) { add_sample(bench, op, variant); };
            const std::vector<float> values = run_and_read(npu(), build);
            const std::vector<float> expected = run_and_read(reference_device(), build);
            // A result in F16 may round the other way.
            EXPECT_TRUE(values == expected || normalised_error(values, expected) < 1e-8) << number << " " << variant;
        }
    }
}

}  // namespace
}  // namespace npu::test::hvx
