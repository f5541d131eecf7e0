// The attribute for functions in headers that device code includes.
#pragma once

// Kernels are compiled once for each instruction set into one library. An out-of-line copy of a shared function could
// hold AVX-512 instructions, and the linker might hand that copy to every caller.
#define NPU_INLINE [[gnu::always_inline]] inline
