// Decodes MLW, the compressed form in which the NPU reads weights.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <vector>

namespace npu::sim::ethosu {

/// A stream that is cut, breaks the format, or does not hold the weights that its operation needs.
class WeightError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Is called every millisecond or so, and may throw to abandon the work.
using Poll = std::function<void()>;

/// The weights in the stream's order, each from -255 to 255. Any bytes are safe: time is linear in the input and the
/// output, and a stream of more than `most` weights is a WeightError.
[[nodiscard]] std::vector<int16_t> decode_weights(
    std::span<const std::byte> stream, uint64_t most, const Poll& poll = [] {});

}  // namespace npu::sim::ethosu
