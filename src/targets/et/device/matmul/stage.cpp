// Turns a block's input into what the engine takes, in the layouts of `PanelFormat::staged_bytes`.
#include "targets/et/device/lanes.h"
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

constexpr uint32_t kLow = 0, kHigh = 2;  // the halves of a tile
constexpr auto kPeak = v<4>;
constexpr auto kFactor = v<5>;
constexpr auto kWork = v<6>;

constexpr uint64_t kPairBytes = uint64_t{PanelFormat::kStagedPairLines} * kLineBytes;

/// The most harts that share a column.
constexpr uint32_t kMostParts = 8;

/// In F32 these are the 16 lines of one request.
constexpr uint32_t kPrefetchTiles = 8;

/// One hart's tiles of one column.
class Stretch {
public:
    Stretch(const Job& job, uint32_t column, uint32_t begin, uint32_t end)
        : is_half_(job.plan.input.is_half != 0),
          step_(job.plan.input.step),
          depth_(job.plan.depth),
          begin_(begin),
          end_(end),
          row_(job.position(column).in(job.plan.input)) {}

    /// Calls `body(tile)` with each tile in the pairs `kLow` and `kHigh`.
    template <class Body>
    NPU_INLINE void for_each_tile(bool prefetches, Body body) const {
        // Whole tiles of F32 get a loop that needs no memory but theirs: they would push any other line out of the L1.
        const uint32_t whole_end = is_half_ ? begin_ : lesser(end_, depth_ / kTileDepth);
        if (prefetches) {
            ask_for(begin_);
        }
        for (uint32_t tile = begin_; tile < end_;) {
            if (prefetches) {
                ask_for(tile + kPrefetchTiles);
            }
            const uint32_t stop = lesser(tile + kPrefetchTiles, end_);
            const uint32_t whole_stop = lesser(stop, whole_end);
            for (Address from = address(tile); tile < whole_stop; ++tile, from += kTileDepth * sizeof(float)) {
                load_cached(v<kLow>, from);
                load_cached<kLineBytes>(v<kHigh>, from);
                load_cached<kVector>(v<kLow + 1>, from);
                load_cached<kLineBytes + kVector>(v<kHigh + 1>, from);
                body(tile);
            }
            for (; tile < stop; ++tile) {
                const uint32_t count = depth_ - tile * kTileDepth;
                read_cached<kLow>(address(tile), count, is_half_);
                read_cached<kHigh>(address(tile) + uint64_t{kLineFloats} * step_, count - lesser(count, kLineFloats),
                                   is_half_);
                body(tile);
            }
        }
    }

    [[nodiscard]] NPU_INLINE uint32_t begin() const { return begin_; }
    [[nodiscard]] NPU_INLINE uint32_t end() const { return end_; }

    void release() const {
        wait(Event::Prefetch);
        evict(Level::L3, address(begin_), address(end_) - address(begin_));
    }

private:
    [[nodiscard]] NPU_INLINE Address address(uint32_t tile) const {
        return row_ + uint64_t{lesser(tile * kTileDepth, depth_)} * step_;
    }

    void ask_for(uint32_t tile) const {
        if (tile < end_) {
            prefetch(Level::L2, address(tile), address(lesser(tile + kPrefetchTiles, end_)) - address(tile));
        }
    }

    bool is_half_;
    uint32_t step_, depth_, begin_, end_;
    Address row_;
};

/// Compared as integers, a NaN is the largest, and so spoils the column as it should.
NPU_INLINE void raise_peak() {
    unroll<4>(NPU_STEP(I) { magnitude(temporary<I>, v<kLow + I>); });
    maximum_unsigned(temporary<0>, temporary<0>, temporary<1>);
    maximum_unsigned(temporary<2>, temporary<2>, temporary<3>);
    maximum_unsigned(kPeak, kPeak, temporary<0>);
    maximum_unsigned(kPeak, kPeak, temporary<2>);
}

void stage_group_sums(PanelFormat format, uint32_t tile, Address sums) {
    add(kWork, v<kLow>, v<kLow + 1>);
    add(kFactor, v<kHigh>, v<kHigh + 1>);
    if (format.group == kTileDepth) {
        add(kWork, kWork, kFactor);
    } else {
        fold_lanes(kFactor, add);
        store_word(kFactor, sums + (2 * tile + 1) * sizeof(float));
    }
    fold_lanes(kWork, add);
    store_word(kWork, sums + sizeof(float) * tile * format.tile_groups());
}

/// Rounds to 8 bits, with a scale for each 32 elements, as ggml does.
void stage_codes(const Job& job, const Stretch& stretch, Address staged, uint32_t column) {
    const PanelFormat format = job.plan.format;
    const Address sums = staged + PanelFormat::staged_code_bytes(job.plan.tiles) +
                         uint64_t{column} * format.staged_sum_bytes(job.plan.tiles);
    constexpr auto level = v<7>;
    constexpr auto step = v<8>;
    splat(level, 127.0F);
    splat(step, 1.0F / 127);
    stretch.for_each_tile(true, [&](uint32_t tile) __attribute__((always_inline)) {
        if (format.has_offsets) {
            stage_group_sums(format, tile, sums);
        }
        splat(kPeak, 1e-30F);  // keeps the reciprocal finite
        raise_peak();
        fold_lanes(kPeak, maximum_unsigned);
        reciprocal(kFactor, kPeak);
        multiply(kPeak, kPeak, step);
        multiply(kFactor, kFactor, level);
        unroll<4>(NPU_STEP(I) { multiply(v<kLow + I>, v<kLow + I>, kFactor); });
        unroll<4>(NPU_STEP(I) { to_integer(v<kLow + I>, v<kLow + I>); });
        unroll<4>(NPU_STEP(I) {
            enable_lanes(3U << 2 * I);
            pack_bytes(kWork, v<kLow + I>);
        });
        enable_all_lanes();
        const Address pair = staged + tile / 2 * kPairBytes;
        store<Scope::Shire>(kWork, pair + uint64_t{column} * kLineBytes + uint64_t{tile % 2} * kVector);
        store_word(kPeak, pair + uint64_t{8 + tile % 2} * kLineBytes + column * sizeof(float));
    });
    const uint32_t first_pair = stretch.begin() / 2;
    const uint32_t lines[] = {column, 8, 9};
    for (const uint32_t line : lines) {
        publish(staged + first_pair * kPairBytes + uint64_t{line} * kLineBytes, (stretch.end() + 1) / 2 - first_pair,
                kPairBytes);
    }
    publish(sums, format.staged_sum_bytes(job.plan.tiles) / kLineBytes);
}

NPU_INLINE Address line_of(Address staged, uint32_t column, uint32_t step) {
    return staged + step * kStepBytes + uint64_t{1 + column} * kLineBytes;
}

/// Scales the column by a power of two, so that F16 neither overflows nor loses its small elements.
void stage_halves(const Stretch& stretch, Address staged, uint32_t column, Address peaks, uint32_t parts) {
    clear(kPeak);
    enable_first_lanes(parts);
    load<Scope::Shire>(kPeak, peaks);
    enable_all_lanes();
    fold_lanes(kPeak, maximum_unsigned);
    const uint32_t exponent = greater(lesser(lane<0>(kPeak) >> 23, 254U), 32U) - 14;  // biased
    splat(kFactor, exponent << 23);
    store_word(kFactor, staged + column * sizeof(float));
    publish(staged);
    splat(kFactor, (254 - exponent) << 23);
    stretch.for_each_tile(false, [&](uint32_t tile) __attribute__((always_inline)) {
        unroll<4>(NPU_STEP(I) { multiply(v<kLow + I>, v<kLow + I>, kFactor); });
        narrow_pair<kLow>();
        narrow_pair<kHigh>();
        store<Scope::Shire>(v<kLow>, line_of(staged, column, tile));
        store<Scope::Shire>(v<kHigh>, line_of(staged, column, tile) + kVector);
    });
    publish(line_of(staged, column, stretch.begin()), stretch.end() - stretch.begin(), kStepBytes);
}

void stage_floats(const Stretch& stretch, Address staged, uint32_t column) {
    stretch.for_each_tile(true, [&](uint32_t tile) __attribute__((always_inline)) {
        store_line<kLow>(line_of(staged, column, 2 * tile));
        store_line<kHigh>(line_of(staged, column, 2 * tile + 1));
    });
    publish(line_of(staged, column, 2 * stretch.begin()), uint64_t{2} * (stretch.end() - stretch.begin()), kStepBytes);
}

}  // namespace

// The engine always has all 64 harts, and a block has no more columns, so each hart has one stretch at most.
void stage_for_engine(const Hart& hart, const Job& job) {
    const PanelFormat format = job.plan.format;
    const uint32_t width = format.tile_columns();
    const uint32_t columns = job.columns / width * width + engine_rows(job.columns % width);
    const uint32_t parts = lesser(kHarts / columns, lesser(job.plan.tiles, kMostParts));
    const uint32_t column = hart.slot % columns;
    const uint32_t part = hart.slot / columns;
    const bool has_part = part < parts;
    // The row that goes along with four is a copy of the last.
    const Stretch stretch(job, lesser(column, job.columns - 1), part * job.plan.tiles / parts,
                          (part + 1) * job.plan.tiles / parts);
    const Address staged = matmul_layout::kStaged + uint64_t{column / width} * format.staged_bytes(job.plan.tiles);
    const Address peaks = matmul_layout::kPeaks + uint64_t{column} * kLineBytes;
    if (format.bits == 16) {
        if (has_part) {
            clear(kPeak);
            stretch.for_each_tile(true, [](uint32_t) __attribute__((always_inline)) { raise_peak(); });
            fold_lanes(kPeak, maximum_unsigned);
            store_word(kPeak, peaks + part * sizeof(float));
            publish(peaks);
        }
        parts > 1 ? hart.meet_shire() : wait(Event::CacheOperations);
    }
    if (!has_part) {
        return;
    }
    if (format.has_codes()) {
        stage_codes(job, stretch, staged, column % width);
    } else if (format.bits == 16) {
        stage_halves(stretch, staged, column % width, peaks, parts);
    } else {
        stage_floats(stretch, staged, column % width);
    }
    stretch.release();
}

}  // namespace npu::et
