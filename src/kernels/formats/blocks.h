// The quantised block formats of GGUF. `step` is the distance from block to block, in bytes.
#pragma once

#include "kernels/math/platform.h"
#include "program/type.h"

namespace npu::kernels::inline NPU_ISA {

/// The values of the sixteen codes. Those of MXFP4 are doubled, to make them integers.
inline constexpr int8_t kIq4Values[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
inline constexpr int8_t kFp4Values[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// The bits of the float 2^(exponent - 128): MXFP4's scale, halved to suit kFp4Values. Takes a word or a vector of
/// them.
template <class Bits>
NPU_INLINE Bits fp4_scale_bits(Bits exponent) {
    return exponent < 2 ? (exponent + 1) << 21 : (exponent - 1) << 23;
}

void decode_blocks(Type type, const uint8_t* from, size_t step, uint32_t blocks, float* out);

/// For the types whose traits say `encodable`. It picks the codes that ggml picks, so a cache has the same bytes on
/// either.
void encode_blocks(Type type, const float* values, uint32_t blocks, uint8_t* to, size_t step);

}  // namespace npu::kernels::inline NPU_ISA
