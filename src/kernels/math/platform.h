// Brings in the maths that each target supplies, from the header that its build names in NPU_PLATFORM_HEADER:
//
//     float  divide(float, float)         Floats divide(Floats, Floats)
//     float  square_root(float)
//     float  widen_half(uint16_t)         Floats widen_halves(Shorts)
//     uint16_t narrow_half(float)         Shorts narrow_halves(Floats)
//
// Kernels never use `/` on floats, a double, or a conversion between floats and 64-bit integers: all trap on the
// ET-SoC-1.
#pragma once

#include "kernels/math/vector.h"

#include NPU_PLATFORM_HEADER
