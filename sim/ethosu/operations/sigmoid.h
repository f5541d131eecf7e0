// The built-in tanh and sigmoid. An argument counts units of 1 / (3 x 4096), and a result has 15 fractional bits.
#pragma once

#include <cstdint>

namespace npu::sim::ethosu {

[[nodiscard]] int32_t fixed_sigmoid(int32_t x);
[[nodiscard]] int32_t fixed_tanh(int32_t x);

}  // namespace npu::sim::ethosu
