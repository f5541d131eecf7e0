/* One flat image at the start of L1, and beside it the table of marked waits, which is not loaded. */
ENTRY(enter)
SECTIONS {
  .image 0 : {
    KEEP(*(.text.enter)) *(.text .text.*)
    *(.rodata .rodata.* .srodata .srodata.* .data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*)
    . = ALIGN(64);
  }
  .waits 0 (INFO) : { KEEP(*(.waits .waits.*)) }
  .init_array : { KEEP(*(.init_array .init_array.*)) }
  /DISCARD/ : { *(.comment .eh_frame .note*) }
}
ASSERT(SIZEOF(.image) <= 132K, "the image is larger than kImageBytes")
ASSERT(SIZEOF(.init_array) == 0, "device code has a variable with a constructor, which nothing would run")
