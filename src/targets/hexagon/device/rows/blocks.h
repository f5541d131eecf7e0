// Quantised blocks in their plain form, to and from floats. Each returns false, having done nothing, for a type that
// only the portable code knows.
#pragma once

#include "program/type.h"

namespace npu::hexagon {

bool decode_blocks(Type type, const uint8_t* from, uint32_t blocks, float* out);
bool encode_blocks(Type type, const float* values, uint32_t blocks, uint8_t* to);

}  // namespace npu::hexagon
