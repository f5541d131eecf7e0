// Encodes weights as MLW, the compressed form in which the NPU reads them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace npu::ethosu {

/// The address and the length of a stream of weights or of scales are multiples of this.
inline constexpr uint32_t kWeightAlignment = 16;

/// Takes weights from -255 to 255, in the order in which a core consumes them; any other is an Error.
/// No weights give no bytes.
[[nodiscard]] std::vector<std::byte> encode_weights(std::span<const int16_t> weights);

}  // namespace npu::ethosu
