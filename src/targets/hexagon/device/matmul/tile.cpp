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

/// `greatest` has the greatest size that each half of each lane's words holds.
template <Type kType>
[[gnu::noinline]] void make_integers(Tile& tile, Int16s first, Int16s second) {
    const Halves<kType> top(greater(join_lower(Int32s(first), Int32s(second)), join_upper(Int32s(first), Int32s(second))));
    tile.exponent = top.marked_exponent() + int16_t{1 - Halves<kType>::kBias};
    const auto tops = Int32s(top.exponent);
    const Int16s exponents[2] = {join_lower(tops, tops), join_upper(tops, tops)};
#pragma unroll 2
    for (Both& pair : tile.pairs) {
#pragma unroll
        for (uint32_t half = 0; half < 2; ++half) {
            const Halves<kType> parts(Int16s(pair.half[half]));
            const Int16s shift = lesser(exponents[half] - parts.exponent, splat_shorts(15));
            const Int32s halved = NPU_HVX(vavguhrnd)(NPU_HVX(vlsrhv)(Int32s(parts.size), Int32s(shift)), Int32s{});
            pair.half[half] = Int32s(parts.with_sign(Int16s(halved)));
        }
    }
}

void make_integers(Type type, Tile& tile, const Int16s (&greatest)[2]) {
    if (type == Type::F16) {
        make_integers<Type::F16>(tile, greatest[0], greatest[1]);
    } else {
        make_integers<Type::BF16>(tile, greatest[0], greatest[1]);
    }
}

}  // namespace

// In two passes, since 32 vectors would take every register.
void fill_with_rows(const TileRows& from, Tile& tile) {
    const Int32s kept = first_bytes(2 * from.count);
    Int16s greatest[2] = {};
    for (uint32_t half = 0; half < 2; ++half) {
#pragma nounroll
        for (uint32_t i = 0; i < 8; ++i) {
            Int32s four[4];
#pragma unroll
            for (uint32_t k = 0; k < 4; ++k) {
                four[k] = load_vector(from.rows[half * kPairs + i + 8 * k]) & kept;
            }
            shuffle(four);
#pragma unroll
            for (uint32_t k = 0; k < 4; ++k) {
                tile.pairs[8 * k + i].half[half] = four[k];
            }
        }
#pragma nounroll
        for (Both* pairs = tile.pairs; pairs < tile.pairs + kPairs; pairs += 8) {
            Int32s eight[8];
#pragma unroll
            for (uint32_t k = 0; k < 8; ++k) {
                eight[k] = pairs[k].half[half];
            }
            shuffle(eight);
#pragma unroll
            for (uint32_t k = 0; k < 8; ++k) {
                pairs[k].half[half] = eight[k];
                greatest[half] = greater(greatest[half], size_of(eight[k]));
            }
        }
    }
    make_integers(from.type, tile, greatest);
}

void fill_with_columns(const TileRows& from, Tile& tile) {
    const Int32s kept = first_bytes(2 * from.count);
    Int16s greatest[2] = {};
#pragma unroll 2
    for (size_t j = 0; j < kPairs; ++j) {
        const Both pair = interleave<2>(load_vector(from.rows[2 * j]) & kept, load_vector(from.rows[2 * j + 1]) & kept);
        greatest[0] = greater(greatest[0], size_of(pair.half[0]));
        greatest[1] = greater(greatest[1], size_of(pair.half[1]));
        tile.pairs[j].half[0] = pair.half[0];
        tile.pairs[j].half[1] = pair.half[1];
    }
    make_integers(from.type, tile, greatest);
}

int32_t add_float_chunk(const Chunk& chunk, const InputGroup* const* inputs, Sums* sums, uint32_t columns) {
    const auto* const tiles = static_cast<const Tile*>(chunk.data);
    for (uint32_t c = 0; c < columns; ++c) {
        const InputGroup& input = inputs[c][chunk.group];
        Sums sum = sums[c];
#pragma nounroll
        for (uint32_t i = 0; i < chunk.count; ++i) {
            const Both term = dot(tiles[i], input.codes + i * kPairs);
            sum.add({term.half[0] >> chunk.headroom, term.half[1] >> chunk.headroom},
                    tiles[i].exponent + Int16s(splat_words(static_cast<int32_t>(input.exponents[i]))));
        }
        sums[c] = sum;
    }
    return kDotShift + chunk.headroom;
}

}  // namespace npu::hexagon
