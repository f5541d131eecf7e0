// The page of registers. Numbers are from Vela's ethos_u{65,85}_interface.hpp.
#pragma once

#include <cstdint>

namespace npu::sim::ethosu::registers {

inline constexpr uint32_t kId = 0x00;
inline constexpr uint32_t kStatus = 0x04;
inline constexpr uint32_t kCommand = 0x08;
inline constexpr uint32_t kReset = 0x0c;
inline constexpr uint32_t kQueueBase = 0x10;  // and its upper bits in the next word
inline constexpr uint32_t kQueueRead = 0x18;
inline constexpr uint32_t kQueueConfig = 0x1c;
inline constexpr uint32_t kQueueSize = 0x20;
inline constexpr uint32_t kProtection = 0x24;
inline constexpr uint32_t kConfig = 0x28;
inline constexpr uint32_t kRegionConfig = 0x3c;
inline constexpr uint32_t kAxiLimits = 0x40;    // four words; the U85 has MEM_ATTR0 to 3, AXI_SRAM and AXI_EXT
inline constexpr uint32_t kRegionBases = 0x80;  // two words for each region

// The performance monitor, which on a U85 lies `kU85MonitorOffset` higher.
inline constexpr uint32_t kMonitorControl = 0x180;
inline constexpr uint32_t kMonitorEnd = 0x400;
inline constexpr uint32_t kU85MonitorOffset = 0x1000;
inline constexpr uint32_t kCountersShift = 11;  // the control register's read-only count
inline constexpr uint32_t kMonitorEnables = 0x9;

// STATUS
inline constexpr uint32_t kRunning = 1U << 0;
inline constexpr uint32_t kInterruptRaised = 1U << 1;
inline constexpr uint32_t kBusError = 1U << 2;
inline constexpr uint32_t kResetting = 1U << 3;
inline constexpr uint32_t kParseError = 1U << 4;
inline constexpr uint32_t kEndReached = 1U << 5;
inline constexpr uint32_t kWeightError = 1U << 7;
inline constexpr uint32_t kErrors = kBusError | kParseError | kWeightError;
/// The masks of stops and interrupts gather in the upper half of STATUS, and the same bits of CMD clear them.
inline constexpr uint32_t kHistoryShift = 16;
inline constexpr uint32_t kHistory = 0xffffU << kHistoryShift;

// CMD
inline constexpr uint32_t kStart = 1U << 0;
inline constexpr uint32_t kClearInterrupt = 1U << 1;
inline constexpr uint32_t kMayStopClock = 1U << 2;
inline constexpr uint32_t kMayPowerDown = 1U << 3;
inline constexpr uint32_t kStopRequest = 1U << 4;

/// The levels of privilege and security, which RESET asks for and PROT then shows.
inline constexpr uint32_t kLevels = 0x3;

}  // namespace npu::sim::ethosu::registers
