/* One flat image that runs at any address: code and constants, with the entry first. */
ENTRY(enter)
SECTIONS {
  . = 0x10000;
  .text : { KEEP(*(.text.enter)) *(.text .text.*) . = ALIGN(64); *(.rodata .rodata.* .srodata .srodata.*) }
  .data : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }
  /DISCARD/ : { *(.riscv.attributes .comment .eh_frame .note*) }
}
ASSERT(SIZEOF(.data) == 0, "device code has a variable, which 2,048 harts with incoherent caches would share")
