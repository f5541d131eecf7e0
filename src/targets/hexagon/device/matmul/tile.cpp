// Fills tiles, and multiplies a chunk of them.
#include "targets/hexagon/device/matmul/tile.h"

#include "targets/hexagon/device/hvx/halves.h"
#include "targets/hexagon/device/matmul/chunks.h"

namespace npu::hexagon {
namespace {

constexpr uint32_t kPairs = kTileSide / 2;

/// Each round interleaves the first half of the vectors with the second. Five rounds over 32 transpose their words.
template <uint32_t Count>
NPU_INLINE void shuffle(Int32s (&vectors)[Count]) {
#pragma unroll
    for (uint32_t round = 1; round < Count; round *= 2) {
        Both shuffled[Count / 2];
#pragma unroll
        for (uint32_t i = 0; i < Count / 2; ++i) {
            shuffled[i] = interleave<4>(vectors[i], vectors[i + Count / 2]);
        }
#pragma unroll
        for (uint32_t i = 0; i < Count; ++i) {
            vectors[i] = shuffled[i / 2].half[i % 2];
        }
    }
}

NPU_INLINE Int16s size_of(Int32s halves) {
    return Int16s(halves) & 0x7fff;
}

/// Turns the floats of a tile into integers.
template <Type kType>
class Rounder {
public:
    /// Each argument has the greatest size that each half of a lane's words holds, for 32 lanes.
    NPU_INLINE Rounder(Int16s first, Int16s second, Tile& tile) {
        const Halves<kType> top(
            greater(join_lower(Int32s(first), Int32s(second)), join_upper(Int32s(first), Int32s(second))));
        tile.exponent = top.marked_exponent() + int16_t{1 - Halves<kType>::kBias};
        const auto tops = Int32s(top.exponent);
        exponents_[0] = join_lower(tops, tops);
        exponents_[1] = join_upper(tops, tops);
    }

    NPU_INLINE Int32s operator()(Int32s pairs, uint32_t half) const {
        const Halves<kType> parts{Int16s(pairs)};
        const Int16s shift = lesser(exponents_[half] - parts.exponent, splat_shorts(15));
        const Int32s halved = NPU_HVX(vavguhrnd)(NPU_HVX(vlsrhv)(Int32s(parts.size), Int32s(shift)), Int32s{});
        return Int32s(parts.with_sign(Int16s(halved)));
    }

private:
    Int16s exponents_[2];
};

/// Does the first two rounds of transposing 32 rows, and returns each row's greatest sizes.
[[gnu::noinline]] Int16s begin_transposing(const uint8_t* const* rows, uint32_t count, Tile& tile, uint32_t half) {
    const Int32s kept = first_bytes(2 * count);
    Int32s greatest[8];
#pragma unroll
    for (uint32_t i = 0; i < 8; ++i) {
        Int32s four[4];
#pragma unroll
        for (uint32_t k = 0; k < 4; ++k) {
            four[k] = load_vector(rows[i + 8 * k]) & kept;
        }
        shuffle(four);
#pragma unroll
        for (uint32_t k = 0; k < 4; ++k) {
            tile.pairs[8 * k + i].half[half] = four[k];
        }
        greatest[i] =
            Int32s(greater(greater(size_of(four[0]), size_of(four[1])), greater(size_of(four[2]), size_of(four[3]))));
    }
    shuffle(greatest);
    Int16s top = {};
#pragma unroll
    for (const Int32s& sizes : greatest) {
        top = greater(top, Int16s(sizes));
    }
    return top;
}

// In two passes, since 32 vectors would take every register.
template <Type kType>
[[gnu::noinline]] void transpose(const TileRows& from, Tile& tile) {
    const Rounder<kType> round(begin_transposing(from.rows, from.count, tile, 0),
                               begin_transposing(from.rows + kPairs, from.count, tile, 1), tile);
#pragma nounroll
    for (Both* pairs = tile.pairs; pairs < tile.pairs + kPairs; pairs += 8) {
#pragma unroll
        for (uint32_t half = 0; half < 2; ++half) {
            Int32s eight[8];
#pragma unroll
            for (uint32_t k = 0; k < 8; ++k) {
                eight[k] = afresh(pairs)[k].half[half];
            }
            shuffle(eight);
#pragma unroll
            for (uint32_t k = 0; k < 8; ++k) {
                pairs[k].half[half] = round(eight[k], half);
            }
        }
    }
}

template <Type kType>
[[gnu::noinline]] void pair_rows(const TileRows& from, Tile& tile) {
    const Int32s kept = first_bytes(2 * from.count);
    Int16s greatest = {};
#pragma unroll 4
    for (const uint8_t* row : from.rows) {
        greatest = greater(greatest, size_of(load_vector(row)));
    }
    const Both tops = interleave<2>(Int32s(greatest) & kept, Int32s{});
    const Rounder<kType> round(Int16s(tops.half[0]), Int16s(tops.half[1]), tile);
#pragma unroll 2
    for (size_t j = 0; j < kPairs; ++j) {
        const Both pair = interleave<2>(load_vector(from.rows[2 * j]) & kept, load_vector(from.rows[2 * j + 1]) & kept);
        tile.pairs[j].half[0] = round(pair.half[0], 0);
        tile.pairs[j].half[1] = round(pair.half[1], 1);
    }
}

}  // namespace

void fill_with_rows(const TileRows& from, Tile& tile) {
    if (from.type == Type::F16) {
        transpose<Type::F16>(from, tile);
    } else {
        transpose<Type::BF16>(from, tile);
    }
}

void fill_with_columns(const TileRows& from, Tile& tile) {
    if (from.type == Type::F16) {
        pair_rows<Type::F16>(from, tile);
    } else {
        pair_rows<Type::BF16>(from, tile);
    }
}

void add_float_chunk(const Chunk& chunk, const InputGroup* const* inputs, Totals* totals, uint32_t columns) {
    constexpr int32_t kHeadroom = __builtin_ctz((1U << group_shift(Type::F16)) / kTileSide);
    const auto* const tiles = static_cast<const Tile*>(chunk.data);
    for (uint32_t c = 0; c < columns; ++c) {
        const InputGroup& input = inputs[c][chunk.group];
        Sums sums = Sums::zero();
#pragma nounroll
        for (uint32_t i = 0; i < chunk.count; ++i) {
            const Both term = dot(tiles[i], input.codes + i * kPairs);
            sums.add({term.half[0] >> kHeadroom, term.half[1] >> kHeadroom},
                     tiles[i].exponent + Int16s(splat_words(static_cast<int32_t>(input.exponents[i]))));
        }
        totals[c].take(sums, kDotShift + kHeadroom, chunk.group == 0);
    }
}

}  // namespace npu::hexagon
