// Waits, and what a thread learns from them.
#include "sim/tensix/coprocessor/sync_unit.h"

#include <bit>

namespace npu::sim::tensix {
namespace {

/// STALLWAIT's conditions for each `Unit`. Of the others, one is about the RISC-V's own writes to registers,
/// which are not modelled, and so is met at once.
constexpr std::array<uint32_t, kUnits> kBlackholeConditions = {0x10, 2, 4, 0x8, 0x800};
constexpr std::array<uint32_t, kUnits> kWormholeConditions = {0x80, 2, 4, 0x78, 0x4000};
constexpr uint32_t kScalarCondition = 1;
constexpr uint32_t kFirstPackerCondition = 8;

/// A block lasts one cycle longer than its cause.
constexpr uint64_t kLag = 1;

uint16_t blocks_of(uint32_t instruction) {
    const uint32_t mask = field(instruction, 15, 9);
    if (mask == 0) {
        refuse("the default block mask is not modelled");
    }
    return mask == block::kAny ? mask | block::kEverything : mask;
}

}  // namespace

void SyncUnit::wait_for_units(const Thread& thread, WaitGate& gate, uint32_t instruction) {
    const uint32_t conditions = field(instruction, 0, 15);
    if (conditions == 0) {
        refuse("the default conditions are not modelled");
    }
    std::array<uint32_t, kUnits> bits = backend_.options.blackhole ? kBlackholeConditions : kWormholeConditions;
    bits[kPacker] &= (kFirstPackerCondition << backend_.packers_used) - kFirstPackerCondition;
    gate = {blocks_of(instruction), WaitGate::Kind::Units, 0, {thread.time + 1, {}}};
    for (unsigned unit = 0; unit < kUnits; ++unit) {
        if ((conditions & bits[unit]) == bits[unit]) {
            gate.event.time = std::max(gate.event.time, thread.ends[unit]);
            gate.event.over[unit] = thread.issued[unit];
        }
    }
    gate.settles = (conditions & kScalarCondition) != 0 ? thread.unsettled : 0;
    ++backend_.epoch;
}

unsigned SyncUnit::semaphore_of(uint32_t instruction) const {
    const uint32_t mask = field(instruction, 2, 8);
    if (!std::has_single_bit(mask)) {
        refuse("it is modelled for one semaphore at a time");
    }
    const unsigned index = std::countr_zero(mask);
    if (opcode_of(instruction) != Opcode::SemInit && !semaphores_[index].defined) {
        hazard("semaphore {} was never set: a card would have its last user's value", index);
    }
    return index;
}

void SyncUnit::wait_for_semaphore(const Thread& thread, WaitGate& gate, uint32_t instruction) const {
    if (flag(instruction, 0) == flag(instruction, 1)) {
        refuse("it is modelled with exactly one condition");
    }
    gate = {blocks_of(instruction),
            flag(instruction, 0) ? WaitGate::Kind::WhileZero : WaitGate::Kind::WhileFull,
            semaphore_of(instruction),
            {thread.time + 1, {}}};
}

bool SyncUnit::pass(Thread& thread, WaitGate& gate) const {
    const Event* event = &gate.event;
    const Semaphore& semaphore = semaphores_[gate.semaphore];
    if (gate.kind == WaitGate::Kind::WhileZero) {
        if (semaphore.posts == semaphore.gets) {
            return false;
        }
        event = &semaphore.posted[semaphore.gets % Semaphore::kKept];
    } else if (gate.kind == WaitGate::Kind::WhileFull) {
        if (semaphore.posts - semaphore.gets >= semaphore.limit) {
            return false;
        }
        if (semaphore.posts >= semaphore.limit) {
            event = &semaphore.got[(semaphore.posts - semaphore.limit) % Semaphore::kKept];
        }
    }
    thread.stall_until(std::max(event->time, gate.event.time) + kLag);
    learn(thread.known, event->over);
    thread.unsettled &= ~gate.settles;
    gate.blocks = 0;
    return true;
}

void SyncUnit::change(const Thread& thread, const WaitGate& gate, uint32_t instruction) {
    const unsigned index = semaphore_of(instruction);
    if (gate.blocks != 0 && gate.kind != WaitGate::Kind::Units && gate.semaphore == index) {
        hazard("it may overtake the SEMWAIT for semaphore {}, which does not block it", index);
    }
    Semaphore& semaphore = semaphores_[index];
    const Event event = {thread.time + 1, thread.known};
    switch (opcode_of(instruction)) {
    case Opcode::SemInit:
        semaphore.defined = true;
        semaphore.limit = field(instruction, 20, 4);
        semaphore.posts = field(instruction, 16, 4);
        semaphore.gets = 0;
        if (semaphore.posts > semaphore.limit) {
            refuse("the value {} is above the maximum {}", semaphore.posts, semaphore.limit);
        }
        std::fill_n(semaphore.posted.begin(), semaphore.posts, event);
        break;
    case Opcode::SemPost:
        if (semaphore.posts - semaphore.gets >= semaphore.limit) {
            hazard("semaphore {} overflows its maximum of {}", index, semaphore.limit);
        }
        semaphore.posted[semaphore.posts++ % Semaphore::kKept] = event;
        break;
    default:
        if (semaphore.posts == semaphore.gets) {
            hazard("semaphore {} underflows", index);
        }
        semaphore.got[semaphore.gets++ % Semaphore::kKept] = event;
    }
    backend_.released = true;
}

}  // namespace npu::sim::tensix
