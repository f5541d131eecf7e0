// The registers that the driver uses. Offsets and fields are from Vela's ethos_u{65,85}_interface.hpp. The values for
// the bus are those that Linux 7.3's driver chooses, since they have run on boards.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "targets/ethosu/chip.h"

namespace npu::ethosu::registers {

/// What a board must map.
inline constexpr uint32_t kBytes = 0x1000;
/// A U65 has 40 bits of address. A U85 has no fewer.
inline constexpr uint64_t kAddressLimit = uint64_t{1} << 40;

inline constexpr uint32_t kId = 0x00;
inline constexpr uint32_t kStatus = 0x04;
inline constexpr uint32_t kCommand = 0x08;
inline constexpr uint32_t kReset = 0x0c;
inline constexpr uint32_t kQueueBase = 0x10;  // two words
inline constexpr uint32_t kQueueRead = 0x18;  // QREAD: the offset of the next command
inline constexpr uint32_t kQueueSize = 0x20;
inline constexpr uint32_t kProtection = 0x24;  // PROT
inline constexpr uint32_t kConfig = 0x28;
inline constexpr uint32_t kRegionConfig = 0x3c;
inline constexpr uint32_t kU85SramPort = 0x50;
inline constexpr uint32_t kU85ExternalPort = 0x54;

/// Two words.
constexpr uint32_t region_base(uint32_t region) {
    return 0x80 + 8 * region;
}

/// A U65's AXI_LIMITn or a U85's MEM_ATTRn. REGIONCFG gives each region one of these four routes to memory.
constexpr uint32_t route(uint32_t number) {
    return 0x40 + 4 * number;
}

inline constexpr uint32_t kStatusRunning = 1U << 0;
inline constexpr uint32_t kStatusInterrupt = 1U << 1;
inline constexpr uint32_t kStatusResetting = 1U << 3;

struct Fault {
    uint32_t bit;  // of the status
    std::string_view name;
};

inline constexpr std::array<Fault, 5> kFaults = {{
    {1U << 2, "a bus error"},
    {1U << 4, "a command that it cannot parse"},
    {1U << 7, "an error in its weight decoder"},
    {1U << 8, "an ECC error"},
    {1U << 9, "a bad branch"},
}};

inline constexpr uint32_t kCommandRun = 1U << 0;
inline constexpr uint32_t kCommandClearInterrupt = 1U << 1;

/// The NPU comes out of such a reset as a bus master that is neither secure nor privileged.
inline constexpr uint32_t kResetNonSecure = 1U << 1;
/// Shows that it did.
inline constexpr uint32_t kProtectionNonSecure = 1U << 1;

inline constexpr uint32_t kSramRoute = 0;
inline constexpr uint32_t kDramRoute = 2;

/// Two bits a region.
constexpr uint32_t region_routes() {
    uint32_t routes = 0;
    for (uint32_t region = 0; region < kRegions; ++region) {
        routes |= (region == kSramRegion ? kSramRoute : kDramRoute) << (2 * region);
    }
    return routes;
}

struct Setting {
    uint32_t offset;
    uint32_t value;
};

inline constexpr uint32_t kOutstanding = 63 | 31 << 8;  // 64 reads and 32 writes
inline constexpr uint32_t kLongBursts = 2;              // max_beats
inline constexpr uint32_t kWriteBack = 0xb << 4;        // memtype: allocates on reads and writes
inline constexpr uint32_t kSystemDomain = 3;
inline constexpr uint32_t kExternalPort = 1U << 2;

inline constexpr std::array<Setting, 3> kU65Setup = {{
    {kRegionConfig, region_routes()},
    {route(kSramRoute), kOutstanding << 16 | kWriteBack},
    {route(kDramRoute), kOutstanding << 16 | kLongBursts},
}};

inline constexpr std::array<Setting, 5> kU85Setup = {{
    {kRegionConfig, region_routes()},
    {route(kSramRoute), 0},
    {route(kDramRoute), kWriteBack | kExternalPort | kSystemDomain},
    {kU85SramPort, kLongBursts << 16 | kOutstanding},
    {kU85ExternalPort, kLongBursts << 16 | kOutstanding},
}};

}  // namespace npu::ethosu::registers
