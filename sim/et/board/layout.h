// Where things are in the card's memory. The boot stub includes this too, so it holds only macros.
#pragma once

// As the firmware has them (et-common-libs, system/layout.h).
#define NPU_ET_STACK_BASE 0x8005800000
#define NPU_ET_STACK_BYTES 4160
#define NPU_ET_HOST_MEMORY 0x8005801000

// The firmware keeps the kernel's environment in a shire that we don't simulate. Here it is in the unused page above
// the stacks.
#define NPU_ET_ENVIRONMENT 0x8005800000

// Only on sys_emu.
#define NPU_ET_RESET_VECTOR 0x8000001000
#define NPU_ET_BOOT_PARAMETERS 0x8005800040  // the entry, then the arguments' address
#define NPU_ET_HART_ENDINGS 0x8004000000     // a line for each hart: how it ended, its pc, a cause and a value

#define NPU_ET_ENDED_BY_RETURN 1
#define NPU_ET_ENDED_BY_TRAP 2
