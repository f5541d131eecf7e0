// Attention's two products on the engine. It takes keys and values straight from a cache that has its type, in whole
// lines. Any other is converted into the scratchpad first, a piece at a time.
#include "kernels/formats/rows.h"
#include "targets/et/device/attention/tile.h"
#include "targets/et/device/isa/engine.h"
#include "targets/et/device/lanes.h"

namespace npu::et {
namespace {

using engine::Elements;
using engine::Product;
using engine::Transform;

constexpr uint32_t kALines = 0, kBLines = 16, kDecayLine = 32;

/// Some keys' rows, from one element on, in the engine's type.
struct Piece {
    Address address;
    uint64_t stride;
    bool is_direct;
};

NPU_INLINE Address row_in(const Tile& tile, const AttentionPlan::Cache& cache, uint32_t key) {
    return cache.address + key * cache.stride[0] + tile.shared_head * cache.stride[1] +
           tile.batch / cache.repeats * cache.stride[2];
}

NPU_INLINE uint32_t bytes_of(Type type, uint32_t elements) {
    return blocks_in(type, elements) * traits(type).bytes;
}

/// Converts up to 32 elements, and pads them with zeros. Overwrites all registers.
void convert_row(Type type, Address from, uint32_t count, bool is_wide, Address to) {
    constexpr uint32_t kLow = 0;
    constexpr uint32_t kHigh = 2;
    alignas(kVector) float decoded[kAttentionPiece];
    const bool is_half = type == Type::F16;
    if (is_half && !is_wide && count == kAttentionPiece) {
        read_cached<kLow>(from, kLineFloats, false);
        store_line<kLow>(to);
        return;
    }
    if (!is_half && type != Type::F32) {
        kernels::decode({pointer_to<uint8_t>(from), traits(type).bytes, type}, 0, count, decoded);
        from = address_of(decoded);
    }
    read_cached<kLow>(from, count, is_half);
    read_cached<kHigh>(from + (is_half ? kVector : kLineBytes), count - lesser(count, kLineFloats), is_half);
    if (is_wide) {
        store_line<kLow>(to);
        store_line<kHigh>(to + kLineBytes);
    } else {
        narrow_pair<kLow>();
        narrow_pair<kHigh>();
        store<Scope::Shire>(v<kLow>, to);
        store<Scope::Shire>(v<kHigh>, to + kVector);
    }
}

/// `may_be_direct` is false if the engine would read past the last key. A piece that the head does not fill is padded.
Piece fetch(const Tile& tile, const AttentionPlan::Cache& cache, Block block, uint32_t first, bool may_be_direct) {
    const uint32_t count = lesser(kAttentionPiece, cache.size - first);
    const Address from = row_in(tile, cache, block.first) + bytes_of(cache.type, first);
    if (cache.loads_directly && may_be_direct && count == kAttentionPiece) {
        return {from, cache.stride[0], true};
    }
    const uint32_t bytes = bytes_of(cache.type, count);
    for (uint32_t key = 0; key < block.count; ++key) {
        prefetch(Level::L3, from + key * cache.stride[0], bytes);
    }
    for (uint32_t key = 0; key < block.count; ++key) {
        convert_row(cache.type, from + key * cache.stride[0], count, tile.plan.is_wide != 0,
                    tile.piece() + uint64_t{key} * AttentionLayout::kPieceStride);
    }
    for (uint32_t key = 0; key < block.count; ++key) {
        evict(Level::L3, from + key * cache.stride[0], bytes);
    }
    publish(tile.piece(), uint64_t{2} * block.count);
    wait(Event::CacheOperations);
    return {tile.piece(), AttentionLayout::kPieceStride, false};
}

void release(const Piece& piece, uint32_t keys, uint32_t lines) {
    for (uint32_t line = 0; piece.is_direct && line < lines; ++line) {
        operate_on_lines<Register::Evict>(Level::L3, piece.address + uint64_t{line} * kLineBytes, keys, piece.stride);
    }
    wait(Event::CacheOperations);
}

/// Multiplies a line of each of the tile's rows by the `words` lines of B that are being loaded.
NPU_INLINE void multiply_step(const Tile& tile, Address a, uint64_t stride, uint32_t words, bool overwrites) {
    const uint32_t rows = engine_rows(tile.rows);
    engine::load(Event::FirstLoad, kALines, rows, a, stride);
    wait(Event::FirstLoad);
    wait(Event::SecondLoad);
    Product(tile.plan.is_wide != 0 ? Elements::F32 : Elements::F16, rows, words).start(kALines, kBLines, overwrites);
    wait(Event::Multiply);
}

/// Loads 16 elements of each of `keys` values as B. Returns its lines.
NPU_INLINE uint32_t load_values(Address from, uint64_t stride, uint32_t keys, bool is_wide) {
    if (is_wide) {
        engine::load(Event::SecondLoad, kBLines, keys, from, stride);
        return keys;
    }
    const uint32_t pairs = keys / 2;
    if (pairs > 0) {
        engine::load(Event::SecondLoad, kBLines, pairs, from, stride, Transform::InterleaveHalves);
    }
    if (keys % 2 != 0) {  // the last is paired with itself, and the copy has no weight
        engine::load(Event::SecondLoad, kBLines + pairs, 1, from + (keys - 1) * stride, 0, Transform::InterleaveHalves);
    }
    return keys - pairs;
}

/// The scores of 16 keys, over the pieces from `first` up to `end`, which follow each other in `piece`.
void score_run(const Tile& tile, const Piece& piece, uint32_t key, uint32_t first, uint32_t end) {
    const uint32_t lines_a_piece = tile.plan.is_wide + 1;
    const Address scores = tile.scores(0) + key * sizeof(float);
    if (first > 0) {
        engine::load_rows(tile.rows, scores, AttentionLayout::kScoreStride);
    }
    for (uint32_t line = 0; line < (end - first) * lines_a_piece; ++line) {
        engine::load(Event::SecondLoad, kBLines, kMostLines,
                     piece.address + key * piece.stride + uint64_t{line} * kLineBytes, piece.stride,
                     Transform::TransposeWords);
        multiply_step(tile, tile.query(0) + uint64_t{first * lines_a_piece + line} * kLineBytes, tile.row_bytes,
                      kMostLines, first + line == 0);
    }
    engine::store_rows(tile.rows, scores, AttentionLayout::kScoreStride);
}

}  // namespace

void score_keys(const Tile& tile, Block block) {
    const AttentionPlan::Cache& keys = tile.plan.key;
    const uint32_t padded = round_up(block.count, kMostLines);  // the extra scores are never looked at
    for (uint32_t first = 0; first * kAttentionPiece < keys.size;) {
        const Piece piece = fetch(tile, keys, block, first * kAttentionPiece, block.first + padded <= tile.plan.keys);
        const uint32_t end = piece.is_direct ? keys.size / kAttentionPiece : first + 1;
        for (uint32_t key = 0; key < block.count; key += kMostLines) {
            score_run(tile, piece, key, first, end);
        }
        release(piece, padded, (end - first) * (tile.plan.is_wide + 1));
        first = end;
    }
}

void add_values(const Tile& tile, Block block, bool is_first) {
    const AttentionPlan::Cache& values = tile.plan.value;
    const bool is_wide = tile.plan.is_wide != 0;
    const uint32_t step_keys = is_wide ? kMostLines : 2 * kMostLines;
    engine::load(Event::FirstLoad, kDecayLine, 1, tile.decays());
    wait(Event::FirstLoad);
    for (uint32_t first = 0; first < values.size; first += kAttentionPiece) {
        const Piece piece = fetch(tile, values, block, first, true);
        for (uint32_t half = 0; half < 2 && first + half * kLineFloats < values.size; ++half) {
            const Address sums = tile.sums(0) + first * sizeof(float) + uint64_t{half} * kLineBytes;
            if (!is_first) {
                engine::load_rows(tile.rows, sums, tile.row_bytes);
                engine::rescale(engine_rows(tile.rows), kDecayLine, engine::kTimesRowFactors);
                wait(Event::Rescale);
            }
            Address weights = tile.scores(0);
            for (uint32_t key = 0; key < block.count; key += step_keys, weights += kLineBytes) {
                const Address from =
                    piece.address + key * piece.stride + uint64_t{half} * (is_wide ? kLineBytes : kVector);
                const uint32_t words = load_values(from, piece.stride, lesser(step_keys, block.count - key), is_wide);
                multiply_step(tile, weights, AttentionLayout::kScoreStride, words, is_first && key == 0);
            }
            engine::store_rows(tile.rows, sums, tile.row_bytes);
        }
        release(piece, block.count, is_wide ? 2 : 1);
    }
}

}  // namespace npu::et
