// Finds the scales of a group's blocks side by side in one vector, and then rounds each block.
#include "targets/hexagon/device/matmul/input.h"

#include "kernels/formats/rows.h"
#include "targets/hexagon/device/hvx/wide.h"

namespace npu::hexagon {
namespace {

/// The floats of one step, whose codes fill a vector of bytes.
constexpr uint32_t kStep = 4 * kWordLanes;
constexpr uint32_t kMostSteps = InputGroup::kBytes / kStep;

/// Halves the lanes of two vectors, and keeps their order.
NPU_INLINE Int32s pairwise_greatest(Int32s a, Int32s b) {
    const Both lanes = separate(a, b);
    return greater(lanes.half[0], lanes.half[1]);
}

NPU_INLINE Int32s pairwise_sum(Int32s a, Int32s b) {
    const Both lanes = separate(a, b);
    return lanes.half[0] + lanes.half[1];
}

/// Lane i gets the greatest magnitude of the ith vector of floats.
[[gnu::flatten]] Int32s greatest_of_each(const float* values, uint32_t steps) {
    const auto of_step = [&](uint32_t step) {
        if (step >= steps) {
            return Int32s{};
        }
        const auto size = [&](uint32_t i) {
            return load_aligned(values + step * kStep + i * kWordLanes) & kMagnitudeBits;
        };
        return pairwise_greatest(pairwise_greatest(size(0), size(1)), pairwise_greatest(size(2), size(3)));
    };
    const auto of_two = [&](uint32_t step) { return pairwise_greatest(of_step(step), of_step(step + 1)); };
    return pairwise_greatest(pairwise_greatest(of_two(0), of_two(2)), pairwise_greatest(of_two(4), of_two(6)));
}

NPU_INLINE Int32s to_fractions(Int32s bits, Int32s top) {
    const Int32s size = size_as_fraction(bits, top);
    return bits < 0 ? -size : size;
}

/// A block whose values are all below 2^-107 counts as zeros, since `size_as_fraction` gives zero a leading bit too.
NPU_INLINE Int32s is_negligible(Int32s exponents) {
    return exponents < 20;
}

NPU_INLINE void store_in_both_halves(uint32_t (&to)[kWordLanes], Int32s values) {
    *reinterpret_cast<Int16s*>(to) = join_lower(values, values);
}

[[gnu::flatten]] void round_to_bytes(const float* values, uint32_t steps, bool shares_scales, InputGroup& group) {
    Int32s greatest = greatest_of_each(values, steps);
    for (uint8_t bytes = 4; shares_scales && bytes < kLargestBlock / 8; bytes *= 2) {
        greatest = greater(greatest, exchange(greatest, bytes));
    }
    const Int32s exponents = greatest >> 23;
    const auto fractions = Int32s(Uint32s(leading_bit_on_top(greatest)) >> 1);
    const Int32s mantissas = (multiply_fractions(fractions, splat_words(fraction(64.0 / 127))) + 0x8000) >> 16;
    store_in_both_halves(group.mantissas, is_negligible(exponents) ? Int32s{} : mantissas);
    store_in_both_halves(group.exponents, exponents == 255 ? splat_words(kNotFinite) : exponents - 147);

    // The upper half turns a fraction into a code times 2^23, and the lower one is for `size_as_fraction`.
    const Int32s inverse = quarter_over(fractions, 2);
    alignas(kVectorBytes) int32_t controls[kWordLanes];
    *reinterpret_cast<Int32s*>(controls) =
        ((inverse + (inverse - (inverse >> 6)) + 0x8000) & ~0xffff) | (exponents + 1);

    auto* const codes = reinterpret_cast<Int32s*>(group.codes);
#pragma unroll 2
    for (uint32_t step = 0; step < steps; ++step) {
        const auto scaled = [&](uint32_t i) {
            const Int32s control = splat_words(controls[4 * step + i]);
            return multiply_by_upper(to_fractions(load_aligned(values + step * kStep + i * kWordLanes), control),
                                     control);
        };
        const auto rounded = [&](uint32_t i) { return (pack_upper(scaled(i), scaled(i + 1)) + 64) >> 7; };
        codes[step] = pack_lower(rounded(0), rounded(2));
    }
    const auto of_four = [&](uint32_t step) -> Int32s {
        return NPU_HVX(vrmpybusv)(splat_words(0x01010101), codes[step]);
    };
    const auto of_sixteen = [&](uint32_t step) {
        return pairwise_sum(pairwise_sum(of_four(step), of_four(step + 1)),
                            pairwise_sum(of_four(step + 2), of_four(step + 3)));
    };
    static_assert(kMostSteps == 8);
    *reinterpret_cast<Int16s*>(group.sums) = pack_lower(of_sixteen(0), of_sixteen(4));
}

[[gnu::flatten]] void round_to_shorts(const float* values, uint32_t steps, InputGroup& group) {
    const Int32s exponents = pairwise_greatest(greatest_of_each(values, steps), Int32s{}) >> 23;
    store_in_both_halves(group.exponents, exponents == 255 ? splat_words(kNotFinite) : exponents - 140);
    alignas(kVectorBytes) int32_t tops[kWordLanes];
    *reinterpret_cast<Int32s*>(tops) = is_negligible(exponents) ? splat_words(255) : exponents + 2;
    for (uint32_t block = 0; block < 2 * steps; ++block) {
        const auto rounded = [&](uint32_t i) {
            return to_fractions(load_aligned(values + (2 * block + i) * kWordLanes), splat_words(tops[block])) + 0x8000;
        };
        reinterpret_cast<Int16s*>(group.codes)[block] = pack_upper(rounded(0), rounded(1));
    }
}

}  // namespace

void round_group(Type weights, kernels::Row row, uint32_t first, uint32_t count, InputGroup& group, float* buffer) {
    const uint32_t steps = divide_up(count, kStep);
    const float* values = kernels::read_floats(row, first, count, buffer);
    if (count % kStep != 0 || !start_vectors(values)) {
        for (uint32_t i = 0; i < steps * kStep; i += kWordLanes) {
            const Int32s kept = kLaneNumbers < static_cast<int32_t>(count - i);
            *reinterpret_cast<Int32s*>(buffer + i) = i < count ? load_vector(values + i) & kept : Int32s{};
        }
        values = buffer;
    }
    if (is_float(weights)) {
        round_to_shorts(values, steps, group);
    } else {
        round_to_bytes(values, steps, traits(weights).elements == kLargestBlock, group);
    }
}

}  // namespace npu::hexagon
