// The tensor unit against plain loops.
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "support/property.h"
#include "unit/et/chip_bench.h"

namespace npu::test::chip {
namespace {

using Bytes = std::vector<uint8_t>;
using Words = std::vector<uint32_t>;

Program on_one_hart() {
    Program p;
    p.dismiss(0x3f);
    return p;
}

Bytes random_bytes(size_t count, uint32_t seed) {
    std::minstd_rand random(seed + 1);
    Bytes bytes(count);
    for (uint8_t& byte : bytes) {
        byte = random() >> 8;
    }
    return bytes;
}

/// Which row and byte of memory a transform puts into this byte of this line.
std::pair<size_t, size_t> source_of(uint32_t transform, size_t quarter, size_t line, size_t byte) {
    switch (transform) {
    case 1: return {4 * line + byte % 4, 16 * quarter + byte / 4};
    case 2: return {2 * line + byte / 2 % 2, quarter / 2 * 32 + byte / 4 * 2 + byte % 2};
    case 5: return {byte, 16 * quarter + line};
    case 6: return {byte / 2, quarter / 2 * 32 + 2 * line + byte % 2};
    case 7: return {byte / 4, 4 * line + byte % 4};
    default: return {line, byte};
    }
}

TEST(EtTensor, LoadsTransformTheirRowsSkipMaskedLinesAndWrapAround) {
    Bench bench;
    const Bytes memory = random_bytes(size_t{64} * 128, 1);
    bench.put(data, memory);
    for_all(100, [&] {
        const auto transform = one_of<uint32_t>({0, 1, 2, 5, 6, 7});
        const uint64_t first = below(48);
        const uint64_t count = 1 + below(16);
        const uint64_t quarter = below(4);
        const uint32_t mask = below(1 << 16);
        Program p = on_one_hart();
        p.write_csr(tensor_mask, mask);
        p.write_csr(tensor_load, masked | lines_from(data, first, count, transform) | quarter << 4, 128);
        p.wait(load0);
        p.write_csr(tensor_store, first << 56 | uint64_t{15} << 51 | uint64_t{1} << 48 | output);
        bench.complete(p);
        Bytes expected(1024);
        for (size_t i = 0; i < 64 * count; ++i) {
            const auto [row, byte] = source_of(transform, quarter, i / 64, i % 64);
            expected[i] = (mask >> (i / 64) & 1) != 0 ? memory[128 * row + byte] : 0;
        }
        RC_ASSERT(bench.get<uint8_t>(output, 1024) == expected);
    });
}

TEST(EtTensor, EitherHartFillsTheL2ScratchpadAndAnotherShireCanReadIt) {
    constexpr uint64_t line = 4099;
    Program p;
    const auto fill = [&] {
        p.write_csr(scratchpad_fill, line / 4 << 48 | data | line % 4 << 4 | 1, 256);
        p.wait(fill0);
    };
    p.hand_over(65, fill, 0, [&] {
        p.load(t0, 0x8080'0000 + 64 * (line + 1));
        p.store(t0, output);
    });
    Bench bench;
    bench.put<uint64_t>(data + 256, {42});
    bench.complete(p, 3);
    EXPECT_EQ(bench.get<uint64_t>(output, 1)[0], 42U);
}

struct Shape {
    uint64_t rows = 1 + below(16);
    uint64_t columns = 4 + uint64_t{4} * below(4);
    uint64_t depth = 1 + below(16);
    uint64_t offset = below(16);
    uint32_t mask = below(1 << 16);
    bool stream = below(2) != 0;

    [[nodiscard]] bool has(size_t i) const { return i / 16 < rows && i % 16 < columns && (mask >> (i / 16) & 1) != 0; }
    [[nodiscard]] size_t a_word(size_t i, size_t k) const { return i / 16 * 16 + (offset + k) % 16; }
};

/// A is at `data` and B follows it. The product is taken twice, and the second is added to the first.
template <class Sum>
std::vector<Sum> multiply_twice(Bench& bench, Type type, const Shape& shape, uint64_t flags = 0) {
    Program p = on_one_hart();
    p.write_csr(tensor_mask, shape.mask);
    p.write_csr(tensor_load, lines_from(data, 40, 16));
    p.write_csr(tensor_load, lines_from(data + 1024, 16, 16));
    p.wait(load0);
    for (const uint64_t pass : {overwrite, to_registers}) {
        if (shape.stream) {
            p.write_csr(tensor_load, streamed | lines_from(data + 1024, 0, shape.depth));
        }
        p.write_csr(tensor_product, masked | product_of(type, shape.rows, shape.columns, shape.depth, 40, 16) |
                                        shape.offset << 43 | (shape.stream ? b_streamed : 0) | pass | flags);
    }
    p.write_csr(tensor_store, rows_to(output, 16));
    bench.complete(p);
    return bench.get<Sum>(output, 256);
}

TEST(EtTensor, Int8ProductsAreExactWithEitherSign) {
    Bench bench;
    for_all(100, [&] {
        const Shape shape;
        const uint64_t unsigned_operands = below(4);
        const Bytes bytes = random_bytes(2048, below(1000));
        bench.put(data, bytes);
        const auto value = [&](size_t at) {
            return (unsigned_operands >> (at / 1024) & 1) != 0 ? int{bytes[at]} : int{static_cast<int8_t>(bytes[at])};
        };
        std::vector<int32_t> expected(256);
        for (size_t i = 0; i < 256; ++i) {
            for (size_t k = 0; k < 4 * shape.depth && shape.has(i); ++k) {
                expected[i] +=
                    2 * value(4 * shape.a_word(i, k / 4) + k % 4) * value(1024 + k / 4 * 64 + i % 16 * 4 + k % 4);
            }
        }
        RC_ASSERT(multiply_twice<int32_t>(bench, int8, shape, unsigned_operands << 21) == expected);
    });
}

TEST(EtTensor, F32ProductsAreAChainOfFusedMultiplyAdds) {
    Bench bench;
    for_all(100, [&] {
        const Shape shape;
        std::vector<float> values;
        for (const uint8_t byte : random_bytes(512, below(1000))) {
            values.push_back(static_cast<float>(byte - 128) / 7);
        }
        bench.put(data, values);
        std::vector<float> expected(256);
        for (size_t i = 0; i < 256; ++i) {
            for (size_t k = 0; k < 2 * shape.depth && shape.has(i); ++k) {
                const size_t word = k % shape.depth;
                expected[i] = std::fma(values[shape.a_word(i, word)], values[256 + 16 * word + i % 16], expected[i]);
            }
        }
        RC_ASSERT(multiply_twice<float>(bench, f32, shape) == expected);
    });
}

double value_of_half(uint16_t half) {
    const int exponent = half >> 10 & 31;
    return exponent == 0 ? 0 : std::ldexp((half & 0x8000) != 0 ? -1 : 1, exponent - 25) * (1024 + (half & 1023));
}

TEST(EtTensor, F16ProductsDropSubnormalsAndLoseAtMostTwoUnitsAStep) {
    Bench bench;
    for_all(100, [&] {
        const Shape shape;
        bench.put(data, random_bytes(2048, below(1000)));
        std::vector<uint16_t> halves = bench.get<uint16_t>(data, 1024);
        for (uint16_t& half : halves) {
            half &= 0x8fff;
        }
        bench.put(data, halves);
        const std::vector<float> sums = multiply_twice<float>(bench, f16, shape);
        for (size_t i = 0; i < 256; ++i) {
            double sum = 0;
            double magnitude = 0;
            for (size_t k = 0; k < 2 * shape.depth && shape.has(i); ++k) {
                const double term = 2 * value_of_half(halves[2 * shape.a_word(i, k / 2) + k % 2]) *
                                    value_of_half(halves[512 + k / 2 * 32 + i % 16 * 2 + k % 2]);
                sum += term;
                magnitude += std::abs(term);
            }
            RC_ASSERT(std::abs(sums[i] - sum) <= magnitude * 0x1p-23 * 4 * static_cast<double>(shape.depth));
        }
    });
}

/// The one sum of a row of A and a column of B, each of two words.
uint32_t dot(Type type, const Words& a, const Words& b) {
    Bench bench;
    bench.put(data, a);
    bench.put<uint32_t>(data + 64, {b[0]});
    bench.put<uint32_t>(data + 128, {b[1]});
    Program p = on_one_hart();
    p.write_csr(tensor_load, lines_from(data, 0, 3));
    p.wait(load0);
    p.write_csr(tensor_product, product_of(type, 1, 4, 2, 0, 1) | overwrite);
    p.write_csr(tensor_store, rows_to(output, 1));
    bench.complete(p);
    return bench.get<uint32_t>(output, 1)[0];
}

TEST(EtTensor, F16SumsRoundTowardZero) {
    EXPECT_EQ(dot(f16, {0x3c00, 0x0400}, {0x3c00, 0x8400}), 0x3f7f'ffffU);
}

TEST(EtTensor, AZeroWordIsSkippedExceptInTheFirstStep) {
    constexpr uint32_t one = 0x3f80'0000;
    constexpr uint32_t infinity = 0x7f80'0000;
    EXPECT_EQ(dot(f32, {one, 0}, {one, infinity}), one);
    EXPECT_EQ(dot(f32, {0, one}, {infinity, one}), 0x7fc0'0000U);
    EXPECT_EQ(dot(f32, {0x8000'0000, one}, {one, 0}), 0x8000'0000U);
    EXPECT_EQ(dot(f16, {0x3c00, 0x7c00}, {0x3c00, 0}), one);
}

TEST(EtTensor, AQuantisationRunsItsStepsOnSuccessiveLines) {
    Bench bench;
    std::vector<int32_t> sums(32);
    std::iota(sums.begin(), sums.end(), -9);
    std::vector<float> scales(32);
    std::iota(scales.begin(), scales.end(), 0.25F);
    bench.put(data, sums);
    bench.put(data + 128, scales);
    Program p = on_one_hart();
    for (uint64_t i = 0; i < 4; ++i) {
        p.load_packed(i, data + 32 * i);
    }
    p.write_csr(tensor_load, lines_from(data + 128, 47, 2));
    p.wait(load0);
    const uint64_t two_rows_of_12 = uint64_t{2} << 55 | uint64_t{1} << 51 | uint64_t{47} << 45;
    p.write_csr(tensor_quant, two_rows_of_12 | 0x761);
    p.write_csr(tensor_store, rows_to(output, 2));
    p.write_csr(tensor_quant, two_rows_of_12 | 0xa82);
    p.write_csr(tensor_store, rows_to(output + 128, 2));
    bench.complete(p);
    for (size_t i = 0; i < 32; ++i) {
        if (i % 16 >= 12) {
            EXPECT_EQ(bench.get<int32_t>(output, 32)[i], sums[i]);
            continue;
        }
        const float scaled = static_cast<float>(sums[i]) * scales[i % 16] * scales[16 + i / 16];
        EXPECT_EQ(bench.get<float>(output, 32)[i], scaled);
        EXPECT_EQ(bench.get<int8_t>(output + 128, 128)[i / 16 * 64 + i % 16],
                  std::clamp(std::nearbyint(scaled), -128.0F, 127.0F));
    }
}

TEST(EtTensor, AReductionTreeSumsOverAllMinions) {
    Program p;
    p.dismiss(1);
    p.r(0x0b, 3, 0, 4, id, 0);
    for (uint64_t level = 0; level < 6; ++level) {
        p.write_csr(tensor_reduce, uint64_t{4} << 57 | 4 << 24 | 1 << 16 | level << 3 | 3);
    }
    for (uint64_t level = 6; level-- != 0;) {
        p.write_csr(tensor_reduce, uint64_t{4} << 57 | 8 << 24 | 1 << 16 | level << 3 | 2);
    }
    p.wait(reduce);
    p.on_hart(126, [&] { p.store_packed(4, output); });
    for (const bool timing : {false, true}) {
        Bench bench({.timing = timing});
        bench.complete(p, 3);
        EXPECT_EQ(bench.get<uint32_t>(output, 8), Words(8, 63 * 64));
    }
}

TEST(EtTensor, ErrorsAreLatchedAndDoNotTrap) {
    const auto errors_after = [](std::initializer_list<std::pair<Csr, uint64_t>> writes) {
        Program p = on_one_hart();
        for (const auto& [csr, value] : writes) {
            p.write_csr(csr, value);
        }
        p.read_csr(t0, tensor_errors);
        p.store(t0, output);
        Bench bench;
        bench.complete(p);
        return bench.get<uint64_t>(output, 1)[0];
    };
    EXPECT_EQ(errors_after({{tensor_load, lines_from(data, 0, 1, 3)}}), 1U << 1);
    EXPECT_EQ(errors_after({{cache_control, 0}, {tensor_load, lines_from(data, 0, 1)}}), 1U << 4);
    EXPECT_EQ(errors_after({{tensor_product, b_streamed}}), 1U << 6);
    EXPECT_EQ(errors_after({{tensor_load, lines_from(Dram::base + Dram::size - 64, 0, 2)}}), 1U << 7);
    EXPECT_EQ(errors_after({{tensor_store, uint64_t{2} << 55 | data}}), 1U << 8);
    EXPECT_EQ(errors_after({{tensor_reduce, 1 << 16}}), 1U << 9);
    EXPECT_EQ(errors_after({{tensor_reduce, 1 << 16}, {tensor_errors, 0}}), 0U);
}

}  // namespace
}  // namespace npu::test::chip
