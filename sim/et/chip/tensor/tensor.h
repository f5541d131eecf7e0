// The tensor instructions, which are writes to control registers. Each takes effect at once. What it would still hold
// on the chip is claimed until the hart waits for it, and any other use of that is a violation.
#pragma once

#include "sim/et/chip/state.h"

namespace npu::sim::et {

const Op* load_tensor(Hart& hart, const Op* op, uint64_t operand);
void fill_scratchpad(Hart& hart, uint64_t operand);
const Op* store_tensor(Hart& hart, const Op* op, uint64_t operand);
const Op* multiply_tensors(Hart& hart, const Op* op, uint64_t operand);
const Op* quantise_tensor(Hart& hart, const Op* op, uint64_t operand);
const Op* exchange_registers(Hart& hart, const Op* op, uint64_t operand);
const Op* wait_for_event(Hart& hart, const Op* op, uint64_t operand);

/// Traps on a minion's second hart.
void require_first_hart(const Hart& hart, const Op* op);
/// False, with the error latched, if the L1 scratchpad is switched off.
[[nodiscard]] bool has_scratchpad(Hart& hart);
/// Starts an operation that reads these lines of the L1 scratchpad and forbids these uses of f registers.
void claim(Hart& hart, Event event, uint64_t lines, uint64_t registers);
/// Starts a load into these lines of the L1 scratchpad.
void claim_for_load(TensorUnit& unit, uint32_t id, uint64_t lines);
[[nodiscard]] bool has_load_in_flight(const Hart& hart);
[[nodiscard]] bool is_storing(const Hart& hart);

/// A bit for each of `count` rows, without those that the tensor mask turns off if bit 63 of the operand asks for it.
inline uint32_t active_rows(const Hart& hart, uint64_t operand, uint32_t count) {
    return ((1U << count) - 1) & (field(operand, 63, 1) != 0 ? hart.tensor_mask : 0xffffU);
}

/// The lines of the L1 scratchpad that these rows are in, if row 0 is in line `first`. They wrap around.
constexpr uint64_t lines_of_rows(uint32_t first, uint32_t rows) {
    const uint64_t lines = uint64_t{rows} << (first % tensor_lines);
    return (lines | lines >> tensor_lines) & ((uint64_t{1} << tensor_lines) - 1);
}

/// The f registers of a tile, if its first row starts in f0. A row takes two, or one if it has at most 8 columns.
constexpr uint32_t tile_registers(uint32_t rows, uint32_t columns) {
    return static_cast<uint32_t>((uint64_t{1} << 2 * rows) - 1) & (columns > lane_count ? ~0U : 0x5555'5555U);
}

/// Of a pair of events, the one that bit 0 of x31 selects.
inline Event event_after(Event first, const Hart& hart) {
    return static_cast<Event>(static_cast<uint32_t>(first) + field(hart.x[31], 0, 1));
}

}  // namespace npu::sim::et
