// Stands in for the firmware on sys_emu: takes each hart from reset into the kernel, serves its system calls, and
// records how it ended. It runs in M-mode without a stack, so that the checkers see only the kernel's accesses.
// What it must do is read from WorkerMinion and MachineMinion in device-minion-runtime.
#include "sim/et/board/layout.h"

.equ ENABLE_SHADOWS, 0x7d2
.equ EXCLUSIVE_MODE, 0x7d3
.equ CACHE_CONTROL, 0x7e0
.equ EVICT_SET_AND_WAY, 0x7f9
.equ TENSOR_WAIT, 0x830
.equ END_HART, 0x8d0                // sys_emu's own, as is the next
.equ CONSOLE, 0x8d1

.equ WAIT_FOR_CACHE, 6
.equ CAUSE_USER_ECALL, 8
.equ BUS_ERROR_INTERRUPT, 23
.equ BANK_CONTROL, 0x1c0300030      // + (shire << 22) + (bank << 13); its U-mode twin can only drain
.equ OWN_SHIRE, 0xff
.equ EVERY_BANK, 0xf
.equ EVICT_L2, 3
.equ BANK_OPERATIONS, (1 << 2) | (1 << 3) | (1 << 5) | (1 << 6) | (1 << 10)  // those that kernels may ask for

.text
reset:
    la t0, trap
    csrw mtvec, t0
    li t0, 1 << 13                  // floats on; the previous mode stays U
    csrw mstatus, t0
    li t0, 1 << BUS_ERROR_INTERRUPT
    csrw mie, t0
    li t0, -1
    csrw mcounteren, t0
    csrw scounteren, t0
    csrwi ENABLE_SHADOWS, 3
    csrw fcsr, zero
    li t0, 0xff
    .insn r 0x7b, 1, 0x6b, x0, t0, x0   // all lanes on

    // Thread 0 splits L1, and then makes its scratchpad. Thread 1 touches no memory until then.
    csrr t1, mhartid
    andi t0, t1, 1
    bnez t0, 1f
    csrwi CACHE_CONTROL, 1
    csrwi CACHE_CONTROL, 3
1:  csrr t0, CACHE_CONTROL
    andi t0, t0, 2
    beqz t0, 1b

    li t0, NPU_ET_STACK_BYTES
    mul t0, t0, t1
    li sp, NPU_ET_STACK_BASE - 32   // the firmware leaves a frame
    sub sp, sp, t0
    li t0, NPU_ET_BOOT_PARAMETERS
    ld t1, 0(t0)
    csrw mepc, t1
    ld a0, 8(t0)
    li a1, NPU_ET_ENVIRONMENT
    .irp register, 1, 3, 4, 5, 6, 7, 8, 9, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    li x\register, 0
    .endr
    mret

// A system call has its number in a0, and changes only that register.
.balign 4096                        // mtvec has no lower bits
trap:
    csrw mscratch, t0
    csrw sscratch, t1
    csrr t0, mcause
    li t1, CAUSE_USER_ECALL
    bne t0, t1, trapped
    li t0, 6
    beq a0, t0, call_evict_l1
    li t0, 7
    beq a0, t0, call_bank_operation
    li t0, 8
    beq a0, t0, call_return
    li t0, 11
    beq a0, t0, call_evict_l1_and_l2
    j trapped                       // the firmware knows more calls, which must not seem to have worked

succeed:
    li a0, 0
resume:
    csrr t0, mepc
    addi t0, t0, 4
    csrw mepc, t0
    csrr t0, mscratch
    csrr t1, sscratch
    mret

// Evicts the sets of both threads, 12 to 15, with the mask bit and the destination in t0.
.macro evict_l1
    csrwi EXCLUSIVE_MODE, 1
    li t1, (12 << 14) | 3
    or t0, t0, t1
    .rept 4
    csrw EVICT_SET_AND_WAY, t0
    addi t0, t0, 1 << 6
    .endr
    csrwi TENSOR_WAIT, WAIT_FOR_CACHE
    fence
    csrwi EXCLUSIVE_MODE, 0
.endm

call_evict_l1:                      // a1: whether the tensor mask applies, a2: the destination
    slli t0, a1, 63
    andi t1, a2, 3
    slli t1, t1, 58
    or t0, t0, t1
    evict_l1
    j succeed

// sys_emu's banks finish at once, so these two don't poll them.
call_evict_l1_and_l2:
    li t0, 1 << 58
    evict_l1
    li t0, BANK_CONTROL + (OWN_SHIRE << 22) + (EVERY_BANK << 13)
    li t1, (EVICT_L2 << 8) | 1
    sd t1, 0(t0)
    j succeed

call_bank_operation:                // a1: the shire, a2: the bank, a3: the operation
    li a0, -1
    li t0, 16
    bgeu a3, t0, resume
    li t0, BANK_OPERATIONS
    srl t0, t0, a3
    andi t0, t0, 1
    beqz t0, resume
    andi t0, a1, 0xff
    slli t0, t0, 22 - 13
    andi t1, a2, 0xf
    or t0, t0, t1
    slli t0, t0, 13
    li t1, BANK_CONTROL
    add t0, t0, t1
    slli t1, a3, 8
    ori t1, t1, 1
    sd t1, 0(t0)
    j succeed

.macro record how, cause, value
    csrr t0, mhartid
    slli t0, t0, 6
    li t1, NPU_ET_HART_ENDINGS
    add t0, t0, t1
    li t1, \how
    sd t1, 0(t0)
    csrr t1, mepc
    sd t1, 8(t0)
    sd \cause, 16(t0)
    sd \value, 24(t0)
.endm

call_return:                        // a1: the result, a2: 0 unless the hart gives up
    record NPU_ET_ENDED_BY_RETURN, a2, a1
    fence
    .irp event, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
    csrwi TENSOR_WAIT, \event
    .endr
    bltz a1, end_all
    bnez a2, end_all
    li t0, 0x1feed000
    csrw END_HART, t0
1:  j 1b

trapped:
    csrr a0, mcause
    csrr a1, mtval
    record NPU_ET_ENDED_BY_TRAP, a0, a1
end_all:                            // the others might wait for this hart, and sys_emu dumps nothing after a deadlock
    li t0, (1 << 56) | 4            // end of transmission
    csrw CONSOLE, t0
1:  j 1b
