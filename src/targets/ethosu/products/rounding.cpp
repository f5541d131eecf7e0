// Chooses the scales, and rounds.
#include "targets/ethosu/products/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "program/sizes.h"

namespace npu::ethosu {
namespace {

constexpr float kLargestWeight = INT8_MAX;
constexpr int32_t kInputBits = 15;  // without the sign
constexpr int32_t kSumBits = 31;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Floats order as their bits do, and that way a NaN is the largest.
float largest_magnitude(std::span<const float> values) {
    uint32_t largest = 0;
    for (const float value : values) {
        largest = std::max(largest, std::bit_cast<uint32_t>(std::abs(value)));
    }
    return std::bit_cast<float>(largest);
}

/// Halves go away from zero.
int32_t nearest(double value) {
    return static_cast<int32_t>(value + std::copysign(0.5, value));
}

/// The root of each column's mean square, without what is not finite.
std::vector<float> choose_column_scales(const Rows& weights) {
    std::vector<double> squares(weights.length);
    std::vector<float> values(weights.length);
    for (uint32_t row = 0; row < weights.count; ++row) {
        weights.read(row, values);
        for (uint32_t k = 0; k < weights.length; ++k) {
            const double value = std::isfinite(values[k]) ? values[k] : 0;
            squares[k] += value * value;
        }
    }
    std::ranges::transform(squares, values.begin(), [&](double sum) { return std::sqrt(sum / weights.count); });
    return values;
}

/// Returns the scale of the codes, and leaves them zero if that is 0 or NaN.
double round_row(std::span<float> values, std::span<const float> column_scales, std::span<int8_t> codes) {
    for (size_t k = 0; k < values.size(); ++k) {
        values[k] /= column_scales[k] != 0 ? column_scales[k] : 1;
    }
    const double largest = largest_magnitude(values);
    if (!std::isfinite(largest)) {
        return kNan;
    }
    const double factor = largest != 0 ? kLargestWeight / largest : 0;
    std::ranges::transform(values, codes.begin(), [&](float value) { return nearest(value * factor); });
    return largest / kLargestWeight;
}

/// The least that keeps a sum within 32 bits, whatever the input.
uint32_t shift_for(std::span<const int8_t> codes) {
    uint32_t magnitudes = 0;
    for (const int8_t code : codes) {
        magnitudes += std::abs(code);
    }
    return std::max(static_cast<int32_t>(std::bit_width(magnitudes)) + kInputBits - kSumBits, 0);
}

}  // namespace

EncodedMatrix round_weights(const Rows& weights, uint32_t cores) {
    const uint32_t depth = round_up(weights.length, kPaddingUnit);
    const uint32_t rows = round_up(weights.count, kPaddingUnit);
    std::vector<float> column_scales = choose_column_scales(weights);
    std::vector<double> row_scales(weights.count);
    std::vector<ChannelScale> shifts(rows);
    std::vector<int8_t> codes(size_t{rows} * depth);
    std::vector<float> values(weights.length);
    for (uint32_t row = 0; row < weights.count; ++row) {
        const auto own = std::span(codes).subspan(size_t{row} * depth, depth);
        weights.read(row, values);
        const double scale = round_row(values, column_scales, own);
        shifts[row].shift = shift_for(own);
        row_scales[row] = std::ldexp(scale, static_cast<int>(shifts[row].shift));
    }
    return {std::move(column_scales), std::move(row_scales), encode_matrix(codes, depth, kBlockDepth, cores),
            pack_scales(shifts, cores)};
}

double round_input(std::span<float> values, std::span<const float> column_scales, std::span<int16_t> codes) {
    std::ranges::transform(values, column_scales, values.begin(), std::multiplies());
    const float largest = largest_magnitude(values);
    if (!std::isfinite(largest)) {
        return kNan;
    }
    int exponent = 0;
    std::frexp(largest, &exponent);
    const double factor = std::ldexp(1.0, kInputBits - exponent);
    std::ranges::transform(values, codes.begin(),
                           [&](float value) { return std::clamp(nearest(value * factor), -INT16_MAX, INT16_MAX); });
    return 1 / factor;
}

}  // namespace npu::ethosu
