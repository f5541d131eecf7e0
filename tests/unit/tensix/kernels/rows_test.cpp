// The kernels of rows, and through them the vector unit's library.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "support/devices.h"
#include "unit/tensix/kernels/rig.h"

namespace npu::test::tensix {
namespace {

/// A few elements may round to the neighbouring half, or code.
constexpr double kRoundedToHalves = 1e-9, kRoundedToCodes = 1e-7;

Build map(Op op, Shape shape, const Parameters& parameters, Type type = Type::F32) {
    return [=](Workbench& bench) { bench.step(op, bench.empty(type, shape), {bench.random(type, shape)}, parameters); };
}

Build binary(Arithmetic which, Shape shape, Shape repeated, Type type = Type::F32) {
    return [=](Workbench& bench) {
        const TensorId x = bench.random(type, shape);
        bench.step(Op::Binary, x, {x, bench.random(type, repeated)}, arithmetic(which));
    };
}

/// The gate and the factor are the halves of the same rows.
void add_glu(Workbench& bench) {
    View half = bench.view(bench.random(Type::F32, {140, 30}));
    half.shape[0] = 70;
    const TensorId gate = bench.add_view(half);
    half.offset += 70 * sizeof(float);
    bench.step(Op::Glu, bench.empty(Type::F32, {70, 30}), {gate, bench.add_view(half)}, activation(Activation::Silu));
}

Build norm(Shape shape, bool centred, bool fused) {
    return [=](Workbench& bench) {
        const auto row = [&] { return fused ? bench.random(Type::F32, {shape[0]}) : kAbsent; };
        bench.step(Op::Norm, bench.empty(Type::F32, shape), {bench.random(Type::F32, shape), row(), row()},
                   {.norm = {1e-5F, centred ? 1U : 0U}});
    };
}

/// Of small integers, whose sum is the same in any order.
Build sums(uint32_t length, uint32_t rows) {
    return [=](Workbench& bench) {
        std::vector<float> values(size_t{length} * rows);
        std::ranges::generate(values, [&] { return static_cast<float>(bench.generator() % 32) - 10; });
        bench.step(Op::SumRows, bench.empty(Type::F32, {1, rows}), {bench.floats(Type::F32, {length, rows}, values)});
    };
}

/// Of 3 heads. A mask has more rows and columns than are used, and hides every fifth column.
Build soft_max(uint32_t length, uint32_t rows, const Parameters& parameters, bool has_mask, bool has_sinks) {
    return [=](Workbench& bench) {
        const Shape shape = {length, rows, 3, 1};
        std::vector<float> mask(size_t{length + 3} * (rows + 1));
        for (size_t i = 0; i < mask.size(); ++i) {
            mask[i] = i % (length + 3) % 5 == 1 ? -INFINITY : static_cast<float>(i % 7) / 4;
        }
        bench.step(
            Op::SoftMax, bench.empty(Type::F32, shape),
            {bench.random(Type::F32, shape), has_mask ? bench.floats(Type::F16, {length + 3, rows + 1}, mask) : kAbsent,
             has_sinks ? bench.random(Type::F32, {3}) : kAbsent},
            parameters);
    };
}

Parameters rotation(RopeMode mode, uint32_t first, uint32_t pairs, float extrapolation = 0) {
    return {
        .rope = {
            mode, first, pairs, {3, 4, 5, 2}, 0.75F, extrapolation == 0 ? 1 : 0.25F, extrapolation, 2, 0.1F, 1.25F}};
}

/// Of 3 tokens with 5 heads.
Build rope(uint32_t size, const Parameters& parameters, bool has_factors = false) {
    return [=](Workbench& bench) {
        std::vector<float> factors(parameters.rope.pairs);
        std::iota(factors.begin(), factors.end(), 1.0F);
        const TensorId x = bench.random(Type::F32, {size, 5, 3, 2});
        bench.step(Op::Rope, x,
                   {x, bench.integers({12}, {0, 77, 1'000'003, 5, -9, 4000, 1, 2, 3, 131'071, 8, 9}),
                    has_factors ? bench.floats(Type::F32, {parameters.rope.pairs}, factors) : kAbsent},
                   parameters);
    };
}

Build rope_into_cache(Type type, RopeMode mode, int32_t last_row = 2) {
    return [=](Workbench& bench) {
        bench.step(Op::Rope, bench.random(type, {128, 6}),
                   {bench.random(Type::F32, {64, 2, 3}), bench.integers({3}, {7, 8, 9}), kAbsent,
                    bench.integers({3}, {5, 0, last_row})},
                   rotation(mode, 0, 32));
    };
}

std::vector<Case> cases() {
    using enum Arithmetic;
    return {
        {"AddsInPlace", binary(Add, {37, 5, 3, 2}, {37, 5, 3, 2}), kExact},
        {"AddsOneRowToAll", binary(Add, {50, 70}, {50}), kExact},
        {"SubtractsOneElementARow", binary(Subtract, {70, 4, 3}, {1, 4, 3}), kExact},
        {"MultipliesByRepeatsAlongAllDimensions", binary(Multiply, {15, 4, 6, 2}, {5, 2, 3, 1}), kUnrounded},
        {"MultipliesALongRowByRepeats", binary(Multiply, {3003}, {143}), kUnrounded},
        {"MultipliesHalvesByOneRowAMatrix", binary(Multiply, {72, 5, 3}, {72, 1, 3}, Type::F16), kRoundedToHalves},
        {"Divides", binary(Divide, {100, 3}, {100, 3}), kUnrounded},
        {"Scales", map(Op::Scale, {1, 130}, scaling(3, -0.25F)), kUnrounded},
        {"Clamps", map(Op::Clamp, {33, 3}, {.clamp = {-0.5F, 0.25F}}), kExact},
        {"Gelu", map(Op::Unary, {150, 9}, activation(Activation::Gelu)), kUnrounded},
        {"SwiGlu", add_glu, kUnrounded},
        {"LayerNorm", norm({100, 21}, true, true), kUnrounded},
        {"RmsNorm", norm({64, 2, 2}, false, false), kUnrounded},
        {"LayerNormOfARowInPieces", norm({2100}, true, true), kUnrounded},
        {"Sums", sums(70, 40), kExact},
        {"SoftMax", soft_max(70, 7, logits(20), false, false), kUnrounded},
        {"SoftMaxWithANegativeScale", soft_max(64, 1, logits(-3), false, true), kUnrounded},
        {"SoftMaxWithMaskSlopesAndSinks", soft_max(130, 3, logits(2, 8), true, true), kUnrounded},
        {"SoftMaxOfRowsInPieces", soft_max(2060, 1, logits(5), true, false), kUnrounded},
        {"RopeOfNeighbours", rope(40, rotation(RopeMode::Adjacent, 3, 17)), kUnrounded},
        {"RopeOfHalvesWithFactorsAndYarn", rope(48, rotation(RopeMode::Halves, 0, 20, 0.75F), true), kUnrounded},
        {"RopeBySections", rope(40, rotation(RopeMode::Vision, 0, 20)), kUnrounded},
        {"RopeIntoACacheOfHalves", rope_into_cache(Type::F16, RopeMode::Adjacent), kRoundedToHalves},
        {"RopeIntoAQuantisedCache", rope_into_cache(Type::Q8_0, RopeMode::Halves), kRoundedToCodes},
    };
}

NPU_TENSIX_CASES(Rows, cases());

class Vectors : public testing::TestWithParam<Card> {
protected:
    /// Each element is within `relative` times its size or `absolute`, and NaNs and infinities are where they belong.
    static void expect_close(const Build& build, float relative, float absolute) {
        const std::vector<float> expected = run_and_read(reference_device(), build);
        const std::vector<float> values = run_and_read(shared_card(GetParam()), build);
        ASSERT_EQ(values.size(), expected.size());
        for (size_t i = 0; i < values.size(); ++i) {
            const float error = std::abs(values[i] - expected[i]);
            const bool is_close =
                std::isfinite(expected[i]) && error <= std::max(relative * std::abs(expected[i]), absolute);
            ASSERT_TRUE(is_close || values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i])))
                << "element " << i << " is " << values[i] << ", not " << expected[i];
        }
    }

    static std::vector<std::byte> convert(const std::shared_ptr<Device>& device, Type from, Type to, const void* data,
                                          uint32_t count) {
        Workbench bench(device);
        const TensorId source = bench.empty(from, {count});
        const TensorId result = bench.empty(to, {count});
        bench.buffer_of(source)->write({0, uint64_t{count} * traits(from).bytes}, static_cast<const std::byte*>(data),
                                       0);
        bench.step(Op::Copy, result, {source});
        EXPECT_EQ(bench.run(), FenceState::Done);
        return bench.bytes(result);
    }
};

Shape row_of(const std::vector<float>& values) {
    return {static_cast<uint32_t>(values.size()), 1, 1, 1};
}

std::vector<float> with_negatives(std::initializer_list<float> sizes) {
    std::vector<float> values = sizes;
    for (const float size : sizes) {
        values.push_back(-size);
    }
    return values;
}

float value_of_half(uint32_t bits) {
    const auto exponent = static_cast<int>(bits >> 10 & 31);
    const auto significand = static_cast<float>((bits & 1023) + (exponent == 0 ? 0 : 1024));
    return std::ldexp((bits & 0x8000) != 0 ? -significand : significand, std::max(exponent, 1) - 25);
}

TEST_P(Vectors, WidenEveryHalfExactly) {
    std::vector<uint16_t> halves(65536);
    std::iota(halves.begin(), halves.end(), 0);
    const std::vector<std::byte> bytes = convert(shared_card(GetParam()), Type::F16, Type::F32, halves.data(), 65536);
    for (const uint32_t half : halves) {
        uint32_t bits = 0;
        std::memcpy(&bits, &bytes.at(half * sizeof(bits)), sizeof(bits));
        const uint32_t special = (half & 0x8000) << 16 | 0x7f800000 | (half & 1023) << 13;
        ASSERT_EQ(bits, (half & 0x7c00) == 0x7c00 ? special : std::bit_cast<uint32_t>(value_of_half(half))) << half;
    }
}

TEST_P(Vectors, NarrowEveryHalfEveryTieAndItsNeighboursToTheNearestEven) {
    std::vector<float> values = with_negatives({1e-40F, 1e-30F, 1e5F, 3e38F, INFINITY});
    std::vector<uint16_t> expected = {0, 0, 0x7c00, 0x7c00, 0x7c00, 0x8000, 0x8000, 0xfc00, 0xfc00, 0xfc00};
    for (uint32_t half = 0; half < 65536; ++half) {
        if ((half & 0x7c00) != 0x7c00) {
            const float tie = (value_of_half(half) + value_of_half(half + 1)) / 2;
            values.insert(values.end(),
                          {value_of_half(half), std::nextafter(tie, 0.0F), tie, std::nextafter(tie, 2 * tie)});
            for (const uint32_t step : {0U, 0U, half & 1, 1U}) {
                expected.push_back(static_cast<uint16_t>(half + step));
            }
        }
    }
    // Whole groups, of which the last are NaNs whose payload would be dropped.
    values.resize(round_up<size_t>(values.size() + 1, 1024), std::bit_cast<float>(0x7f800001U));
    const std::vector<std::byte> bytes =
        convert(shared_card(GetParam()), Type::F32, Type::F16, values.data(), row_of(values)[0]);
    for (size_t i = 0; i < values.size(); ++i) {
        uint16_t half = 0;
        std::memcpy(&half, &bytes.at(i * sizeof(half)), sizeof(half));
        ASSERT_TRUE(i < expected.size() ? half == expected[i] : (half & 0x7fff) > 0x7c00)
            << values[i] << " gave " << half;
    }
}

TEST_P(Vectors, GiveEveryActivationNearZeroFarOutAndAtTheEnds) {
    std::vector<float> values = with_negatives({0, 1e-30F, 0.49999997F, 0.5F, 1, 1.5F, 2.5F, 87, 88.5F, 88.8F, 150,
                                                8388607.5F, 8388609, 3e9F, 1e19F, 1e30F, 3e38F});
    for (int step = -200; step <= 200; ++step) {
        values.push_back(std::sinh(static_cast<float>(step) / 40));
    }
    values.insert(values.end(), {INFINITY, NAN});
    for (uint32_t number = 0; number < kActivationCount; ++number) {
        SCOPED_TRACE(number);
        const auto which = static_cast<Activation>(number);
        const Build build = [&](Workbench& bench) {
            bench.step(Op::Unary, bench.empty(Type::F32, row_of(values)),
                       {bench.floats(Type::F32, row_of(values), values)}, activation(which));
        };
        // The tails of the sigmoids magnify the rounding of their argument, here as in the portable kernels.
        const bool has_tail = which >= Activation::Sigmoid && which <= Activation::GeluQuick;
        expect_close(build, which >= Activation::Floor ? 0 : 2e-6F, has_tail ? 3e-7F : 2e-38F);
    }
}

TEST_P(Vectors, DivideZerosInfinitiesAndNumbersOfAnySize) {
    const std::vector<float> kinds =
        with_negatives({0, 2e-38F * 0x1p4F, 1e-20F, 1, 3, 6, 49, 1e20F, 3e38F, INFINITY, NAN});
    std::vector<float> x;
    std::vector<float> y;
    for (const float kind : kinds) {
        x.insert(x.end(), kinds.size(), kind);
        y.insert(y.end(), kinds.begin(), kinds.end());
    }
    const Build build = [&](Workbench& bench) {
        bench.step(Op::Binary, bench.empty(Type::F32, row_of(x)),
                   {bench.floats(Type::F32, row_of(x), x), bench.floats(Type::F32, row_of(y), y)},
                   arithmetic(Arithmetic::Divide));
    };
    expect_close(build, 2.4e-7F, 0x1p-126F);
}

TEST_P(Vectors, TakeTheSoftMaxOfHugeLogitsAndIgnoreWhatIsMasked) {
    Workbench bench(shared_card(GetParam()));
    const Shape shape = {3, 3, 1, 1};
    const float hidden = -INFINITY;
    const TensorId result = bench.empty(Type::F32, shape);
    bench.step(Op::SoftMax, result,
               {bench.floats(Type::F32, shape, {3e30F, -3e30F, 3e30F, NAN, 5, INFINITY, 1, 2, 3}),
                bench.floats(Type::F32, shape, {0, 0, 0, hidden, 0, hidden, hidden, hidden, hidden})},
               logits(0.3F));
    ASSERT_EQ(bench.run(), FenceState::Done);
    EXPECT_EQ(bench.read(result), (std::vector<float>{0.5F, 0, 0.5F, 0, 1, 0, 0, 0, 0}));
}

TEST_P(Vectors, TakeBlocksOfManyTripsAndRowsLongerThanTheArena) {
    for (const Build& build : {binary(Arithmetic::Add, {100, 2500}, {100}), norm({70, 700}, true, true),
                               sums(330'000, 1), soft_max(200, 100, logits(4), true, true)}) {
        EXPECT_LE(error_on(shared_card(GetParam()), build), kUnrounded);
    }
}

TEST_P(Vectors, FailTheGraphIfRopeNamesARowOutsideItsCache) {
    for (const int32_t row : {6, -1}) {
        Workbench bench(open_device(small_card(GetParam())));
        rope_into_cache(Type::F16, RopeMode::Adjacent, row)(bench);
        EXPECT_EQ(bench.run(), FenceState::Failed) << row;
    }
}

INSTANTIATE_TEST_SUITE_P(Chips, Vectors, testing::Values(Card::P150, Card::N150),
                         [](const auto& test) { return test.param == Card::P150 ? "Blackhole" : "Wormhole"; });

}  // namespace
}  // namespace npu::test::tensix
