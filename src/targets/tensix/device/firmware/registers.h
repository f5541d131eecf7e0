// The registers of a Tensix tile that the firmware and the host use. From tt-isa-documentation: NoC/MemoryMap.md,
// NoC/Counters.md, TensixTile/SoftReset.md and TensixTile/BabyRISCV/README.md of each chip.
#pragma once

#include <stdint.h>

namespace npu::tensix::device {

/// A set bit holds a RISC-V in reset.
inline constexpr uint32_t kSoftReset = 0xFFB121B0;
inline constexpr uint32_t kHoldBrisc = 1U << 11;
inline constexpr uint32_t kHoldTriscs = 7U << 12;
inline constexpr uint32_t kHoldNcrisc = 1U << 18;
inline constexpr uint32_t kHoldAll = kHoldBrisc | kHoldTriscs | kHoldNcrisc;

/// Reading the low half latches the high one.
inline constexpr uint32_t kWallClockLow = 0xFFB121F0;
inline constexpr uint32_t kWallClockHigh = 0xFFB121F8;

/// Each RISC-V sees its own RAM here.
inline constexpr uint32_t kPrivateRam = 0xFFB00000;

/// Where the other four RISC-Vs start. BRISC always starts at 0.
struct ResetVectors {
    uint32_t trisc[3];
    uint32_t trisc_enables;
    uint32_t ncrisc;
    uint32_t ncrisc_enable;
};
inline constexpr uint32_t kBlackholeResetVectors = 0xFFB12228;
inline constexpr uint32_t kWormholeResetVectors = 0xFFEF0000 + 158 * 4;  // in the coprocessor's configuration
/// Zero keeps Dst's clock running.
inline constexpr uint32_t kBlackholeDstClockGating = 0xFFB12240;

/// A tile's interface to a NoC, the NIU. It has four initiators of requests, and one set of counters.
namespace niu {

inline constexpr uint32_t kFirst = 0xFFB20000;
inline constexpr uint32_t kStride = 0x10000;

/// Offsets in an initiator. `from` is what the documents call the target address, and `to` the return address.
inline constexpr uint32_t kFromLow = 0x00;
inline constexpr uint32_t kFromHigh = 0x04;
inline constexpr uint32_t kToLow = 0x0C;
inline constexpr uint32_t kToHigh = 0x10;
inline constexpr uint32_t kTag = 0x18;
inline constexpr uint32_t kKind = 0x1C;
inline constexpr uint32_t kLength = 0x20;

struct Layout {
    uint32_t initiator_stride;
    uint32_t from_tile;
    uint32_t to_tile;
    uint32_t tile_shift;  ///< Wormhole keeps the tile above the four high bits of the address.
    uint32_t operand;
    uint32_t send;  ///< Reads 1 until the initiator is free again.
    uint32_t clear_outstanding;
    uint32_t largest_request;
};
inline constexpr Layout kBlackhole = {0x800, 0x08, 0x14, 0, 0x28, 0x40, 0x60, 16384};
inline constexpr Layout kWormhole = {0x400, kFromHigh, kToHigh, 4, 0x24, 0x28, 0x50, 8192};
/// Blackhole's mask of what a multicast leaves out.
inline constexpr uint32_t kExclusion = 0x2C;

/// Counters. The last two are arrays by tag, 8 bits wide.
inline constexpr uint32_t kAtomicsAnswered = 0x200;
inline constexpr uint32_t kWritesAcknowledged = 0x204;
inline constexpr uint32_t kOutstanding = 0x240;
inline constexpr uint32_t kOutgoing = 0x280;
inline constexpr uint32_t kMostOutstanding = 255;

inline constexpr uint32_t kTagShift = 10;
inline constexpr uint32_t kAllTags = 0xFFFF;

/// Values of kKind. Each names its virtual channel, so requests to one tile stay in order.
inline constexpr uint32_t kAnswered = 1U << 4;
inline constexpr uint32_t kUnicastChannel = 1U << 7 | 1U << 13;
inline constexpr uint32_t kMulticastChannel = 1U << 7 | 2U << 14;
inline constexpr uint32_t kRead = kUnicastChannel | kAnswered;
inline constexpr uint32_t kAtomic = 1 | kUnicastChannel | kAnswered;  // one without an answer can hang Blackhole
inline constexpr uint32_t kPostedWrite = 2 | kUnicastChannel;
inline constexpr uint32_t kWrite = kPostedWrite | kAnswered;
inline constexpr uint32_t kMulticast = 2 | 1U << 5 | kMulticastChannel | kAnswered;
inline constexpr uint32_t kReservesPath = 1U << 8;
inline constexpr uint32_t kOtherChannel = 1U << 13;
/// A multicast names its first tile above its last.
inline constexpr uint32_t kFirstTileShift = 12;
/// In place of an atomic's length: add the operand to all 32 bits of the first word of 16 bytes.
inline constexpr uint32_t kAddToWord = 0x107C;

}  // namespace niu
}  // namespace npu::tensix::device
