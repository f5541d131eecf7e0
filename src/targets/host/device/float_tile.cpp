// Float products and transpositions of what is in scratch memory.
#include "targets/host/device/float_tile.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// The input's element for a column and a k is `kColumnPitch * column + kDepthPitch * k` floats in.
template <class Elements, size_t kColumnPitch, size_t kDepthPitch, uint32_t kColumns = kFloatColumns>
[[gnu::noinline]] void multiply(const float* strip, size_t step, uint32_t depth, const float* input, uint32_t columns,
                                Sums sums) {
    for (; columns >= kColumns; columns -= kColumns) {
        float_tile<Elements, kColumns, false>(
            reinterpret_cast<const uint8_t*>(strip), step * sizeof(float), depth,
            [input](size_t column, size_t k) { return input[kColumnPitch * column + kDepthPitch * k]; }, sums);
        input += kColumnPitch * kColumns;
        sums.first += sums.pitch * kColumns;
    }
    if constexpr (kColumns > 1) {
        constexpr uint32_t kFewer = kColumns > 4 ? kColumns * 2 / 3 / 4 * 4 : kColumns - 1;
        if (columns != 0) {
            multiply<Elements, kColumnPitch, kDepthPitch, kFewer>(strip, step, depth, input, columns, sums);
        }
    }
}

template <int32_t kBit = 1>
NPU_INLINE void swap_bits(Floats (&square)[kLanes]) {
#pragma GCC unroll 16
    for (uint32_t i = 0; i < kLanes; ++i) {
        if ((i & kBit) == 0) {
            swap_bit<kBit>(square[i], square[i | kBit]);
        }
    }
    if constexpr (2 * kBit < kLanes) {
        swap_bits<2 * kBit>(square);
    }
}

NPU_INLINE void transpose(const float* from, size_t from_pitch, float* to, size_t to_pitch) {
    Floats square[kLanes];
#pragma GCC unroll 16
    for (size_t i = 0; i < kLanes; ++i) {
        square[i] = load<Floats>(from + i * from_pitch);
    }
    swap_bits(square);
#pragma GCC unroll 16
    for (size_t i = 0; i < kLanes; ++i) {
        store(to + i * to_pitch, square[i]);
    }
}

}  // namespace

void multiply_by_rows(const float* strip, size_t step, uint32_t depth, const float* rows, uint32_t columns, Sums sums) {
    multiply<F32Elements, kRowPitch, 1>(strip, step, depth, rows, columns, sums);
}

void multiply_by_pair_rows(const float* strip, size_t step, uint32_t depth, const float* rows, uint32_t columns,
                           Sums sums) {
    if constexpr (kHasPairDot) {
        multiply<PairElements, kRowPitch, 1>(strip, step, depth, rows, columns, sums);
    }
}

void multiply_by_columns(const float* strip, uint32_t depth, const float* rows, uint32_t columns, Sums sums) {
    multiply<F32Elements, 1, kRowPitch>(strip, kStrip, depth, rows, columns, sums);
}

void transpose_into_strip(const float* rows, uint32_t depth, float* strip) {
    for (size_t k = 0; k < depth; k += kLanes) {
        for (size_t row = 0; row < kStrip; row += kLanes) {
            transpose(rows + row * kRowPitch + k, kRowPitch, strip + k * kStrip + row, kStrip);
        }
    }
}

void transpose_from_strip(const float* strip, uint32_t depth, float* rows) {
    for (size_t k = 0; k < depth; k += kLanes) {
        for (size_t row = 0; row < kStrip; row += kLanes) {
            transpose(strip + k * kStrip + row, kStrip, rows + row * kRowPitch + k, kRowPitch);
        }
    }
}

}  // namespace npu::kernels::inline NPU_ISA
