# The ET mnemonics that upstream's kernels use here, as macros for the stock assembler.

.equ .Lrounding_rne, 0
.equ .Lrounding_dyn, 7

.macro flw.ps fd, address
  .insn i 0x0b, 2, \fd, \address
.endm
.macro fbc.ps fd, address
  .insn i 0x0b, 0, \fd, \address
.endm
.macro flq2 fd, address
  .insn i 0x07, 5, \fd, \address
.endm
.macro fsq2 fs, address
  .insn s 0x27, 5, \fs, \address
.endm
.macro fsw.ps fs, address
  .insn s 0x0b, 6, \fs, \address
.endm

# An operand such as f2(a1) can only be taken apart by trying every pair of names.
.macro indexed_by funct7, data, operand, index
  .irp base, ra,sp,t0,t1,t2,t3,t4,t5,t6,s0,s1,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11,a0,a1,a2,a3,a4,a5,a6,a7
    .ifc \operand,\index(\base)
      .insn r 0x0b, 1, \funct7, \data, \index, \base
      .set matched, 1
    .endif
  .endr
.endm
.macro indexed funct7, data, operand
  .set matched, 0
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    indexed_by \funct7, \data, \operand, f\n
  .endr
  .irp index, ra,t0,t1,t2,t3,t4,t5,t6,s0,s1,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11,a0,a1,a2,a3,a4,a5,a6,a7
    indexed_by \funct7, \data, \operand, \index
  .endr
  .if matched == 0
    .error "unknown registers in \operand"
  .endif
.endm
.macro fg32b.ps fd, operand
  indexed 0x04, \fd, \operand
.endm
.macro fgb.ps fd, operand
  indexed 0x24, \fd, \operand
.endm
.macro fgh.ps fd, operand
  indexed 0x28, \fd, \operand
.endm
.macro fsch.ps fs, operand
  indexed 0x68, \fs, \operand
.endm
.macro fscw.ps fs, operand
  indexed 0x70, \fs, \operand
.endm

.macro binary name, funct7
  .macro \name fd, a, b, rounding=dyn
    .insn r 0x7b, .Lrounding_\rounding, \funct7, \fd, \a, \b
  .endm
.endm
binary fadd.ps, 0x00
binary fsub.ps, 0x04
binary fmul.ps, 0x08

.macro unary name, funct3, funct7, selector
  .macro \name fd, a
    .insn r 0x7b, \funct3, \funct7, \fd, \a, x\selector
  .endm
.endm
unary fcvt.ps.f16, 0, 0x68, 10
unary fcvt.f16.ps, 0, 0x6c, 9
unary flog.ps, 0, 0x2c, 3
unary fexp.ps, 0, 0x2c, 4
unary frcp.ps, 0, 0x2c, 7
unary fpackreph.pi, 1, 0x13, 0

.macro fmin.ps fd, a, b
  .insn r 0x7b, 0, 0x14, \fd, \a, \b
.endm
.macro fmax.ps fd, a, b
  .insn r 0x7b, 1, 0x14, \fd, \a, \b
.endm
.macro fcmovm.ps fd, a, b
  .insn r 0x77, 0, 0, \fd, \a, \b
.endm
.macro fmadd.ps fd, a, b, c, rounding=dyn
  .insn r4 0x5b, .Lrounding_\rounding, 0, \fd, \a, \b, \c
.endm
.macro fnmsub.ps fd, a, b, c, rounding=dyn
  .insn r4 0x5b, .Lrounding_\rounding, 2, \fd, \a, \b, \c
.endm
.macro fcvt.ps.pw fd, a, rounding=dyn
  .insn r 0x7b, .Lrounding_\rounding, 0x68, \fd, \a, x0
.endm

# The stock assembler takes these opcodes for longer instructions, so they are written as words.
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  .equ number_f\n, \n
.endr
.macro with_ten_bits funct3, fd, a, value
  .4byte 0x0400003f | (\funct3 << 12) | (number_\fd << 7) | (number_\a << 15) | (((\value) & 31) << 20) | (((\value) & 0x3e0) << 22)
.endm
.macro faddi.pi fd, a, value
  with_ten_bits 0, \fd, \a, \value
.endm
.macro fandi.pi fd, a, value
  with_ten_bits 1, \fd, \a, \value
.endm
.macro fbci.pi fd, value
  .4byte 0x5f | (number_\fd << 7) | (((\value) & 0xfffff) << 12)
.endm
.macro fbci.ps fd, upper
  .4byte 0x1f | (number_\fd << 7) | ((\upper) << 12)
.endm

.macro fsrli.pi fd, a, count
  .insn i 0x7b, 5, \fd, \a, (0x27 << 5) | (\count)
.endm
.macro fswizz.ps fd, a, order
  .insn i 0x7b, (\order) & 7, \fd, \a, ((0x73 << 5) | ((\order) >> 3)) - 4096
.endm
.macro fbcx.ps fd, rs
  .insn i 0x0b, 3, \fd, \rs, 0
.endm
.macro fmvz.x.ps rd, a, lane
  .insn r 0x7b, 0, 0x70, \rd, \a, x\lane
.endm

.macro mov.m.x mask, rs, value
  .ifnc \mask,m0
    .error "only m0 is supported"
  .endif
  .insn i 0x7b, (\value) & 7, x0, \rs, (0x2b << 5) | ((\value) >> 3)
.endm
.macro mova.x.m rd
  .insn r 0x7b, 0, 0x6b, \rd, x0, x0
.endm
.macro mova.m.x rs
  .insn r 0x7b, 1, 0x6b, x0, \rs, x0
.endm

.macro atomic funct7, rd, value, address
  .irp base, ra,sp,t0,t1,t2,t3,t4,t5,t6,s0,s1,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11,a0,a1,a2,a3,a4,a5,a6,a7
    .ifc \address,(\base)
      .insn r 0x3b, 2, \funct7, \rd, \base, \value
    .endif
  .endr
.endm
.macro amoaddg.w rd, value, address
  atomic 0x01, \rd, \value, \address
.endm
.macro amoswapg.w rd, value, address
  atomic 0x05, \rd, \value, \address
.endm
.macro shg value, address
  .insn s 0x3b, 3, \value, (0x0d << 5)\address
.endm
