// The device code, which the build compiles and embeds.
#pragma once

#include <span>

namespace npu::et {

/// It runs at any address that starts a line, and its entry is its first byte.
std::span<const unsigned char> device_image();

}  // namespace npu::et
