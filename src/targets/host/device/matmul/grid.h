// Arm's tile for many columns: a grid of eight vectors, which hold a strip's eight rows by four columns.
//
// Both operands are laid out for it first, so that its loop only loads whole vectors and multiplies. With the dot
// product, a vector of the grid is four rows of one column. With i8mm it is two rows of each of two columns.
#pragma once

#include "targets/host/device/matmul/formats.h"
#include "targets/host/device/matmul/methods.h"

namespace npu::kernels::inline NPU_ISA {

/// The words of depth that one instruction takes from a row.
#ifdef __ARM_FEATURE_MATMUL_INT8
inline constexpr size_t kStepWords = 2;
#else
inline constexpr size_t kStepWords = 1;
#endif

/// The vectors that one step takes of a strip.
inline constexpr size_t kRowVectors = 2 * kStepWords;

/// A run of a strip. The codes are signed, and have no zero.
template <uint32_t kGroups, bool kHasBase>
struct GridRun {
    Words codes[kSteps / kStepWords][kRowVectors];
    Floats factors[kGroups][kHasBase ? 2 : 1][kRowVectors];  // the scales, then the bases
};

/// For GridRuns, and the columns that `gather_columns` wrote to columns[0].
template <uint32_t kGroups, bool kHasBase, bool kSharesScale>
void multiply_grid(const uint8_t* strip, uint32_t depth, const uint8_t* const* columns, const Sums& sums,
                   Lookahead ahead);

template <class From>
struct GridExpansion {
    static constexpr Form kForm = From::kForm;
    using Run = GridRun<kForm.groups, kForm.has_base>;
    static constexpr TileKernel kMultiply = multiply_grid<kForm.groups, kForm.has_base, kForm.shares_scale>;

    /// Four of the strip's rows.
    NPU_INLINE static void expand_half(From::Block rows, uint32_t run, Run& to) {
        const size_t first = rows.vector * kStepWords;
        const auto codes = [&](size_t step) __attribute__((always_inline)) {
            return vreinterpretq_u32_u8(vreinterpretq_u8_u32(From::codes(rows, run, step)) - uint8_t{From::kZero});
        };
#pragma GCC unroll 8
        for (size_t step = 0; step < kSteps / kStepWords; ++step) {
            Words* const out = to.codes[step] + first;
            if constexpr (kStepWords == 1) {
                out[0] = codes(step);
            } else {
                vst2q_u32(reinterpret_cast<uint32_t*>(out), (uint32x4x2_t{codes(2 * step), codes(2 * step + 1)}));
            }
        }
        const auto put = [](Floats* out, Floats factors) __attribute__((always_inline)) {
            if constexpr (kStepWords == 1) {
                out[0] = factors;
            } else {
                out[0] = __builtin_shufflevector(factors, factors, 0, 1, 0, 1);
                out[1] = __builtin_shufflevector(factors, factors, 2, 3, 2, 3);
            }
        };
#pragma GCC unroll 2
        for (uint32_t group = 0; group < kForm.groups; ++group) {
            put(to.factors[group][0] + first, From::scale(rows, run, group));
            if constexpr (kForm.has_base) {
                put(to.factors[group][1] + first, From::base(rows, run, group));
            }
        }
    }

    static void expand(const uint8_t* panel, uint32_t depth, uint8_t* strip) {
        constexpr size_t kRunBytes = From::kBlockBytes / From::kRuns;
        Lookahead ahead = {panel + From::kBlockBytes + kPrefetchBytes, kRunBytes};
        auto* to = reinterpret_cast<Run*>(strip);
        for (uint32_t block = 0; block < depth / kRun / From::kRuns; ++block, panel += From::kBlockBytes) {
#pragma GCC unroll 1
            for (uint32_t run = 0; run < From::kRuns; ++run, ++to) {
                ahead.fetch<divide_up<size_t>(kRunBytes, kLineBytes), true>();
                expand_half({panel, 0}, run, *to);
                expand_half({panel, 1}, run, *to);
            }
        }
    }
};

}  // namespace npu::kernels::inline NPU_ISA
