// Faults, the guards of the stacks, barriers and the crew.
#include "targets/tensix/device/firmware/core.h"

#include "targets/tensix/device/firmware/services.h"
#include "targets/tensix/device/isa/waits.h"

namespace npu::tensix::device {
namespace {

constexpr uint32_t kGuardValue = 0x57AC4E4D;

/// How many barriers each NoC's RISC-V has passed.
uint32_t barriers_passed[kNocs];

void note(Trouble trouble) {
    volatile Status& status = control().status;
    if (status.trouble == Trouble::None || trouble == Trouble::StackOverflow) {
        status.troubled_command = status.command;
        status.trouble = trouble;
    }
}

volatile Job& job_of(Role role) {
    return control().jobs[static_cast<uint32_t>(role)];
}

}  // namespace

void fault(Fault kind) {
    if (kind == Fault::IndexOutOfRange) {
        note(Trouble::IndexOutOfRange);
    }
}

void set_guard(uint32_t address) {
    word_at(address) = kGuardValue;
}

void check_guard(uint32_t address) {
    if (word_at(address) != kGuardValue) {
        note(Trouble::StackOverflow);
    }
}

// In two levels, because one word takes a dozen cycles for each increment, and a multicast is fastest along a line.
void barrier() {
    const Core self = core();
    const uint32_t which = noc::number();
    volatile Gate& gate = control().gates[which];
    const uint32_t turn = ++barriers_passed[which];
    noc::wait_for_writes();
    if (self.column != 0) {
        noc::increment_at_gatherer(address_of(&gate.row_arrivals));
        wait_for_count<Wait::Barrier>(gate.opened.value, turn);
        return;
    }
    wait_for_count<Wait::Barrier>(gate.row_arrivals.value, turn * (self.columns - 1));
    if (self.row != 0) {
        noc::increment_at_gatherer(address_of(&gate.column_arrivals));
        wait_for_count<Wait::Barrier>(gate.opened.value, turn);
    } else {
        wait_for_count<Wait::Barrier>(gate.column_arrivals.value, turn * (self.rows - 1));
        gate.opened.value = turn;
        settle(gate.opened.value);
        noc::tell_column(address_of(&gate.opened));
    }
    noc::tell_row(address_of(&gate.opened));
}

void fork(Role role, void (*function)(const void*), const void* argument) {
    volatile Job& job = job_of(role);
    if (role == Role::Writer) {
        noc::wait_for_writes();
    }
    job.function = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(function));
    job.argument = address_of(argument);
    settle(job.argument);
    job.forked = job.forked + 1;
}

void join(Role role) {
    volatile Job& job = job_of(role);
    wait_for_count<Wait::Crew>(job.joined, job.forked);
    if (role == Role::Writer) {
        noc::take_over_writes();
    }
}

void serve(Role role) {
    volatile Job& job = job_of(role);
    set_guard(kPrivateGuard);
    for (uint32_t turn = 1;; ++turn) {
        wait_for_count<Wait::Crew>(job.forked, turn);
        if (role == Role::Writer) {
            noc::take_over_writes();
        }
        at<void(const void*)>(job.function)(at<const void>(job.argument));
        if (role != Role::Unpacker) {
            noc::wait_for_writes();
        }
        check_guard(kPrivateGuard);
        job.joined = turn;
    }
}

}  // namespace npu::tensix::device
