// Transfers over the NoCs, for the leader and the feeder. The writer may call `write` and `wait_for_writes`.
//
// Data spreads best if it leaves DRAM on NoC 0, whose packets go along a row first, and enters it on NoC 1. So both
// read on NoC 0. All else goes over NoC 1 for the leader, and over NoC 0 for the feeder.
//
// L1 addresses are 32 bits and linear DRAM addresses 64. Any size will do, zero too. A call returns once the requests
// are issued, and they may complete in any order: a source must stay as it is, and a destination unread, until the
// matching wait.
#pragma once

#include <stdint.h>

namespace npu::tensix::device::noc {

/// The two addresses of a transfer must leave the same remainder by this.
inline constexpr uint32_t kReadAlignment = 64;
inline constexpr uint32_t kWriteAlignment = 16;
/// Reads may carry a tag below this, and be waited for apart from the others.
inline constexpr uint32_t kTags = 6;

/// Cores of the logical grid, the last ones included.
struct Rectangle {
    uint32_t first_column;
    uint32_t first_row;
    uint32_t last_column;
    uint32_t last_row;
};

/// From DRAM. It costs about 40 instructions, and 25 for each further page.
void read(uint32_t to, uint64_t from, uint32_t bytes, uint32_t tag = 0);
/// Waits for the reads with this tag only.
void wait_for_reads(uint32_t tag = 0);

/// To DRAM.
void write(uint64_t to, uint32_t from, uint32_t bytes);
/// Within this core's L1. It counts as a write.
void copy(uint32_t to, uint32_t from, uint32_t bytes);
/// To the same address on the other cores of a rectangle, which need not hold the sender. It counts as a write.
/// Unless it stays in the sender's row or column, no other core may send such a one on that NoC meanwhile, or a
/// Blackhole can hang. Among leaders that leaves core 0, which shares blocks of tasks in this way.
void multicast(const Rectangle& cores, uint32_t address, uint32_t bytes);
/// Waits until every write has arrived.
void wait_for_writes();

/// Adds 1 to a flag of any core, atomically. It may overtake writes that have not been waited for.
void increment(uint32_t column, uint32_t row, uint32_t flag);

}  // namespace npu::tensix::device::noc
