// Every number of the timing model, for a card at 600 MHz.
//
// "Measured" is by one third party on real cards, in github.com/yaroslavvb/et-soc1-prototyping:
//   [notes]   docs/et-soc1-notes.md
//   [rates]   docs/energy-manual/03a-every-instruction.md: issue rates with both harts of every minion busy
//   [bytes]   docs/energy-manual/04-bytes-memory.md and 04a-fine-grain.md
//   [atomic]  docs/findings/17-hot-line.md
// [design] is the minion's published RTL, core-et's dcache_defines.vh.
// "Fitted" is chosen so that a microkernel reproduces the measurement named. "Assumed" has no measurement behind it.
#pragma once

#include <array>
#include <cstdint>

namespace npu::sim::et {

using Ticks = uint64_t;
constexpr Ticks ticks_per_cycle = 16;

/// To the nearest tick.
consteval Ticks cycles(double count) {
    return (static_cast<Ticks>(2 * count * ticks_per_cycle) + 1) / 2;
}

namespace cost {

struct Instruction {
    Ticks slot;        ///< How long the minion's one issue slot is taken.
    Ticks latency;     ///< Until the result can be used.
    Ticks multiplier;  ///< How long the minion's one multiplier and divider is taken.
    bool uses_lanes;   ///< Whether it takes a cycle from a running tensor operation. Assumed.
};

constexpr Ticks issue = cycles(1.33);        // Measured [rates]: 0.375 instructions a hart and cycle.
constexpr Ticks taken_branch = cycles(8.6);  // Measured [rates]: 0.058.
constexpr Ticks l1_latency = cycles(5);      // Measured [notes].

/// By `Unit`. Slots and the multiplier are measured [rates], gathers in [bytes]. The other latencies are assumed: 8 is
/// the distance that erratum 1.29 asks for between a vector result and its use [notes].
constexpr std::array<Instruction, 15> instructions{{
    {issue, cycles(1), 0, false},                // Integer
    {issue, cycles(1), 0, false},                // Branch
    {issue, cycles(11.1), cycles(11.1), false},  // Multiply
    {issue, cycles(7.1), cycles(7.1), false},    // MultiplyWord
    {issue, cycles(71), cycles(71), false},      // Divide
    {issue, cycles(38), cycles(38), false},      // DivideWord
    {issue, l1_latency, 0, false},               // Memory
    {cycles(10.9), cycles(13), 0, false},        // Gather
    {issue, cycles(8), 0, true},                 // Float
    {issue, cycles(4), 0, true},                 // PackedInteger
    {cycles(3.6), cycles(8), 0, true},           // ToInteger
    {cycles(5.3), cycles(8), 0, true},           // ToMask
    {cycles(3.4), cycles(16), 0, true},          // Reciprocal
    {cycles(5.4), cycles(16), 0, true},          // Transcendental
    {cycles(3.3), cycles(4), 0, false},          // System
}};

// Sizes and load-to-use latencies: measured [notes]. The ways of the L2 and the L3 are assumed.
constexpr uint32_t ways = 4;
constexpr uint32_t l1_lines = 8;
constexpr uint32_t l2_lines = 8192;
constexpr uint32_t l3_lines = 32 * 16384;
constexpr Ticks l2_latency = cycles(47);
constexpr Ticks l3_latency = cycles(165);
constexpr Ticks remote_scratchpad_latency = cycles(166);  // The middle of 112 to 220.
constexpr Ticks dram_latency = cycles(290);

// The time that a line takes of each shared resource.
constexpr Ticks bank_read = cycles(2);     // Measured [notes]: 128 bytes a cycle from a shire's four banks.
constexpr Ticks bank_write = cycles(4);    // Measured [bytes]: half of that.
constexpr Ticks mesh_line = cycles(1.25);  // Measured [notes]: 0.98 TB/s over 32 shires.
constexpr Ticks dram_line = cycles(0.5);   // Measured [notes]: 76 GB/s.

// Loads that miss do not stop the hart until their result is used: they wait in a replay queue [design]. But a minion
// has only two miss handlers [design], which accesses past the L1 need too. The rest is fitted to the rates of such
// accesses in [rates] and [bytes].
constexpr uint32_t miss_handlers = 2;
constexpr Ticks element_past_l1 = cycles(16);
constexpr Ticks local_store = cycles(12);
constexpr Ticks global_store = cycles(91);
constexpr Ticks local_atomic = cycles(43);
constexpr Ticks global_atomic = cycles(51);   // Measured [atomic]: a round trip of 216.
constexpr Ticks atomic_service = cycles(10);  // Measured [atomic], on one line.

// A tensor load keeps four lines in flight [design]. Measured [notes]: 160 cycles for 16 lines from the L2, and 45 a
// line for a lone minion that reads DRAM.
constexpr uint32_t tensor_transfers = 4;
constexpr Ticks tensor_load_saving = l2_latency - cycles(40);
constexpr Ticks longest_tensor_transfer = cycles(4 * 45);

// A full product takes 512 cycles of work in F32 or F16, and 256 in int8. Measured [notes]: 529 and 280 with B
// streamed, and 546 and 318 with B in the scratchpad. That the work scales with the rows and the depth, and the second
// excess with the lines of B, is assumed.
constexpr Ticks float_product_start = cycles(17);
constexpr Ticks integer_product_start = cycles(24);
constexpr Ticks float_line_of_b = cycles(17.0 / 16);
constexpr Ticks integer_line_of_b = cycles(38.0 / 16);
constexpr uint32_t shortest_float_pass = 8;  // Assumed: a pass over the sums waits for the last one's results.
constexpr Ticks quant_start = cycles(17);    // Assumed, as is a cycle for each register and step.
constexpr Ticks stored_line = cycles(4);     // Assumed.

// Assumed: prefetches, evictions and scratchpad fills share one queue a minion. 31 is the most that its counter holds.
constexpr Ticks cache_op_line = cycles(4);
constexpr uint32_t cache_ops_in_flight = 31;

// Measured [notes]: round trips of 114 and about 190 for registers, and of 120 and about 190 for credits.
constexpr Ticks local_exchange = cycles(57);
constexpr Ticks remote_exchange = cycles(96);
constexpr Ticks exchanged_register = cycles(3.5);
constexpr Ticks local_credit = cycles(52);
constexpr Ticks remote_credit = cycles(88);

// Fitted to the shire's barrier, 233 cycles, and the chip's, about 5,000 [notes]. Stores to system registers go one at
// a time, so that releasing 32 shires from one hart is most of the chip's barrier.
constexpr Ticks barrier_latency = cycles(85);
constexpr Ticks barrier_service = cycles(3);
constexpr Ticks local_register = l2_latency;
constexpr Ticks remote_register = cycles(148);

// Assumed. A call passes through two trap handlers, which save and restore the registers: some 300 instructions and a
// dozen misses. A bank walks its 2,048 lines at its usual rate, and all four banks work at once.
constexpr Ticks firmware_call = cycles(1000);
constexpr Ticks bank_walk = l2_lines / 4 * bank_read;

}  // namespace cost
}  // namespace npu::sim::et
