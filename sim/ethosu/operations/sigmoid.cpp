// Both functions interpolate between samples of the sigmoid's right half. Vela gives them LiteRT's int16 TANH and
// LOGISTIC with no correction, so the samples and the roundings are taken to be those that reproduce LiteRT.
#include "sim/ethosu/operations/sigmoid.h"

#include <array>
#include <cmath>
#include <cstdlib>

#include "sim/ethosu/operations/scaling.h"

namespace npu::sim::ethosu {
namespace {

constexpr int64_t kOne = 1 << 16;  // in a sample
constexpr size_t kSamples = 256;
constexpr double kSamplesPerUnit = 24;
constexpr uint32_t kStepBits = 9;  // of an argument, from one sample to the next

std::array<int64_t, kSamples> make_samples() {
    const auto exact = [](double step) { return kOne / (1 + std::exp(-step / kSamplesPerUnit)); };
    std::array<int64_t, kSamples> samples{};
    for (size_t i = 0; i < kSamples; ++i) {
        // A chord sags below the curve. Raising its ends by half of that halves the worst error.
        const auto step = static_cast<double>(i);
        const double sag = exact(step + 0.5) - (exact(step) + exact(step + 1)) / 2;
        samples[i] = std::llround(exact(step) + sag / 2);
    }
    samples.back() = kOne - 1;
    return samples;
}

/// sigmoid(`x`) - 1/2 for `x` >= 0, with 16 + `kStepBits` fractional bits. Past the samples, the sigmoid is `ceiling`.
int64_t rise(int64_t x, int64_t ceiling) {
    static const std::array<int64_t, kSamples> samples = make_samples();
    const auto index = static_cast<size_t>(x >> kStepBits);
    if (index + 1 >= kSamples) {
        return (ceiling - kOne / 2) << kStepBits;
    }
    return ((samples[index] - kOne / 2) << kStepBits) + x % (1 << kStepBits) * (samples[index + 1] - samples[index]);
}

/// Both curves are odd about their centre, and so is their rounding.
int32_t with_sign_of(int32_t x, int64_t magnitude, uint32_t shift) {
    const auto rounded = static_cast<int32_t>(shift_right(magnitude, shift, Rounding::Natural));
    return x < 0 ? -rounded : rounded;
}

}  // namespace

int32_t fixed_sigmoid(int32_t x) {
    constexpr int32_t kHalf = 1 << 14;
    return kHalf + with_sign_of(x, rise(std::abs(int64_t{x}), kOne - 2), kStepBits + 1);
}

int32_t fixed_tanh(int32_t x) {
    // tanh(x) = 2 sigmoid(2x) - 1
    return with_sign_of(x, rise(2 * std::abs(int64_t{x}), kOne - 1), kStepBits);
}

}  // namespace npu::sim::ethosu
