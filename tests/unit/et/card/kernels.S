// Tiny kernels, one every 256 bytes in the order of `Kernel` in rig.h. Their arguments are an address and a number.

.macro begin index
.org \index * 256
    csrr s0, 0xcd0                  // the hart
    ld s1, 0(a0)
    ld s2, 8(a0)
.endm

.macro add_globally result, address, amount
    .insn r 0x3b, 2, 1, \result, \address, \amount
.endm

.text
// Report: each hart writes its id, the number, the launch's shires and its stack pointer to a line of its own.
begin 0
    slli t0, s0, 6
    add t0, t0, s1
    sd sp, -8(sp)
    sd s0, 0(t0)
    sd s2, 8(t0)
    ld t1, 8(a1)
    sd t1, 16(t0)
    ld t1, -8(sp)
    sd t1, 24(t0)
    j succeed

// In the next four only the hart with that number acts.

// Divide, which the chip can't.
begin 1
    bne s0, s2, succeed
    fdiv.s f0, f0, f0
    j succeed

// Fail
begin 2
    bne s0, s2, succeed
    li a1, -7
    j return

// Count for ever, at the address.
begin 3
    bne s0, s2, succeed
    li t0, 1
1:  add_globally zero, s1, t0
    j 1b

// Starve: wait for a credit that nobody sends.
begin 4
    bne s0, s2, succeed
    csrw 0x821, zero
    j succeed

// Crowd: all harts write the same line.
begin 5
    sd s0, 0(s1)
    j succeed

// Hand over: hart 0 changes line 0, of which hart 64 has a copy, and hart 64 then copies it to line 2. Line 1 counts
// the steps. The number says how both evict.
begin 6
    addi s3, s1, 64
    li s4, 1
    li t0, 64
    beq s0, t0, 2f
    bnez s0, succeed
1:  add_globally t0, s3, zero
    beqz t0, 1b
    li t0, 42
    sd t0, 0(s1)
    jal evict
    add_globally zero, s3, s4
    j succeed
2:  ld t0, 0(s1)
    fence
    add_globally zero, s3, s4
3:  add_globally t0, s3, zero
    beq t0, s4, 3b
    jal evict
    ld t0, 0(s1)
    sd t0, 128(s1)
    j succeed

// 0: not at all. 1: L1 and L2 in one system call. 2: L1, and then each bank of L2.
evict:
    fence
    beqz s2, 3f
    bne s2, s4, 1f
    li a0, 11
    ecall
    ret
1:  li a0, 6
    li a1, 0
    li a2, 1
    ecall
    li a1, 0xff
    li a2, 3
    li a3, 3
2:  li a0, 7
    ecall
    addi a2, a2, -1
    bgez a2, 2b
3:  ret

succeed:
    li a1, 0
return:
    li a0, 8
    li a2, 0
    ecall
