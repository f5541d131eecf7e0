// The register tile of every float product: a strip of rows, which lie across the lanes, times a few columns.
#pragma once

#include "kernels/formats/rows.h"
#include "kernels/team.h"

namespace npu::kernels::inline NPU_ISA {

/// How far ahead a kernel that streams weights from memory asks for them.
inline constexpr size_t kPrefetchBytes = 2048;

/// Weights that a kernel asks for as it goes, evenly, so that memory and arithmetic overlap.
struct Lookahead {
    const uint8_t* next = nullptr;
    size_t bytes = 0;

    /// Prepares for `steps` calls of `fetch`.
    NPU_INLINE void spread(uint32_t steps) { bytes = static_cast<uint32_t>(bytes) / greater(steps, 1U); }

    /// Into the first-level cache if they are needed at once, else into the second.
    template <size_t kLines, bool kAtOnce = false>
    NPU_INLINE void fetch() {
#pragma GCC unroll 18
        for (size_t line = 0; line < kLines; ++line) {
            __builtin_prefetch(next + line * kLineBytes, 0, kAtOnce ? 3 : 2);
        }
        next += bytes;
    }
};

/// The element types of a strip. `get` loads one of its two vectors.
struct F32Elements {
    static constexpr size_t kBytes = 4;
    NPU_INLINE static Floats get(const uint8_t* from) { return load<Floats>(from); }
    NPU_INLINE static Floats add(Floats sums, Floats a, Floats b) { return sums + a * b; }
};

struct F16Elements : F32Elements {
    static constexpr size_t kBytes = 2;
    NPU_INLINE static Floats get(const uint8_t* from) { return widen_halves(load<Shorts>(from)); }
};

struct Bf16Elements : F32Elements {
    static constexpr size_t kBytes = 2;
    NPU_INLINE static Floats get(const uint8_t* from) { return bits_as<Floats>(widen_shorts(from) << 16); }
};

/// Two BF16 values of depth take the place of one float, in the input too.
struct PairElements : F32Elements {
    NPU_INLINE static Floats add(Floats sums, Floats a, Floats b) { return add_pair_products(sums, a, b); }
};

/// Where a tile's results go: a strip for each column.
struct Sums {
    float* first;
    size_t pitch;     // in floats, from column to column
    bool accumulate;  // onto what is there
};

template <uint32_t kColumns>
struct SumRegisters {
    Floats of[kColumns][2];

    NPU_INLINE void start(const Sums& sums) {
#pragma GCC unroll 24
        for (size_t i = 0; i < size_t{2} * kColumns; ++i) {
            of[i / 2][i % 2] =
                sums.accumulate ? load<Floats>(sums.first + i / 2 * sums.pitch + i % 2 * kLanes) : Floats{};
        }
    }

    NPU_INLINE void finish(const Sums& sums) const {
#pragma GCC unroll 24
        for (size_t i = 0; i < size_t{2} * kColumns; ++i) {
            store(sums.first + i / 2 * sums.pitch + i % 2 * kLanes, of[i / 2][i % 2]);
        }
    }

    /// In place of `start` and `finish`, for sums that began at zero and lack a factor of their column's.
    template <class Factor>
    NPU_INLINE void finish_scaled(const Sums& sums, Factor factor) const {
#pragma GCC unroll 24
        for (size_t i = 0; i < size_t{2} * kColumns; ++i) {
            float* const to = sums.first + i / 2 * sums.pitch + i % 2 * kLanes;
            store(to, (sums.accumulate ? load<Floats>(to) : Floats{}) + of[i / 2][i % 2] * factor(i / 2));
        }
    }
};

/// sums[column][row] += strip[k][row] * input(column, k), over `depth` values of k, which are `step` bytes apart.
template <class Elements, uint32_t kColumns, bool kStreams, class Input>
NPU_INLINE void float_tile(const uint8_t* strip, size_t step, uint32_t depth, Input input, const Sums& sums,
                           Lookahead ahead = {}) {
    const auto add_step = [&](SumRegisters<kColumns>& registers, size_t k) __attribute__((always_inline)) {
        const Floats low = Elements::get(strip + k * step);
        const Floats high = Elements::get(strip + k * step + kLanes * Elements::kBytes);
#pragma GCC unroll 12
        for (uint32_t column = 0; column < kColumns; ++column) {
            const Floats factor = tile_factor(input(column, k));
            registers.of[column][0] = Elements::add(registers.of[column][0], low, factor);
            registers.of[column][1] = Elements::add(registers.of[column][1], high, factor);
        }
    };
    // Few columns are too few sums to hide the latency of an addition, so the odd steps get sums of their own.
    constexpr bool kSplits = kColumns <= 3;
    SumRegisters<kColumns> even;
    SumRegisters<kColumns> odd = {};
    even.start(sums);
    ahead.spread(depth / 2);
    size_t k = 0;
    for (; k + 2 <= depth; k += 2) {
        ahead.fetch<kStreams ? Elements::kBytes * 2 * kStrip / kLineBytes : 0, true>();
        add_step(even, k);
        add_step(kSplits ? odd : even, k + 1);
    }
    if (k < depth) {
        add_step(even, k);
    }
#pragma GCC unroll 6
    for (uint32_t i = 0; kSplits && i < 2 * kColumns; ++i) {
        even.of[i / 2][i % 2] += odd.of[i / 2][i % 2];
    }
    even.finish(sums);
}

/// Rows of floats in scratch memory are this far apart, which spreads them over the cache's sets.
inline constexpr uint32_t kLongestRow = 576;
inline constexpr uint32_t kRowPitch = kLongestRow + 16;

/// sums[column][row] += strip[k][row] * rows[column][k], for any number of columns. `step` is in floats.
void multiply_by_rows(const float* strip, size_t step, uint32_t depth, const float* rows, uint32_t columns, Sums sums);

/// The same with PairElements.
void multiply_by_pair_rows(const float* strip, size_t step, uint32_t depth, const float* rows, uint32_t columns,
                           Sums sums);

/// sums[column][row] += strip[k][row] * rows[k][column]
void multiply_by_columns(const float* strip, uint32_t depth, const float* rows, uint32_t columns, Sums sums);

/// Swaps the bit of weight kBit between the number of the vector and the number of the lane.
template <int32_t kBit, int32_t... kLane>
NPU_INLINE void swap_bit(Floats& low, Floats& high) {
    if constexpr (sizeof...(kLane) < kLanes) {
        swap_bit<kBit, kLane..., sizeof...(kLane)>(low, high);
    } else {
        constexpr int32_t kOther = kLanes;
        const Floats new_low =
            __builtin_shufflevector(low, high, ((kLane & kBit) == 0 ? kLane : kOther + kLane - kBit)...);
        high = __builtin_shufflevector(low, high, ((kLane & kBit) == 0 ? kLane + kBit : kOther + kLane)...);
        low = new_low;
    }
}

/// strip[k][row] = rows[row][k], for kStrip rows. The depth is rounded up to whole vectors.
void transpose_into_strip(const float* rows, uint32_t depth, float* strip);

/// rows[row][k] = strip[k][row], likewise.
void transpose_from_strip(const float* strip, uint32_t depth, float* rows);

/// `decode`, without a call for the common types.
NPU_INLINE void load_row(Row row, uint32_t first, uint32_t count, float* out) {
    if (count % kLanes == 0 && row.type == Type::F16 && row.step == 2) {
        for (size_t i = 0; i < count; i += kLanes) {
            store(out + i, F16Elements::get(row.data + 2 * (first + i)));
        }
    } else {
        decode(row, first, count, out);
    }
}

}  // namespace npu::kernels::inline NPU_ISA
