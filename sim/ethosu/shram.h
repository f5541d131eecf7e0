// The memory inside each core. Its sizes are from Vela's architecture_features.py.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace npu::sim::ethosu {

inline constexpr uint32_t kBankBytes = 1024;
inline constexpr uint32_t kBanks = 48;
inline constexpr uint32_t kShramBytes = kBanks * kBankBytes;

/// The first banks hold output on its way to memory, and the last ones look-up tables.
inline constexpr uint32_t kOutputBanks = 2;
inline constexpr uint32_t kTableBanks = 2;
inline constexpr uint32_t kTablesOffset = (kBanks - kTableBanks) * kBankBytes;
inline constexpr uint32_t kTableSlotBytes = 256;

/// Only what DMA puts here is kept. A transfer reaches both cores alike, so one copy serves.
using Shram = std::array<std::byte, kShramBytes>;

}  // namespace npu::sim::ethosu
