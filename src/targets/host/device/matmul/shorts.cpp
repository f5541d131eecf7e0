// Rounds both operands to 16 bits, and multiplies them.
#include "targets/host/device/matmul/shorts.h"

#include "kernels/math/functions.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Rounding adds less than 12 to a length, and 46,340 is the root of 2^31.
constexpr float kLongest = 46'300;
/// So that the sum of two codes fits 16 bits.
constexpr float kGreatestCode = 16'383;
/// Anything less counts as zero, since its factor would overflow.
constexpr float kNegligible = 1e-33F;

using Codes16 = uint16_t __attribute__((vector_size(4 * NPU_LANES)));

/// As integers, so that a NaN is the greatest, and reaches the result through the scale.
NPU_INLINE Ints magnitude_bits(Floats values) {
    return bits_as<Ints>(values) & 0x7fffffff;
}

/// What brings a stretch's values to at most 1, so that their squares are finite.
NPU_INLINE float unit_for(float greatest) {
    return greatest > kNegligible ? 1 / greatest : 0;
}

/// The code of the greatest value, given the sum of the squares in its units.
NPU_INLINE float greatest_code(float squares) {
    return lesser(kGreatestCode, kLongest / square_root(greater(squares, 1.0F)));
}

/// The low 16 bits of each lane are the code.
NPU_INLINE Words rounded(Floats values, Floats factors) {
    return bits_as<Words>(values * factors + kRounder);
}

void round_run(const float* values, uint32_t count, ShortRun& run) {
    Ints greatest_lanes = {};
    for_each_vector(count, [&](auto at) { greatest_lanes = greater(magnitude_bits(at.get(values)), greatest_lanes); });
    int32_t lanes[kLanes];
    store(lanes, greatest_lanes);
    int32_t greatest_bits = 0;
    for (const int32_t lane : lanes) {
        greatest_bits = greater(lane, greatest_bits);
    }
    const auto greatest = bits_as<float>(greatest_bits);
    const float unit = unit_for(greatest);
    Floats squares = {};
    for_each_vector(count, [&](auto at) {
        const Floats scaled = at.get(values) * unit;
        squares += scaled * scaled;
    });
    const float code = greatest_code(sum_lanes(squares));
    for_each_vector(count, [&](auto at) {
        store(run.codes + at.first, __builtin_convertvector(rounded(at.get(values), splat(unit * code)), Shorts));
    });
    __builtin_memset(run.codes + count, 0, (round_up(count, kTriple) - count) * sizeof(int16_t));
    run.scale = greatest / code;
    uint32_t start = 0;
    for (size_t i = 0; i < count; i += kTriple) {
        start -= static_cast<uint32_t>(run.codes[i] * run.codes[i + 2] + run.codes[i + 1] * run.codes[i + 3]);
    }
    run.start = start;
}

void round_half(const float* values, uint32_t depth, size_t half, ShortStrip& strip) {
    const auto row = [&](size_t k) { return load<Floats>(values + k * kStrip + half * kLanes); };
    Ints greatest_bits = {};
    for (size_t k = 0; k < depth; k += 2) {
        greatest_bits = greater(greater(magnitude_bits(row(k)), magnitude_bits(row(k + 1))), greatest_bits);
    }
    const auto greatest = bits_as<Floats>(greatest_bits);
    Floats factors;
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
        factors[lane] = unit_for(greatest[lane]);
    }
    Floats squares[3] = {};
    for (size_t k = 0; k < depth; k += 3) {
#pragma GCC unroll 3
        for (size_t i = 0; i < 3; ++i) {
            const Floats scaled = row(k + i) * factors;
            squares[i] += scaled * scaled;
        }
    }
    Floats codes = squares[0] + squares[1] + squares[2];
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
        codes[lane] = greatest_code(codes[lane]);
    }
    factors *= codes;
    Words products = {};
    for (size_t k = 0; k < depth; k += kTriple) {
        Words words[3];
#pragma GCC unroll 3
        for (size_t i = 0; i < 3; ++i) {
            words[i] = (rounded(row(k + 2 * i), factors) & 0xffffU) | rounded(row(k + 2 * i + 1), factors) << 16;
            strip.codes[k / 2 + i][half] = words[i];
        }
        products = add_short_products(products, words[0], words[1]);
    }
    strip.scales[half] = greatest / codes;
    strip.starts[half] = -products;
}

[[maybe_unused]] NPU_INLINE Words add_codes(Words a, Words b) {
    return bits_as<Words>(bits_as<Codes16>(a) + bits_as<Codes16>(b));
}

template <bool kAddsFirst>
class Tile {
public:
    NPU_INLINE Tile(const ShortStrip& strip, const uint8_t* const* columns) : strip_(strip) {
#pragma GCC unroll 8
        for (size_t column = 0; column < kShortColumns; ++column) {
            input_[column] = reinterpret_cast<const ShortRun*>(columns[column]);
            sums_[column][0] = kAddsFirst ? strip.starts[0] + input_[column]->start : Words{};
            sums_[column][1] = kAddsFirst ? strip.starts[1] + input_[column]->start : Words{};
        }
    }

    /// Winograd's inner product: (w0 + x1)(w1 + x0) is w0 x0 + w1 x1, but for two terms that the sums started without.
    /// Doing that to two words in three keeps the multipliers and the adders equally busy.
    NPU_INLINE void add_triple(size_t word) {
        if constexpr (kAddsFirst) {
            const Rows first = rows(word);
            const Rows second = rows(word + 1);
            const Rows third = rows(word + 2);
#pragma GCC unroll 8
            for (size_t column = 0; column < kShortColumns; ++column) {
                const Words x0 = input(column, word);
                const Words x1 = input(column, word + 1);
                add(column, 0, add_codes(first.low, x1), add_codes(second.low, x0));
                add(column, 1, add_codes(first.high, x1), add_codes(second.high, x0));
                add_word((column + kShortColumns / 2) % kShortColumns, third, word + 2);  // one that is not busy
            }
        } else {
#pragma GCC unroll 3
            for (size_t i = word; i < word + 3; ++i) {
                const Rows weights = rows(i);
#pragma GCC unroll 8
                for (size_t column = 0; column < kShortColumns; ++column) {
                    add_word(column, weights, i);
                }
            }
        }
    }

    NPU_INLINE void finish(const Sums& sums) const {
#pragma GCC unroll 16
        for (size_t i = 0; i < size_t{2} * kShortColumns; ++i) {
            float* const to = sums.first + i / 2 * sums.pitch + i % 2 * kLanes;
            const Floats product = to_floats(sums_[i / 2][i % 2]) * strip_.scales[i % 2] * input_[i / 2]->scale;
            store(to, sums.accumulate ? load<Floats>(to) + product : product);
        }
    }

private:
    struct Rows {
        Words low, high;
    };

    [[nodiscard]] NPU_INLINE Rows rows(size_t word) const {
        Rows both = {strip_.codes[word][0], strip_.codes[word][1]};
        pin(both.low);
        pin(both.high);
        return both;
    }

    [[nodiscard]] NPU_INLINE Words input(size_t column, size_t word) const {
        Words codes = splat_word(input_[column]->codes + 2 * word);
        pin(codes);
        return codes;
    }

    NPU_INLINE void add(size_t column, size_t half, Words a, Words b) {
        sums_[column][half] = add_short_products(sums_[column][half], a, b);
        pin(sums_[column][half]);
    }

    NPU_INLINE void add_word(size_t column, const Rows& weights, size_t word) {
        const Words codes = input(column, word);
        add(column, 0, weights.low, codes);
        add(column, 1, weights.high, codes);
    }

    const ShortStrip& strip_;
    const ShortRun* input_[kShortColumns];
    Words sums_[kShortColumns][2];
};

template <bool kAddsFirst>
void multiply(const uint8_t* strip, uint32_t depth, const uint8_t* const* columns, const Sums& sums, Lookahead ahead) {
    Tile<kAddsFirst> tile(*reinterpret_cast<const ShortStrip*>(strip), columns);
    ahead.spread(divide_up(depth, kTriple));
    for (size_t word = 0; 2 * word < depth; word += 3) {
        ahead.fetch<1>();
        tile.add_triple(word);
    }
    tile.finish(sums);
}

}  // namespace

void round_column(const float* values, uint32_t count, ShortRun* runs) {
    for (uint32_t first = 0; first < count; first += kShortDepth) {
        round_run(values + first, lesser(kShortDepth, count - first), runs[first / kShortDepth]);
    }
}

void round_strip(float* values, uint32_t depth, ShortStrip& strip) {
    const uint32_t padded = round_up(depth, kTriple);
    __builtin_memset(values + size_t{depth} * kStrip, 0, size_t{padded - depth} * kStrip * sizeof(float));
    round_half(values, padded, 0, strip);
    round_half(values, padded, 1, strip);
}

TileKernel short_tile(bool adds_first) {
    // Without a fused multiply-add of integers, the adders are busy already.
    return adds_first ? multiply<kHasPairDot> : multiply<false>;
}

}  // namespace npu::kernels::inline NPU_ISA
