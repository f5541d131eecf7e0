// The methods for quantised weights: one integer tile, over each format and over its expansion.
#include "targets/host/device/matmul/host_formats.h"
#include "targets/host/device/matmul/methods.h"

#ifdef __aarch64__
#include "targets/host/device/matmul/grid.h"
#endif

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Adds the products of one group of one run. `runs` is where that run lies in each column.
template <class From, uint32_t kColumns, class Runs>
NPU_INLINE void add_group(const uint8_t* block, uint32_t run, uint32_t group, Runs runs,
                          SumRegisters<kColumns>& totals) {
    constexpr Form kForm = From::kForm;
    constexpr uint32_t kGroupSteps = kSteps / kForm.groups;
    using Dot = ByteDot<kForm.codes>;
    const typename From::Block rows[2] = {{block, 0}, {block, 1}};
    Words sums[kColumns][2];
#pragma GCC unroll 8
    for (uint32_t column = 0; column < kColumns; ++column) {
        sums[column][0] = sums[column][1] = kForm.has_zero ? splat_word(&runs(column).start[group]) : Words{};
    }
#pragma GCC unroll 8
    for (uint32_t i = 0; i < kGroupSteps; ++i) {
        // Steps that share a word of nibbles follow each other.
        const uint32_t step = group * kGroupSteps + i / 2 + i % 2 * (kGroupSteps / 2);
        Words codes[2] = {From::codes(rows[0], run, step), From::codes(rows[1], run, step)};
        pin(codes[0]);
        pin(codes[1]);
#pragma GCC unroll 8
        for (uint32_t column = 0; column < kColumns; ++column) {
            const auto input = input_step(runs(column).codes, step);
#pragma GCC unroll 2
            for (uint32_t vector = 0; vector < 2; ++vector) {
                sums[column][vector] = Dot::add(sums[column][vector], codes[vector], input);
                pin(sums[column][vector]);
            }
        }
    }
    const Floats scales[2] = {From::scale(rows[0], run, group), From::scale(rows[1], run, group)};
#pragma GCC unroll 16
    for (uint32_t i = 0; i < 2 * kColumns; ++i) {
        const InputRun& input = runs(i / 2);
        Floats& total = totals.of[i / 2][i % 2];
        total += Dot::total(sums[i / 2][i % 2]) * (kForm.shares_scale ? scales[i % 2] : scales[i % 2] * input.scale);
        if constexpr (kForm.has_base) {
            total += From::base(rows[i % 2], run, group) * input.sum[group];
        }
    }
}

template <class From>
struct IntegerTiles {
    /// An expanded strip is in the cache already, and has many tiles in which to fetch the next.
    static constexpr size_t kLines =
        From::kStreams ? divide_up<size_t>(From::kBlockBytes / From::kRuns, kLineBytes) : 3;

    template <uint32_t kColumns>
    static void multiply(const uint8_t* strip, uint32_t depth, const uint8_t* const* columns, const Sums& sums,
                         Lookahead ahead) {
        const InputRun* input[kColumns];
        __builtin_memcpy(static_cast<void*>(input), static_cast<const void*>(columns), sizeof(input));
        ahead.spread(depth / kRun);
        SumRegisters<kColumns> totals;
        const auto add_runs = [&](size_t begin, size_t end) __attribute__((always_inline)) {
            for (size_t first = begin; first < end; first += From::kRuns, strip += From::kBlockBytes) {
#pragma GCC unroll 1
                for (uint32_t run = 0; run < From::kRuns; ++run) {
                    ahead.fetch<kLines, From::kStreams>();
                    prefetch_columns(columns, first);
                    const auto runs = [&](uint32_t column) -> const InputRun& { return input[column][first + run]; };
                    add_group<From>(strip, run, 0, runs, totals);
                    if constexpr (From::kForm.groups == 2) {
                        add_group<From>(strip, run, 1, runs, totals);
                    }
                }
            }
        };
        if constexpr (From::kForm.shares_scale) {
            Sums so_far = sums;
            for (size_t first = 0; first < depth / kRun; first += kLargestBlock / kRun, so_far.accumulate = true) {
                totals = {};
                add_runs(first, first + kLargestBlock / kRun);
                totals.finish_scaled(so_far, [&](size_t column) { return input[column][first].scale; });
            }
        } else {
            totals.start(sums);
            add_runs(0, depth / kRun);
            totals.finish(sums);
        }
    }

    NPU_INLINE static void prefetch_columns(const uint8_t* const* columns, size_t run) {
        if constexpr (!From::kStreams) {
#pragma GCC unroll 2
            for (uint32_t i = 0; i < kColumnsAhead; ++i) {
                __builtin_prefetch(columns[kIntegerColumns + i] + run * sizeof(InputRun), 0, 2);
            }
        }
    }
};

template <class From>
void expand(const uint8_t* panel, uint32_t depth, uint8_t* strip) {
    const auto put = [&](auto field) __attribute__((always_inline)) {
        store(strip, field(typename From::Block{panel, 0}));
        store(strip + sizeof(Words), field(typename From::Block{panel, 1}));
        strip += 2 * sizeof(Words);
    };
    Lookahead ahead = {panel + From::kBlockBytes + kPrefetchBytes, From::kBlockBytes / From::kRuns};
    for (uint32_t block = 0; block < depth / kRun / From::kRuns; ++block, panel += From::kBlockBytes) {
#pragma GCC unroll 1
        for (uint32_t run = 0; run < From::kRuns; ++run) {
            ahead.fetch<IntegerTiles<From>::kLines, true>();
#pragma GCC unroll 8
            for (uint32_t step = 0; step < kSteps; ++step) {
                put([&](auto rows) { return From::codes(rows, run, step); });
            }
            for (uint32_t group = 0; group < From::kForm.groups; ++group) {
                put([&](auto rows) { return From::scale(rows, run, group); });
            }
            for (uint32_t group = 0; From::kForm.has_base && group < From::kForm.groups; ++group) {
                put([&](auto rows) { return From::base(rows, run, group); });
            }
        }
    }
}

/// For signed codes, of which a run has one scale and no base.
template <class From>
void expand_to_floats(const uint8_t* panel, uint32_t depth, uint8_t* strip) {
    for (uint32_t run = 0; run < depth / kRun; ++run, strip += sizeof(Floats) * 2 * kRun) {
        for (size_t vector = 0; vector < 2; ++vector) {
            const typename From::Block rows = {panel + run / From::kRuns * From::kBlockBytes, vector};
            const Floats scale = From::scale(rows, run % From::kRuns, 0);
#pragma GCC unroll 32
            for (uint32_t k = 0; k < kRun; ++k) {
                const auto top_byte = bits_as<Ints>(From::codes(rows, run % From::kRuns, k / 4) << (24 - k % 4 * 8));
                store(strip + (size_t{2} * k + vector) * sizeof(Floats),
                      scale * to_floats(bits_as<Words>(top_byte >> 24)));
            }
        }
    }
}

/// Without an instruction for signed bytes, their products cost as much as those of 16 bits, and need scales too.
template <class From>
constexpr Expander expander_for_shorts() {
    constexpr bool kIsLattice = requires { typename From::Of; };  // whose points would be gathered for each element
    if constexpr (From::kForm.codes == Codes::Signed && !kIsLattice) {
        return expand_to_floats<From>;
    } else {
        return nullptr;
    }
}

template <Type kType, class From = Format<kType>>
constexpr Method kMethod = {
    .input = InputKind::Runs,
    .streaming = StreamingKernels::from<IntegerTiles<From>>(),
#ifdef __aarch64__
    .expand = GridExpansion<From>::expand,
    .expanded_run_bytes = sizeof(typename GridExpansion<From>::Run),
    .grid = GridExpansion<From>::kMultiply,
#else
    .expand = expand<From>,
    .expanded_run_bytes = Expanded<From::kForm>::kBlockBytes,
    .expand_for_shorts = expander_for_shorts<From>(),
    .expanded = StreamingKernels::from<IntegerTiles<Expanded<From::kForm>>>(),
#endif
    .groups = From::kForm.groups,
    .zero = From::kZero,
    .shares_scale = From::kForm.shares_scale,
};

}  // namespace

const Method& integer_method(Type type) {
    switch (type) {
    case Type::Q4_0: return kMethod<Type::Q4_0>;
    case Type::Q4_1: return kMethod<Type::Q4_1>;
    case Type::Q5_0: return kMethod<Type::Q5_0>;
    case Type::Q5_1: return kMethod<Type::Q5_1>;
    case Type::Q2_K: return kMethod<Type::Q2_K>;
    case Type::Q3_K: return kMethod<Type::Q3_K>;
    case Type::Q4_K: return kMethod<Type::Q4_K>;
    case Type::Q5_K: return kMethod<Type::Q5_K>;
    case Type::Q6_K: return kMethod<Type::Q6_K>;
    case Type::IQ4_NL: return kMethod<Type::IQ4_NL>;
    case Type::IQ4_XS: return kMethod<Type::IQ4_XS>;
    case Type::MXFP4: return kMethod<Type::MXFP4>;
    case Type::IQ1_S: return kMethod<Type::IQ1_S>;
    case Type::IQ1_M: return kMethod<Type::IQ1_M>;
    case Type::IQ2_XXS: return kMethod<Type::IQ2_XXS>;
    case Type::IQ2_XS: return kMethod<Type::IQ2_XS>;
    case Type::IQ2_S: return kMethod<Type::IQ2_S>;
    case Type::IQ3_XXS: return kMethod<Type::IQ3_XXS>;
    case Type::IQ3_S: return kMethod<Type::IQ3_S>;
    case Type::TQ1_0: return kMethod<Type::TQ1_0>;
    case Type::TQ2_0: return kMethod<Type::TQ2_0>;
    case Type::Q1_0: return kMethod<Type::Q1_0>;
    case Type::Q2_0: return kMethod<Type::Q2_0>;
    case Type::NVFP4: return kMethod<Type::NVFP4>;
    default: return kMethod<Type::Q8_0>;
    }
}

}  // namespace npu::kernels::inline NPU_ISA
