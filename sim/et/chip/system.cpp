// Control registers, barriers, credits, cache operations, the firmware's calls, and the instructions that only trap.
#include "sim/et/chip/system.h"

#include <bit>

#include "sim/et/chip/encoding.h"
#include "sim/et/chip/engine.h"
#include "sim/et/chip/fault.h"
#include "sim/et/chip/tensor/tensor.h"
#include "sim/et/chip/timing/timing.h"

namespace npu::sim::et {
namespace {

uint32_t word_of(const Op* op) {
    return static_cast<uint32_t>(op->immediate);
}

void fence(Hart& hart) {
    Coherence::fence(hart);
    if (Timing* timing = hart.engine->timing) {
        timing->fence(hart);
    }
}

/// Evicts, flushes or prefetches up to 16 lines.
void operate_on_cache(Hart& hart, Csr operation, uint64_t operand) {
    Memory& memory = hart.engine->memory;
    const auto level = static_cast<Level>(field(operand, 58, 2));
    const bool prefetches = operation == Csr::Prefetch;
    if (level == (prefetches ? Level::Memory : Level::L1)) {
        return;
    }
    LineList lines;
    for (uint32_t rest = active_rows(hart, operand, field(operand, 0, 4) + 1); rest != 0; rest &= rest - 1) {
        const Place place =
            memory.locate(hart, row_address(line_address(operand), line_address(hart.x[31]), std::countr_zero(rest)));
        if (place.bytes == nullptr) {
            hart.tensor_errors |= tensor_error::bad_address;
            break;
        }
        if (in_scratchpad(place.line) && level > (prefetches ? Level::L1 : Level::L2)) {
            violation(place.address, "bus error: the scratchpad line at {:#x} has no place in that cache",
                      place.address);
        }
        if (prefetches) {
            __builtin_prefetch(place.bytes);
            memory.coherence.prefetch(hart, place, level);
        } else {
            memory.coherence.evict(hart, place, level, operation == Csr::Flush);
        }
        lines.add(place.line);
    }
    if (Timing* timing = hart.engine->timing) {
        prefetches ? timing->prefetch(hart, lines, level, event_after(Event::Prefetch0, hart))
                   : timing->evict(hart, lines, level, operation == Csr::Flush);
    }
}

/// Gives 1 to the last hart that arrives.
uint64_t join_barrier(Hart& hart, uint64_t operand) {
    const uint32_t index = field(operand, 0, 5);
    hart.engine->memory.coherence.signal(hart, true);
    uint8_t& arrived = hart.engine->shire(hart.shire()).barriers[index];
    const uint32_t limit = field(operand, 5, 8);
    if (arrived > limit) {
        violation(index, "barrier {} is to count {} harts, and {} are there already", index, limit + 1, arrived);
    }
    arrived = arrived == limit ? 0 : arrived + 1;
    if (Timing* timing = hart.engine->timing) {
        timing->join_barrier(hart, index);
    }
    return arrived == 0 ? 1 : 0;
}

const Op* take_credit(Hart& hart, const Op* op, uint32_t counter) {
    if (hart.credits[counter] == 0) {
        return block(hart, op, counter == 0 ? Status::AwaitsCredit0 : Status::AwaitsCredit1);
    }
    --hart.credits[counter];
    if (Timing* timing = hart.engine->timing) {
        timing->take_credit(hart, counter);
    }
    return op + 1;
}

const Op* give_credits(Hart& hart, const Op* op, uint32_t shire, uint32_t thread, uint32_t counter, uint32_t minions) {
    Engine& engine = *hart.engine;
    engine.memory.coherence.signal(hart, false);
    const Ticks arrival = engine.timing != nullptr ? engine.timing->reach_register(hart, shire) : 0;
    // If a load of the sender is in flight, the receiver runs at once, so that it is caught if it overwrites the
    // source.
    const bool loading = has_load_in_flight(hart);
    for (uint32_t rest = engine.is_running(shire) ? minions : 0; rest != 0; rest &= rest - 1) {
        Hart& receiver = engine.hart(shire * harts_per_shire + 2 * std::countr_zero(rest) + thread);
        if (++receiver.credits[counter] == 0) {
            receiver.tensor_errors |= tensor_error::credit_overflow;
        }
        if (engine.timing != nullptr) {
            engine.timing->give_credit(receiver, counter, arrival);
        }
        engine.wake(receiver, counter == 0 ? Status::AwaitsCredit0 : Status::AwaitsCredit1, loading);
    }
    return loading || engine.timing != nullptr ? give_way(hart, op) : op + 1;
}

void command_bank(Hart& hart, uint32_t shire, uint32_t bank, BankCommand command) {
    if (command == BankCommand::DrainStores && is_storing(hart)) {
        violation(0, "missing wait: the coalescing buffer is drained before the tensor store was waited for");
    }
    hart.engine->memory.coherence.command_bank(shire, bank, command);
    if (Timing* timing = hart.engine->timing) {
        timing->command_bank(hart, shire, bank, command);
    }
}

[[noreturn]] void refuse_csr(const Op* op, Csr csr) {
    const auto number = static_cast<uint32_t>(csr);
    const bool extension = number >> 8 == 8 || number >> 4 == 0x9c || number >> 4 == 0xcc;
    const bool event_counter = number >= 0xc03 && number <= 0xc08;
    if (extension || event_counter || csr == Csr::FloatFlags || csr == Csr::FloatControl) {
        not_modelled("this use of the control register", number);
    }
    trap(Cause::IllegalInstruction, word_of(op));
}

uint64_t read_csr(const Hart& hart, const Op* op, Csr csr) {
    switch (csr) {
    case Csr::HartId: return hart.id;
    case Csr::FloatRounding: return static_cast<uint64_t>(hart.rounding);
    case Csr::TensorMask: return hart.tensor_mask;
    case Csr::TensorError: return hart.tensor_errors;
    case Csr::CacheControl: return hart.tensor->cache_control | (hart.tensor->scratchpad_on ? 3 : 1);
    case Csr::Credits: return hart.credits[0] | uint64_t{hart.credits[1]} << 16;
    case Csr::TensorReduce:
    case Csr::TensorProduct:
    case Csr::TensorQuant:
    case Csr::TensorLoad:
    case Csr::TensorStore:
    case Csr::TensorWait:
    case Csr::ScratchpadFill:
    case Csr::Prefetch:
    case Csr::Evict:
    case Csr::Flush:
    case Csr::Barrier:
    case Csr::TakeCredit: return 0;
    default: refuse_csr(op, csr);
    }
}

void control_cache(Hart& hart, uint64_t operand) {
    TensorUnit& unit = *hart.tensor;
    unit.cache_control = operand & 0x7dc;
    if (const bool on = field(operand, 1, 1) != 0; hart.id % 2 == 0 && on != unit.scratchpad_on) {
        unit.scratchpad_on = on;
        unit.lines = {};
    }
}

const Op* write_csr(Hart& hart, const Op* op, Csr csr, uint64_t value) {
    switch (csr) {
    case Csr::TensorLoad: return load_tensor(hart, op, value);
    case Csr::TensorProduct: return multiply_tensors(hart, op, value);
    case Csr::TensorQuant: return quantise_tensor(hart, op, value);
    case Csr::TensorStore: return store_tensor(hart, op, value);
    case Csr::TensorReduce: return exchange_registers(hart, op, value);
    case Csr::TensorWait: return wait_for_event(hart, op, value);
    case Csr::TakeCredit: return take_credit(hart, op, field(value, 0, 1));
    case Csr::ScratchpadFill: fill_scratchpad(hart, value); break;
    case Csr::Prefetch:
    case Csr::Evict:
    case Csr::Flush: operate_on_cache(hart, csr, value); break;
    case Csr::Barrier: hart.x[op->rd] = join_barrier(hart, value); break;
    case Csr::FloatFlags: break;
    case Csr::FloatRounding: hart.rounding = static_cast<Rounding>(field(value, 0, 3)); break;
    case Csr::FloatControl: hart.rounding = static_cast<Rounding>(field(value, 5, 3)); break;
    case Csr::TensorMask: hart.tensor_mask = field(value, 0, 16); break;
    case Csr::TensorError: hart.tensor_errors = field(value, 0, 10); break;
    case Csr::CacheControl: control_cache(hart, value); break;
    case Csr::HartId:
    case Csr::Credits: trap(Cause::IllegalInstruction, word_of(op));
    default: refuse_csr(op, csr);
    }
    return op + 1;
}

const Op* access_csr(Hart& hart, const Op* op) {
    enum : uint8_t { Write = 1, Set = 2 };
    const auto csr = static_cast<Csr>(word_of(op) >> 20);
    const uint32_t kind = op->funct3 % 4;
    const uint64_t operand = op->funct3 >= 4 ? op->rs1 : hart.x[op->rs1];
    if (kind == Write && op->rd == discarded_register) {
        return write_csr(hart, op, csr, operand);
    }
    const uint64_t old = read_csr(hart, op, csr);
    if (kind != Write && op->rs1 == 0) {
        hart.x[op->rd] = old;
        return csr == Csr::Credits && old == 0 ? give_way(hart, op) : op + 1;
    }
    const uint64_t changed = kind == Set ? old | operand : old & ~operand;
    const Op* next = write_csr(hart, op, csr, kind == Write ? operand : changed);
    if (csr != Csr::Barrier && hart.status == Status::Ready) {
        hart.x[op->rd] = old;
    }
    return next;
}

void evict_l1(Hart& hart) {
    hart.engine->memory.coherence.evict_l1(hart.minion());
    if (Timing* timing = hart.engine->timing) {
        timing->evict_l1(hart);
    }
}

int64_t operate_on_bank(Hart& hart, uint64_t named_shire, uint64_t bank, uint64_t command) {
    constexpr uint32_t allowed = 1 << 2 | 1 << 3 | 1 << 5 | 1 << 6 | 1 << 10;
    const uint64_t shire = named_shire == system_register::own_shire ? hart.shire() : named_shire;
    if (command >= 32 || field(allowed, command, 1) == 0) {
        return -1;
    }
    if (shire >= shire_count || bank >= bank_count) {
        not_modelled("a cache command to such a shire or bank", named_shire << 8 | bank);
    }
    command_bank(hart, shire, bank, static_cast<BankCommand>(command));
    return 0;
}

const Op* call_firmware(Hart& hart, const Op* op) {
    uint64_t& a0 = hart.x[10];
    const uint64_t a1 = hart.x[11];
    const uint64_t a2 = hart.x[12];
    const auto call = static_cast<Call>(a0 <= UINT8_MAX ? a0 : 0);
    if (call == Call::Return) {
        return hart.engine->retire(hart, op, static_cast<int64_t>(a1), a2 != 0);
    }
    fence(hart);
    if (Timing* timing = hart.engine->timing) {
        timing->call_firmware(hart);
    }
    if (call == Call::BankOperation) {
        a0 = operate_on_bank(hart, a1, a2, hart.x[13]);
        return op + 1;
    }
    if ((call != Call::EvictL1 || a1 != 0) && call != Call::EvictL1AndL2) {
        not_modelled("this call of the firmware", a0);
    }
    // Which lines are in the L1 at this moment is chance, so no deeper destination than the L2 can be relied on.
    if (call == Call::EvictL1AndL2 || static_cast<Level>(field(a2, 0, 2)) != Level::L1) {
        evict_l1(hart);
    }
    wait_for_event(hart, op, static_cast<uint64_t>(Event::CacheOp));
    for (uint32_t bank = 0; call == Call::EvictL1AndL2 && bank < bank_count; ++bank) {
        command_bank(hart, hart.shire(), bank, BankCommand::EvictL2);
    }
    a0 = 0;
    return op + 1;
}

const Op* run_fence(Hart& hart, const Op* op) {
    fence(hart);
    return op + 1;
}

template <Cause cause>
const Op* raise(Hart& /*hart*/, const Op* op) {
    trap(cause, word_of(op));
}

const Op* refuse(Hart& /*hart*/, const Op* op) {
    not_modelled("packed atomics or graphics instructions", word_of(op));
}

constexpr Encoding not_in_silicon(Pattern pattern) {
    return {pattern, raise<Cause::NotInSilicon>, "", Unit::System};
}

constexpr Encoding unmodelled(Pattern pattern) {
    return {pattern, refuse, "", Unit::System};
}

constexpr Encoding encodings[] = {
    {opcode(0x73, 1), access_csr, "xx", Unit::System},
    {opcode(0x73, 2), access_csr, "xx", Unit::System},
    {opcode(0x73, 3), access_csr, "xx", Unit::System},
    {opcode(0x73, 5), access_csr, "x", Unit::System},
    {opcode(0x73, 6), access_csr, "x", Unit::System},
    {opcode(0x73, 7), access_csr, "x", Unit::System},
    {opcode(0x0f, 0), run_fence, "", Unit::Integer},
    {{~0U, 0x73}, call_firmware, "", Unit::System},
    {{~0U, 0x10'0073}, raise<Cause::Breakpoint>, "", Unit::System},
    not_in_silicon(opcode(0x0f, 1)),                           // fence.i
    not_in_silicon(opcode(0x53).funct7(0x0c)),                 // fdiv.s
    not_in_silicon(opcode(0x53).funct7(0x2c).rs2(0)),          // fsqrt.s
    not_in_silicon(opcode(0x53).funct7(0x60).with(21, 4, 1)),  // fcvt.l.s, fcvt.lu.s
    not_in_silicon(opcode(0x53).funct7(0x68).with(21, 4, 1)),  // fcvt.s.l, fcvt.s.lu
    not_in_silicon(opcode(0x7b).funct7(0x0c)),                 // fdiv.ps
    not_in_silicon(opcode(0x7b).funct7(0x0f).with(14, 1, 0)),  // fdiv.pi, frem.pi and their unsigned forms
    not_in_silicon(opcode(0x7b, 0, 0x2c).rs2(0)),              // fsqrt.ps
    not_in_silicon(opcode(0x7b, 0, 0x2c).rs2(6)),              // fsin.ps
    not_in_silicon(opcode(0x7b, 0, 0x2c).rs2(8)),              // frsq.ps
    unmodelled(opcode(0x0b, 4)),
    unmodelled(opcode(0x3b, 7, 0x40)),
    unmodelled(opcode(0x7b).funct7(0x18)),
    unmodelled(opcode(0x7b).funct7(0x2f)),
    unmodelled(opcode(0x7b).funct7(0x44)),
    unmodelled(opcode(0x7b).funct7(0x60)),
    unmodelled(opcode(0x7b).funct7(0x68)),
    unmodelled(opcode(0x7b).funct7(0x6c)),
};

struct RegisterAddress {
    RegisterAddress(const Hart& hart, uint64_t address)
        : shire(field(address, 22, 8) == system_register::own_shire ? hart.shire() : field(address, 22, 8)),
          offset(field(address, 0, 22)),
          bank(field(address, 13, 2)) {}

    [[nodiscard]] bool is_cache_command() const {
        return shire < shire_count && offset == system_register::cache_command + bank * system_register::bank_stride;
    }

    uint32_t shire;
    uint32_t offset;
    uint32_t bank;
};

}  // namespace

std::span<const Encoding> system_encodings() {
    return encodings;
}

uint64_t read_system_register(Hart& hart, uint64_t address) {
    const RegisterAddress target(hart, address);
    if (!target.is_cache_command()) {
        not_modelled("reading this system register", address);
    }
    if (Timing* timing = hart.engine->timing) {
        timing->reach_register(hart, target.shire);
    }
    return system_register::cache_idle;
}

const Op* write_system_register(Hart& hart, const Op* op, uint64_t address, uint64_t value) {
    const RegisterAddress target(hart, address);
    if (const uint32_t which = (target.offset - system_register::give_credit) / 8;
        which < 4 && target.shire < system_register::shires_on_die) {
        return give_credits(hart, op, target.shire, which / 2, which % 2, field(value, 0, minions_per_shire));
    }
    if (!target.is_cache_command() || value != (static_cast<uint64_t>(BankCommand::DrainStores) << 8 | 1)) {
        not_modelled("this write to a system register", address);
    }
    if (Timing* timing = hart.engine->timing) {
        timing->reach_register(hart, target.shire);
    }
    command_bank(hart, target.shire, target.bank, BankCommand::DrainStores);
    return op + 1;
}

}  // namespace npu::sim::et
