// What unfinished tensor operations hold, and the waits that end them. The rules are those of the vendor's scratchpad
// checker: an operation also ends the last one of its kind, and those that use f registers end in order.
#include <bit>
#include <utility>

#include "sim/et/chip/engine.h"
#include "sim/et/chip/fault.h"
#include "sim/et/chip/tensor/tensor.h"
#include "sim/et/chip/timing/timing.h"

namespace npu::sim::et {
namespace {

Claim& claim_of(TensorUnit& unit, Event event) {
    return unit.claims[static_cast<uint32_t>(event) - static_cast<uint32_t>(Event::Product)];
}

void finish(Hart& hart, Event event) {
    TensorUnit& unit = *hart.tensor;
    const Claim last = std::exchange(claim_of(unit, event), {});
    hart.owned = 0;
    for (Claim& other : unit.claims) {
        if (last.registers != 0 && other.registers != 0 && other.order < last.order) {
            other = {};
        }
        hart.owned |= other.registers;
    }
    if (unit.current_stream.rows != 0 && claim_of(unit, Event::Product).order == 0) {
        hart.engine->memory.land(hart, unit.current_stream);
    }
}

}  // namespace

void require_first_hart(const Hart& hart, const Op* op) {
    if (hart.id % 2 != 0) {
        trap(Cause::IllegalInstruction, static_cast<uint32_t>(op->immediate));
    }
}

bool has_scratchpad(Hart& hart) {
    if (!hart.tensor->scratchpad_on) {
        hart.tensor_errors |= tensor_error::no_scratchpad;
    }
    return hart.tensor->scratchpad_on;
}

void claim(Hart& hart, Event event, uint64_t lines, uint64_t registers) {
    TensorUnit& unit = *hart.tensor;
    finish(hart, event);
    if (const uint64_t early = lines & (unit.filling[0] | unit.filling[1] | unit.undefined); early != 0) {
        violation(
            std::countr_zero(early), "missing wait: line {} of the L1 scratchpad is read, but {}",
            std::countr_zero(early),
            (early & -early & unit.undefined) != 0 ? "two loads filled it at once" : "a load is still filling it");
    }
    claim_of(unit, event) = {++unit.issued, lines, registers};
    hart.owned |= registers;
}

void claim_for_load(TensorUnit& unit, uint32_t id, uint64_t lines) {
    for (const Claim& claim : unit.claims) {
        if (const uint64_t used = lines & claim.lines; used != 0) {
            violation(std::countr_zero(used),
                      "missing wait: line {} of the L1 scratchpad is loaded while a tensor operation reads it",
                      std::countr_zero(used));
        }
    }
    unit.undefined = (unit.undefined & ~lines) | (lines & (unit.filling[0] | unit.filling[1]));
    unit.filling[id] |= lines;
}

bool has_load_in_flight(const Hart& hart) {
    const TensorUnit& unit = *hart.tensor;
    const uint64_t to_l1 = unit.loads[0].rows | unit.loads[1].rows | unit.next_stream.rows | unit.current_stream.rows;
    return (hart.fills[0].rows | hart.fills[1].rows | (hart.id % 2 == 0 ? to_l1 : 0)) != 0;
}

bool is_storing(const Hart& hart) {
    return hart.id % 2 == 0 && claim_of(*hart.tensor, Event::Store).order != 0;
}

const Op* wait_for_event(Hart& hart, const Op* op, uint64_t operand) {
    const uint32_t number = field(operand, 0, 4);
    const auto event = static_cast<Event>(number);
    const bool for_either_hart = event >= Event::Fill0 && event <= Event::CacheOp;
    if (number >= event_count || (hart.id % 2 != 0 && !for_either_hart)) {
        return op + 1;
    }
    TensorUnit& unit = *hart.tensor;
    Memory& memory = hart.engine->memory;
    if (event <= Event::Load1) {
        unit.filling[number] = 0;
        memory.land(hart, unit.loads[number]);
    } else if (event <= Event::Fill1) {
        memory.land(hart, hart.fills[number % 2]);
    } else if (event == Event::Reduce && unit.exchange.open) {
        return block(hart, op, Status::AwaitsPartner);
    } else if (event >= Event::Product) {
        finish(hart, event);
    }
    memory.coherence.wait(hart, event);
    if (Timing* timing = hart.engine->timing) {
        timing->wait(hart, event);
    }
    return op + 1;
}

}  // namespace npu::sim::et
