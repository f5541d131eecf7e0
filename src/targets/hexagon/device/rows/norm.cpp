// Norms of dense rows of F32, with a scale and a bias of the same length.
#include "kernels/math/platform.h"
#include "targets/hexagon/device/hvx/real.h"
#include "targets/hexagon/device/kernels.h"

namespace npu::hexagon {
namespace {

/// The sum of `term(first)` over each vector of a row.
template <class Term>
[[gnu::noinline, gnu::flatten]] float sum_over(uint32_t length, Term term) {
    Real sum = Real::of(0.0F);
    uint32_t first = 0;
    for (; first + 2 * kWordLanes <= length; first += 2 * kWordLanes) {
        sum = (sum + (term(first) + term(first + kWordLanes))).normalised();
    }
#pragma nounroll
    for (; first < length; first += kWordLanes) {
        const Int32s is_inside = kLaneNumbers < static_cast<int32_t>(length - first);
        sum = (sum + Real::of(term(first).bits() & is_inside)).normalised();
    }
    return sum_of(sum);
}

struct NormedRow {
    const float* input;
    const float* scale;  // or null
    const float* bias;   // or null
    float* out;
    uint32_t length;
};

float inverse_deviation(float squares, uint32_t length, float epsilon) {
    return kernels::divide(1.0F, kernels::square_root(kernels::divide(squares, static_cast<float>(length)) + epsilon));
}

/// The sum of the squares, in fixed point, with 29 bits or more of the largest. The upper halves of the squares are
/// added up on their own, which tells how often the whole sum wrapped around.
float sum_of_squares(const float* values, uint32_t length) {
    Int32s greatest = {};
#pragma unroll 2
    for (uint32_t first = 0; first < length; first += kWordLanes) {
        greatest = greater(greatest, load_aligned(values + first) & kMagnitudeBits);
    }
    const Int32s top = (greatest_of(greatest) >> 23) + 1;
    Int32s upper = {};
    Uint32s wrapped = {};
#pragma unroll 2
    for (uint32_t first = 0; first < length; first += kWordLanes) {
        const Int32s size = size_as_fraction(load_aligned(values + first), top);
        const Int32s square = multiply_fractions(size, size);
        upper += square >> 16;
        wrapped += Uint32s(square);
    }
    const uint32_t high = total_of(Uint32s(upper));
    const float total =
        static_cast<float>(high) * 0x1p-13F + static_cast<float>(total_of(wrapped) - (high << 16)) * 0x1p-29F;
    const int32_t field = first_lane(top) - 1;
    const float unit = field == 255 ? __builtin_nanf("") : bits_as<float>(field << 23);
    return total * unit * unit;
}

/// The norm of nearly every language model.
bool is_scaled_rms(const NormedRow& row, const NormParameters& parameters) {
    constexpr uint32_t kLongest = 1 << 16;  // for the sums of halves
    return parameters.centred == 0 && row.scale != nullptr && row.bias == nullptr && start_vectors(row.input) &&
           row.length % kWordLanes == 0 && row.length <= kLongest;
}

[[gnu::noinline, gnu::flatten]] void scaled_rms_norm(const NormedRow& row, float epsilon) {
    const float* const input = row.input;
    const float* const scale = row.scale;
    // It is a NaN if any of the input is not finite.
    const Real factor = Real::of(inverse_deviation(sum_of_squares(input, row.length), row.length, epsilon));
    store_each(row.out, row.length, [=](uint32_t first) {
        const Int32s x = load_aligned(input + first);
        const Int32s y = load_vector(scale + first);
        // Leaving the signs aside spares integers three negations.
        return (Real::size_of_finite(x) * Real::size_of(y) * factor).size_bits() | ((x ^ y) & kSignBit);
    });
}

[[gnu::noinline, gnu::flatten]] void any_norm(const NormedRow& row, const NormParameters& parameters) {
    float mean = 0;
    if (parameters.centred != 0) {
        // Halved mantissas leave room for the sum of a pair.
        const float sum =
            sum_over(row.length, [&](uint32_t first) { return load_real(row.input + first) * Real::of(1.0F); });
        mean = kernels::divide(sum, static_cast<float>(row.length));
    }
    const Real centre = Real::of(mean);
    const auto centred = [&](uint32_t first) { return (load_real(row.input + first) - centre).normalised(); };
    const float squares = sum_over(row.length, [&](uint32_t first) { return centred(first) * centred(first); });
    const Real factor = Real::of(inverse_deviation(squares, row.length, parameters.epsilon));
    store_each(row.out, row.length, [&](uint32_t first) {
        Real value = centred(first) * factor;
        value = row.scale != nullptr ? value.normalised() * load_real(row.scale + first) : value;
        // What is added may be a mask, with infinities.
        return row.bias != nullptr ? add(value.bits(), load_vector(row.bias + first)) : value.bits();
    });
}

}  // namespace

void norm(Team& team, const Invocation& call) {
    const NormParameters& parameters = call.parameters().norm;
    for_my_rows(team, call.destination, [&](RowIndex at, uint32_t) {
        const auto optional = [&](uint32_t slot) {
            const Tensor& tensor = call.source[slot];
            return tensor.present() ? reinterpret_cast<const float*>(tensor.repeated_row(at).data) : nullptr;
        };
        const NormedRow row = {call.source[norm_slot::kInput].floats(at), optional(norm_slot::kScale),
                               optional(norm_slot::kBias), call.destination.floats(at), call.destination.shape[0]};
        if (is_scaled_rms(row, parameters)) {
            scaled_rms_norm(row, parameters.epsilon);
        } else {
            any_norm(row, parameters);
        }
    });
}

}  // namespace npu::hexagon
