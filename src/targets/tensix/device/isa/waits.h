// Every wait of device code. Each leaves a `WaitMark` in the section .waits.
#pragma once

#include <stdint.h>

#include "targets/tensix/device/isa/instructions.h"
#include "targets/tensix/device/isa/wait_kinds.h"

// Marks the instruction at the label 9 as a wait of the operand `kind`. The ? keeps the mark in its function's group.
#define NPU_TENSIX_MARK(kind) "\n.pushsection .waits, \"?\"\n.word 9b, %[" #kind "]\n.popsection\n"

namespace npu::tensix::device {

/// Issues a Tensix instruction that waits.
template <Wait Kind, uint32_t Instruction>
NPU_INLINE void issue_wait() {
    asm volatile("9: .word %[word]" NPU_TENSIX_MARK(kind) : : [word] "i"(inlined(Instruction)), [kind] "i"(Kind));
}

// These hold up the Tensix thread until a unit has ended the thread's earlier instructions. The RISC-V goes on.

NPU_INLINE void wait_for_unpackers() {
    issue_wait<Wait::Unpacker, stall_while(kUnpackersBusy)>();
}

NPU_INLINE void wait_for_matrix_unit() {
    issue_wait<Wait::Matrix, stall_while(kCoprocessor.matrix_busy)>();
}

NPU_INLINE void wait_for_vector_unit() {
    issue_wait<Wait::Vector, stall_while(kCoprocessor.vector_busy)>();
}

NPU_INLINE void wait_for_packers() {
    issue_wait<Wait::Packer, stall_while(kCoprocessor.packers_busy)>();
}

/// Orders this RISC-V's accesses to L1, and on Blackhole drops what it has cached. It belongs after any wait for data
/// that something else wrote; those below have it.
NPU_INLINE void fence() {
    if constexpr (kIsBlackhole) {
        asm volatile("9: fence" NPU_TENSIX_MARK(kind) : : [kind] "i"(Wait::Fence) : "memory");
    } else {
        asm volatile("" : : : "memory");
    }
}

/// Holds up the RISC-V until its Tensix thread has nothing left to do.
NPU_INLINE void drain() {
    uint32_t ignored = 0;
    // The store keeps the load behind earlier instructions, and the use of its result is what waits (TTSync.md).
    asm volatile("sw zero, 0(%[port])\n9: lw %[value], 0(%[port])" NPU_TENSIX_MARK(kind) "andi %[value], %[value], 0"
                 : [value] "+&r"(ignored)
                 : [port] "r"(kDrainPort), [kind] "i"(Wait::Drain)
                 : "memory");
    fence();
}

/// Polls a register of the NoC.
template <Wait Kind>
NPU_INLINE void wait_for_register(uint32_t address, uint32_t value) {
    uint32_t seen = 0;
    asm volatile("1: lw %[seen], 0(%[address])\n9: bne %[seen], %[value], 1b" NPU_TENSIX_MARK(kind)
                 : [seen] "=&r"(seen)
                 : [address] "r"(address), [value] "r"(value), [kind] "i"(Kind)
                 : "memory");
}

/// As that, for zero, in the fewest instructions.
template <Wait Kind, uint32_t Offset>
NPU_INLINE void wait_for_zero(const volatile uint32_t* registers) {
    uint32_t seen = 0;
    asm volatile("1: lw %[seen], %[offset](%[base])\n9: bnez %[seen], 1b" NPU_TENSIX_MARK(kind)
                 : [seen] "=&r"(seen)
                 : [base] "r"(registers), [offset] "i"(Offset), [kind] "i"(Kind)
                 : "memory");
}

/// Polls a count in L1 until it has reached `value`. It may wrap around.
template <Wait Kind>
NPU_INLINE void wait_for_count(const volatile uint32_t& count, uint32_t value) {
    uint32_t lead = 0;
    asm volatile("1:\n.if %[caches]\n9: fence" NPU_TENSIX_MARK(fence) ".endif\nlw %[lead], 0(%[count])\n"
                 "sub %[lead], %[lead], %[value]\n9: bltz %[lead], 1b" NPU_TENSIX_MARK(kind)
                 : [lead] "=&r"(lead)
                 : [count] "r"(&count), [value] "r"(value), [kind] "i"(Kind), [fence] "i"(Wait::Fence),
                   [caches] "i"(kIsBlackhole ? 1 : 0)
                 : "memory");
    fence();
}

}  // namespace npu::tensix::device
