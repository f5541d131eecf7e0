// Which NPU it is, as its ID and CONFIG registers tell. Fields are from Vela's ethos_u{65,85}_interface.hpp.
#pragma once

#include <cstdint>

namespace npu::ethosu {

/// A stream names memory by one of these, and an offset.
inline constexpr uint32_t kRegions = 8;
/// A job may give this region the SRAM in place of a buffer.
inline constexpr uint32_t kSramRegion = 2;

enum class Product : uint8_t { U55, U65, U85 };

struct Chip {
    uint32_t id = 0;
    uint32_t config = 0;

    /// May be none of those named.
    [[nodiscard]] constexpr Product product() const { return static_cast<Product>(config >> 28); }
    /// In a cycle.
    [[nodiscard]] constexpr uint32_t macs() const { return 1U << (config & 0xf); }
    /// Of a U65, whose cores have 256 MACs each.
    [[nodiscard]] constexpr uint32_t cores() const { return macs() > 256 ? 2 : 1; }
};

}  // namespace npu::ethosu
