// Lays columns out for the grid, and multiplies them.
#include "targets/host/device/matmul/grid.h"

#include "kernels/math/functions.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

constexpr size_t kVectors = 8;

/// One value or step of each of the grid's columns. With i8mm, a value stands twice.
template <class Vector>
struct OfColumns {
    Vector of[kStepWords];
};

struct GatheredRun {
    OfColumns<Words> codes[kSteps / kStepWords];
    OfColumns<Floats> scales;
    OfColumns<Floats> sums[2];
};

static_assert(sizeof(GatheredRun) <= kGatheredRunBytes && kGridColumns == kLanes);

template <size_t kValue>
struct Index {
    constexpr operator size_t() const { return kValue; }  // NOLINT(google-explicit-constructor): it stands for one
};

/// Calls `body` with each Index below kCount, which an instruction can take as a lane or an offset.
template <size_t kCount, size_t kNext = 0, class Body>
NPU_INLINE void unrolled(Body body) {
    if constexpr (kNext < kCount) {
        body(Index<kNext>());
        unrolled<kCount, kNext + 1>(body);
    }
}

// The loop's instructions are written out, which fixes their order. The small cores run them in that order, and GCC
// would finish one sum after another, and spill the operands. Each has a function, since Clang does not capture an
// instruction's operands in a generic lambda.

NPU_INLINE void copy_bits(Ints& to, Floats from) {
    __asm__ volatile("mov %0.16b, %1.16b" : "=w"(to) : "w"(from));
}

NPU_INLINE void subtract_from_bits(Floats& difference, Ints bits, Floats amount) {
    __asm__ volatile("fsub %0.4s, %1.4s, %2.4s" : "=w"(difference) : "w"(bits), "w"(amount));
}

NPU_INLINE void add_product(Floats& totals, Floats values, Floats factors) {
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(totals) : "w"(values), "w"(factors));
}

#ifdef __ARM_FEATURE_MATMUL_INT8

/// Loads part kPart, of `kCount / kStepWords`, of the vectors at kOffset.
template <size_t kOffset, size_t kPart, class Run, class Vector, size_t kCount>
NPU_INLINE void load_part(const Run& run, Vector (&to)[kCount]) {
    __asm__ volatile("ldp %q0, %q1, [%2, %3]"
                     : "=w"(to[2 * kPart]), "=w"(to[2 * kPart + 1])
                     : "r"(&run), "i"(kOffset + 2 * kPart * sizeof(Vector)), "m"(run));
}

template <size_t kPair>
NPU_INLINE void add_products(Ints& sums, Words rows, const OfColumns<Words>& columns) {
    __asm__ volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(columns.of[kPair]), "w"(rows));
}

template <size_t kPair>
NPU_INLINE void scale_by(Floats& values, const OfColumns<Floats>& columns) {
    __asm__ volatile("fmul %0.4s, %0.4s, %1.4s" : "+w"(values) : "w"(columns.of[kPair]));
}

template <size_t kPair>
NPU_INLINE void add_scaled(Floats& totals, Floats rows, const OfColumns<Floats>& columns) {
    add_product(totals, rows, columns.of[kPair]);
}

NPU_INLINE void interleave(const uint32x4x4_t& columns, OfColumns<Words>* to) {
    vst4q_u64(reinterpret_cast<uint64_t*>(to), bits_as<uint64x2x4_t>(columns));
}

NPU_INLINE OfColumns<Floats> spread(Floats values) {
    return {{vzip1q_f32(values, values), vzip2q_f32(values, values)}};
}

/// Four rows of a column.
NPU_INLINE Floats results(const Floats (&grid)[kVectors], size_t column, size_t half) {
    const Floats* const two = grid + column / 2 * kRowVectors + 2 * half;
    return column % 2 == 0 ? __builtin_shufflevector(two[0], two[1], 0, 1, 4, 5)
                           : __builtin_shufflevector(two[0], two[1], 2, 3, 6, 7);
}

#else

/// One vector at a time, since a Cortex-A55 takes longer over a pair than over two.
template <size_t kOffset, size_t kPart, class Run, class Vector, size_t kCount>
NPU_INLINE void load_part(const Run& run, Vector (&to)[kCount]) {
    __asm__ volatile("ldr %q0, [%1, %2]"
                     : "=w"(to[kPart])
                     : "r"(&run), "i"(kOffset + kPart * sizeof(Vector)), "m"(run));
}

template <size_t kColumn>
NPU_INLINE void add_products(Ints& sums, Words rows, const OfColumns<Words>& columns) {
#ifdef __ARM_FEATURE_DOTPROD
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sums) : "w"(rows), "w"(columns.of[0]), "i"(kColumn));
#else
    sums = add_byte_products(sums, rows, {columns.of[0], kColumn});
    __asm__ volatile("" : "+w"(sums));
#endif
}

template <size_t kColumn>
NPU_INLINE void scale_by(Floats& values, const OfColumns<Floats>& columns) {
    __asm__ volatile("fmul %0.4s, %0.4s, %1.s[%2]" : "+w"(values) : "w"(columns.of[0]), "i"(kColumn));
}

template <size_t kColumn>
NPU_INLINE void add_scaled(Floats& totals, Floats rows, const OfColumns<Floats>& columns) {
    __asm__ volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(totals) : "w"(rows), "w"(columns.of[0]), "i"(kColumn));
}

NPU_INLINE void interleave(const uint32x4x4_t& columns, OfColumns<Words>* to) {
    vst4q_u32(reinterpret_cast<uint32_t*>(to), columns);
}

NPU_INLINE OfColumns<Floats> spread(Floats values) {
    return {{values}};
}

NPU_INLINE Floats results(const Floats (&grid)[kVectors], size_t column, size_t half) {
    return grid[column * kRowVectors + half];
}

#endif

/// What a step, or the scaling after the last, takes of the strip and of the columns.
template <class Vector>
struct Operands {
    Vector rows[kRowVectors];
    OfColumns<Vector> columns;

    /// In three parts, which are spread among the arithmetic.
    template <size_t kPart, size_t kRowsOffset, size_t kColumnsOffset, class Run>
    NPU_INLINE void load(const Run& strip, const GatheredRun& input) {
        if constexpr (kPart == 0) {
            load_part<kColumnsOffset, 0>(input, columns.of);
        } else if constexpr (kPart < 3) {
            load_part<kRowsOffset, kPart - 1>(strip, rows);
        }
    }
};

template <size_t kGroup, bool kSharesScale, uint32_t kGroups, bool kHasBase>
NPU_INLINE void add_group(const GridRun<kGroups, kHasBase>& strip, const GatheredRun& input,
                          Floats (&totals)[kVectors]) {
    constexpr size_t kGroupSteps = kSteps / kStepWords / kGroups;
    constexpr size_t kRowBytes = sizeof(strip.codes[0]);
    constexpr size_t kColumnBytes = sizeof(input.codes[0]);
    constexpr size_t kScales = sizeof(strip.codes) + kGroup * sizeof(strip.factors[0]);
    Operands<Words> steps[2];
    Operands<Floats> scales;
    Operands<Floats> bases;
    // An integer of under 2^22 that is added to this float's bits is added to its value, and a run's sum is under 2^19.
    // So a subtraction converts the sum, at up to four times the rate of a conversion.
    const Floats origin = splat(kRounder);
    Ints sums[kVectors];
    Floats products[kVectors];
    // Each stage loads the operands of the next.
    const auto load = [&](auto step, auto i) __attribute__((always_inline)) {
        constexpr size_t kStep = kGroup * kGroupSteps + step;
        if constexpr (step < kGroupSteps) {
            steps[step % 2].template load<i, kStep * kRowBytes, kStep * kColumnBytes>(strip, input);
        } else if constexpr (!kSharesScale || i != 0) {
            scales.template load<i, kScales, sizeof(input.codes)>(strip, input);
        }
    };
    unrolled<kVectors>([&](auto i) __attribute__((always_inline)) {
        load(Index<0>(), i);
        copy_bits(sums[i], origin);
    });
    unrolled<kGroupSteps>([&](auto step) __attribute__((always_inline)) {
        unrolled<kVectors>([&](auto i) __attribute__((always_inline)) {
            load(Index<step + 1>(), i);
            add_products<i / kRowVectors>(sums[i], steps[step % 2].rows[i % kRowVectors], steps[step % 2].columns);
        });
    });
    unrolled<kVectors>([&](auto i) __attribute__((always_inline)) {
        if constexpr (kHasBase) {
            bases.template load<i, kScales + kRowBytes, sizeof(input.codes) + (1 + kGroup) * kColumnBytes>(strip,
                                                                                                           input);
        }
        subtract_from_bits(products[i], sums[i], origin);
    });
    unrolled<kSharesScale ? 0 : kVectors>(
        [&](auto i) __attribute__((always_inline)) { scale_by<i / kRowVectors>(products[i], scales.columns); });
    unrolled<kVectors>([&](auto i) __attribute__((always_inline)) {
        add_product(totals[i], products[i], scales.rows[i % kRowVectors]);
    });
    unrolled<kHasBase ? kVectors : 0>([&](auto i) __attribute__((always_inline)) {
        add_scaled<i / kRowVectors>(totals[i], bases.rows[i % kRowVectors], bases.columns);
    });
}

}  // namespace

void gather_columns(const uint8_t* const* columns, uint32_t depth, const Method& method, uint8_t* gathered) {
    auto* to = reinterpret_cast<GatheredRun*>(gathered);
    for (size_t run = 0; run < depth / kRun; ++run, ++to) {
        const auto input = [&](size_t column) { return reinterpret_cast<const InputRun*>(columns[column]) + run; };
        const InputRun* const four[kGridColumns] = {input(0), input(1), input(2), input(3)};
        for (size_t half = 0; half < 2; ++half) {
            const auto codes = [&](size_t column) { return load<Words>(four[column]->codes + half * sizeof(Words)); };
            interleave({codes(0), codes(1), codes(2), codes(3)}, to->codes + half * kSteps / kStepWords / 2);
        }
        to->scales = spread(Floats{four[0]->scale, four[1]->scale, four[2]->scale, four[3]->scale});
        for (size_t i = 0; i < method.groups; ++i) {
            to->sums[i] = spread(Floats{four[0]->sum[i], four[1]->sum[i], four[2]->sum[i], four[3]->sum[i]});
        }
    }
}

template <uint32_t kGroups, bool kHasBase, bool kSharesScale>
void multiply_grid(const uint8_t* strip, uint32_t depth, const uint8_t* const* columns, const Sums& sums,
                   Lookahead ahead) {
    const auto* rows = reinterpret_cast<const GridRun<kGroups, kHasBase>*>(strip);
    const auto* input = reinterpret_cast<const GatheredRun*>(columns[0]);
    const GatheredRun* const end = input + depth / kRun;
    ahead.spread(depth / kRun);
    const auto add_runs = [&](const GatheredRun* last, Floats(&totals)[kVectors]) __attribute__((always_inline)) {
#pragma GCC unroll 1
        for (; input != last; ++input, ++rows) {
            ahead.fetch<1>();
            unrolled<kGroups>([&](auto group) __attribute__((always_inline)) {
                add_group<group, kSharesScale>(*rows, *input, totals);
            });
        }
    };
    Floats totals[kVectors] = {};
    if constexpr (kSharesScale) {
        while (input != end) {
            Floats block[kVectors] = {};
            add_runs(input + kLargestBlock / kRun, block);
            const OfColumns<Floats> scales = input[-1].scales;
            unrolled<kVectors>([&](auto i) __attribute__((always_inline)) {
                add_scaled<i / kRowVectors>(totals[i], block[i], scales);
            });
        }
    } else {
        add_runs(end, totals);
    }
    SumRegisters<kGridColumns> out;
    out.start(sums);
#pragma GCC unroll 8
    for (size_t i = 0; i < kVectors; ++i) {
        out.of[i / 2][i % 2] += results(totals, i / 2, i % 2);
    }
    out.finish(sums);
}

// The forms that the types have.
template void multiply_grid<1, false, false>(const uint8_t*, uint32_t, const uint8_t* const*, const Sums&, Lookahead);
template void multiply_grid<1, true, false>(const uint8_t*, uint32_t, const uint8_t* const*, const Sums&, Lookahead);
template void multiply_grid<1, true, true>(const uint8_t*, uint32_t, const uint8_t* const*, const Sums&, Lookahead);
template void multiply_grid<2, false, false>(const uint8_t*, uint32_t, const uint8_t* const*, const Sums&, Lookahead);
template void multiply_grid<2, false, true>(const uint8_t*, uint32_t, const uint8_t* const*, const Sums&, Lookahead);
template void multiply_grid<2, true, true>(const uint8_t*, uint32_t, const uint8_t* const*, const Sums&, Lookahead);

}  // namespace npu::kernels::inline NPU_ISA
