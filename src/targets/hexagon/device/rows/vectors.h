// Arithmetic on arrays of floats, at any alignment. `out` may be either input.
#pragma once

#include <stdint.h>

#include "program/parameters.h"

namespace npu::hexagon {

void add_floats(const float* a, const float* b, float* out, uint32_t count);

void combine_floats(Arithmetic arithmetic, const float* a, const float* b, float* out, uint32_t count);

/// As `kernels::activate`.
void activate_floats(Activation activation, const float* in, const float* factor, float* out, uint32_t count);

}  // namespace npu::hexagon
