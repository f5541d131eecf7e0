// The words at kControl, which the firmware shares with the host, with other cores and among a core's RISC-Vs.
//
// The host writes all of them before boot. Whatever the NoC writes has 16 bytes to itself, which it writes at once.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "targets/tensix/device/firmware/l1.h"

namespace npu::tensix::device {

/// A linear DRAM address is interleaved over the banks in pages of 1 << kPageShift bytes.
inline constexpr uint32_t kPageShift = 11;

/// Each stripe of pages starts on a later bank than the last. Else the columns of a matrix could all lie on a few.
NPU_INLINE constexpr uint32_t bank_of(uint32_t stripe, uint32_t place, uint32_t banks) {
    uint32_t bank = place + stripe % 8;
    while (bank >= banks) {
        bank -= banks;
    }
    return bank;
}

/// Wormhole has the most: six tiles of two channels.
inline constexpr uint32_t kMostBanks = 12;
inline constexpr uint32_t kMostLines = 16;
inline constexpr uint32_t kNocs = 2;
inline constexpr uint32_t kFlags = 16;

/// What a core shows in `Control::started`. No other software is likely to leave it there.
inline constexpr uint32_t kStarted = 0x6E707531;

enum class Role : uint32_t {
    Feeder,    ///< BRISC, which can use the NoCs.
    Unpacker,  ///< TRISC0.
    Writer,    ///< TRISC2, which may write to DRAM. Until it is joined, the leader may use the NoC only to read.
};
inline constexpr uint32_t kRoles = 3;

struct alignas(16) Slot {
    uint32_t value;
};

/// A place in the logical grid, which has no gaps.
struct Core {
    uint32_t index;  ///< row * columns + column
    uint32_t column;
    uint32_t row;
    uint32_t columns;
    uint32_t rows;
    uint32_t count;
};

/// Tiles are named as the NoC names them, x | y << 6, after translation.
struct Bank {
    uint32_t tile;
    uint32_t base;
};

struct alignas(16) Setup {
    Core core;
    uint32_t bank_count;
    uint32_t bank_reciprocal;  ///< 2^32 / bank_count, rounded up.
    Bank banks[kNocs][kMostBanks];
    uint32_t column_tiles[kMostLines];  ///< Or-ed with one of the next, it names a core.
    uint32_t row_tiles[kMostLines];
    uint32_t host_tile;             ///< The PCIe tile, on NoC 1.
    uint32_t has_courier;           ///< True on one core.
    uint32_t is_vendors_simulator;  ///< It refuses some registers, and a multicast that reserves no path.
    uint64_t host_memory;           ///< The pinned pages, as that tile addresses them.
};

/// The host's order to core 0. It is given by counting `number` up, from 1 after boot.
struct alignas(16) Launch {
    uint64_t tasks;  ///< In DRAM, on a 64-byte boundary.
    uint32_t task_count;
    uint32_t number;
};

/// Core 0's answer.
struct alignas(16) Completion {
    uint64_t cycles;
    uint32_t troubled_cores;  ///< How many have something in their `Status`.
    uint32_t number;
};

enum class Trouble : uint32_t { None, IndexOutOfRange, StackOverflow };

/// The host reads it from every core.
struct alignas(16) Status {
    uint32_t heartbeat;
    uint32_t command;  ///< Of the task that runs, or ran last.
    Trouble trouble;   ///< The first of a launch. The host clears it.
    uint32_t troubled_command;
};

/// The host's order to the courier: copy DRAM to the pinned pages, from kReceiptBytes + address % 64 on.
struct alignas(16) Errand {
    uint64_t address;
    uint32_t bytes;
    uint32_t number;
};
/// The pinned pages start with the number of the last errand that is done.
inline constexpr uint32_t kReceiptBytes = 64;

/// Counts that only grow. A row gathers at its first core, and those gather at core 0. It opens the same way back.
struct Gate {
    Slot row_arrivals;
    Slot column_arrivals;
    Slot opened;
};

struct alignas(16) Job {
    uint32_t function;
    uint32_t argument;
    uint32_t forked;
    uint32_t joined;
};

struct Control {
    Setup setup;
    Slot started;  ///< Set by the leader once its core is ready for a launch.
    Launch launch;
    Completion completion;
    Status status;
    Errand errand;
    Slot receipt;
    Launch announcement;  ///< Core 0's copy of `launch`, which it multicasts.
    Slot troubles;        ///< On core 0: counted by the cores that have one.
    Gate gates[kNocs];
    Slot atomic_results[kNocs];  ///< The NoC insists on returning the old value somewhere.
    Job jobs[kRoles];
    Slot flags[kFlags];
};
static_assert(sizeof(Control) <= kControlBytes);

}  // namespace npu::tensix::device
