// The boot stub, as the build has assembled it from boot.S.
#pragma once

#include <span>

namespace npu::sim::et {

[[nodiscard]] std::span<const unsigned char> sysemu_boot_image();

}  // namespace npu::sim::et
