// Sums of products, bit for bit as the vendor's simulator has them.
#include "sim/tensix/coprocessor/products.h"

namespace npu::sim::tensix {
namespace {

constexpr uint32_t kGroup = 8;
constexpr int32_t kZeroExponent = -1000;
/// Within this of the bias, products and their rounding stay among the host's normal floats.
constexpr int32_t kModerate = 50;
/// From the units of a group's sum to those of a 24-bit significand with the same exponent.
constexpr int kSumShift = 13;

constexpr int32_t bias_of(Format format) {
    return format == Format::Fp16 ? 15 : kBias;
}

NPU_LANES_INLINE Words number_in(const Row& row, unsigned half, Format format) {
    const bool has_ten_bits = format == Format::Fp16 || format == Format::Tf32;
    return row.halves[half] & (has_ten_bits ? 0xffff'e000 : 0xffff'0000);
}

/// The signed bits of a number that the multipliers see. SrcA's last bit is never used.
template <bool IsA>
NPU_LANES_INLINE Integers slice_of(Words number, bool low) {
    const Integers significand = significand_of(number);
    if constexpr (IsA) {
        return with_sign(low ? significand >> 14 & 0x1f : significand >> 19, number);
    } else {
        return with_sign(low ? significand >> 10 & 0x78 : significand >> 17, number);
    }
}

NPU_LANES_INLINE Integers scale_of(Words number, Format format) {
    const Integers exponent = exponent_of(number);
    return exponent == 0 ? Integers{} + kZeroExponent : exponent - bias_of(format);
}

template <uint32_t Rows>
NPU_LANES_INLINE void take_rows_apart(Factors<Rows>* factors, const Row* source, Format format) {
    constexpr bool kIsA = Rows == kColumns;
    // Products have 12 bits, so this moves them by less than half a unit: just enough to send ties away from zero.
    constexpr float kNudge = kIsA ? 1 + 0x1p-13F : 1;
    Integers farthest{};
    Words all_bits{};
    factors->zero_rows = 0;
    for (uint32_t row = 0; row < Rows; ++row) {
        for (unsigned half = 0; half < 2; ++half) {
            const Words number = number_in(source[row], half, format);
            const Integers scale = scale_of(number, format);
            const Integers real_scale = scale & (scale != kZeroExponent);
            const Floats power = as<Floats>(as<Words>(real_scale + kBias) << kMantissaBits) * kNudge;
            factors->slices[0][row][half] = to_floats(slice_of<kIsA>(number, false)) * power;
            factors->slices[1][row][half] = to_floats(slice_of<kIsA>(number, true)) * power;
            store(&factors->exponents[row][size_t{half} * kLanes],
                  as<Words>(scale) << 16 | (as<Words>(scale) & 0xffff));
            farthest = larger(farthest, magnitude(real_scale));
            all_bits |= number;
        }
        if (!kIsA && !any((source[row].halves[0] | source[row].halves[1]) & kExponent)) {
            factors->zero_rows |= 1U << row;
        }
    }
    if (format == Format::Fp16 && any(all_bits & 0x7000'0000)) {
        refuse("Src{} is read as FP16, but has rows that were unpacked with 8-bit exponents", kIsA ? 'A' : 'B');
    }
    factors->source = source;
    factors->format = format;
    factors->moderate = !any(farthest > kModerate);
}

NPU_LANES_INLINE void take_face_apart(FactorsA* factors, const Row* source, Format format) {
    take_rows_apart<kColumns>(factors, source, format);
    for (uint32_t row = 0; row < kColumns; ++row) {
        const uint32_t* exponents = factors->exponents[row];
        factors->row_exponents[row] =
            as<Shorts>((load<Words>(exponents) & 0xffff) | load<Words>(exponents + kLanes) << 16);
    }
}

/// A group's sum for eight columns. `scale` is the largest sum of its factors' unbiased exponents.
struct Sum {
    Integers value;
    Integers scale;
};

struct RowSums {
    Sum halves[2];
};

/// A float of 1.5 * 2^23 units rounds whatever is added to it to whole units, and counts them in its low bits.
NPU_LANES_INLINE RowSums sum_moderate(const Product& product, uint32_t row, size_t group) {
    const uint32_t* b_exponents = product.b->exponents[row] + group * kGroup;
    const auto* b = reinterpret_cast<const float*>(product.b->slices[product.phase >> 1][row]) + group * kGroup;
    const auto* a = product.a->slices[product.phase & 1] + group * kGroup;
    const Shorts* a_exponents = product.a->row_exponents + group * kGroup;

    Shorts top = a_exponents[0] + as<Shorts>(splat(b_exponents[0]));
#pragma GCC unroll 8
    for (uint32_t k = 1; k < kGroup; ++k) {
        top = larger(top, a_exponents[k] + as<Shorts>(splat(b_exponents[k])));
    }
    RowSums sums;
    sums.halves[0].scale = as<Integers>(as<Words>(top) << 16) >> 16;
    sums.halves[1].scale = as<Integers>(top) >> 16;
#pragma GCC unroll 2
    for (unsigned half = 0; half < 2; ++half) {
        const Integers scale = larger(sums.halves[half].scale, Integers{} - 2 * kModerate);
        const Integers start = (scale + (kBias + kMantissaBits)) << kMantissaBits | int32_t{kHiddenBit / 2};
        auto total = as<Floats>(start);
#pragma GCC unroll 8
        for (uint32_t k = 0; k < kGroup; ++k) {
            total += a[k][half] * b[k];
        }
        sums.halves[half].value = as<Integers>(total) - start;
    }
    return sums;
}

/// Shifts right, with ties going up.
NPU_LANES_INLINE Integers shift_rounding(Integers value, Integers count) {
    return ((value * 2 >> smaller(count, Integers{} + 31)) + 1) >> 1;
}

/// The same for any exponents, in integers.
NPU_LANES_INLINE RowSums sum_any(const Product& product, uint32_t row, uint32_t group) {
    const Words b = number_in(product.b->source[row], group, product.b->format);
    const Integers b_slices = slice_of<false>(b, product.phase >= 2);
    const Integers b_scales = scale_of(b, product.b->format);
    RowSums sums;
    for (unsigned half = 0; half < 2; ++half) {
        Integers terms[kGroup];
        Integers scales[kGroup];
        Sum sum = {{}, Integers{} + 2 * kZeroExponent};
        for (uint32_t k = 0; k < kGroup; ++k) {
            const Words a = number_in(product.a->source[group * kGroup + k], half, product.a->format);
            terms[k] = slice_of<true>(a, (product.phase & 1) != 0) * b_slices[k];
            scales[k] = scale_of(a, product.a->format) + b_scales[k];
            sum.scale = larger(sum.scale, scales[k]);
        }
        for (uint32_t k = 0; k < kGroup; ++k) {
            sum.value += with_sign(shift_rounding(magnitude(terms[k]), sum.scale - scales[k]), as<Words>(terms[k]));
        }
        sums.halves[half] = sum;
    }
    return sums;
}

/// From a group's `scale` to the exponent that Dst would have, and the least such exponent, which zeros get.
struct Rebias {
    int32_t offset;
    int32_t least;
};

template <bool Moderate>
NPU_LANES_INLINE Words add_to(Words old, Sum first, Sum second, Rebias rebias, bool wormhole) {
    const Integers first_exponent = larger(first.scale + rebias.offset, Integers{} + rebias.least);
    const Integers second_exponent = larger(second.scale + rebias.offset, Integers{} + rebias.least);
    if constexpr (!Moderate) {
        first.value &= first_exponent > 0;
        second.value &= second_exponent > 0;
    }
    const Integers old_exponent = exponent_of(old);
    Integers exponent = larger(larger(first_exponent, second_exponent), old_exponent);
    const Integers total = shift_rounding(first.value << kSumShift, exponent - first_exponent) +
                           shift_rounding(second.value << kSumShift, exponent - second_exponent) +
                           with_sign(shift_rounding(significand_of(old), exponent - old_exponent), old);
    if (wormhole) {
        // It counts the leading sign bits of -1 wrongly.
        exponent += (total == -1) & 27;
    }
    // Where conversion has to round, one more low bit sends ties away from zero.
    const Integers size = magnitude(total);
    const auto twice = as<Integers>(to_floats(size * 2 - (size > 0xff'ffff)));
    exponent += (twice >> kMantissaBits) - (kBias + kMantissaBits + 1);
    const Words finite =
        as<Words>(smaller(exponent, Integers{} + 255)) << kMantissaBits | (as<Words>(twice) & kMantissa);
    const Words result = smaller(finite, splat(kExponent)) | (as<Words>(total) & kSign);
    return result & as<Words>(smaller(exponent, size) > 0);
}

template <bool Moderate>
NPU_LANES_INLINE void accumulate_block(const Product* given, Dst* dst, uint32_t first_row) {
    const Product product = *given;
    const int32_t offset = kBias - ((product.phase & 1) != 0 ? 5 : 0) - (product.phase >= 2 ? 7 : 0);
    const Rebias rebias = {offset, std::max(offset - 2 * bias_of(product.a->format), 0)};

    // Two passes, since each has a long chain of dependent steps, and the host overlaps short loops better.
    RowSums sums[Dst::kBlockRows][2];
    uint32_t busy_rows = 0;
    for (uint32_t row = 0; row < Dst::kBlockRows; ++row) {
        if ((product.b->zero_rows >> row & 1) != 0) {
            const Row& old = dst->read(first_row + row);
            if (!any(old.halves[0] | old.halves[1])) {
                dst->write(first_row + row) = {};
                continue;
            }
        }
        busy_rows |= 1U << row;
#pragma GCC unroll 2
        for (uint32_t group = 0; group < 2; ++group) {
            sums[row][group] = Moderate ? sum_moderate(product, row, group) : sum_any(product, row, group);
        }
    }
    for (; busy_rows != 0; busy_rows &= busy_rows - 1) {
        const uint32_t row = __builtin_ctz(busy_rows);
        const Row& old = dst->read(first_row + row);
        Row& result = dst->write(first_row + row);
#pragma GCC unroll 2
        for (unsigned half = 0; half < 2; ++half) {
            result.halves[half] = add_to<Moderate>(old.halves[half], sums[row][0].halves[half],
                                                   sums[row][1].halves[half], rebias, product.wormhole);
        }
    }
}

}  // namespace

void take_apart(FactorsA& factors, const Row* source, Format format, bool avx2) {
    call_vectorised<take_face_apart>(avx2, &factors, source, format);
}

void take_apart(FactorsB& factors, const Row* source, Format format, bool avx2) {
    call_vectorised<take_rows_apart<Dst::kBlockRows>>(avx2, &factors, source, format);
}

void accumulate(const Product& product, Dst& dst, uint32_t row, bool avx2) {
    if (product.a->moderate && product.b->moderate) {
        call_vectorised<accumulate_block<true>>(avx2, &product, &dst, row);
    } else {
        call_vectorised<accumulate_block<false>>(avx2, &product, &dst, row);
    }
}

}  // namespace npu::sim::tensix
