// The types that only the CPU reads. They are as portable as the rest, but the chips' images are built without them.
#pragma once

#include "kernels/formats/rows.h"

namespace npu::kernels::inline NPU_ISA {

/// 32 elements of any such type but F8: scale * (code - 128), with a scale for each half.
struct CodedRun {
    uint8_t codes[32];
    float scales[2];
};

/// `step` is the distance from block to block, in bytes.
void unpack_runs(Type type, const uint8_t* from, size_t step, uint32_t blocks, CodedRun* runs);

void decode_host_type(Type type, const uint8_t* from, size_t step, uint32_t blocks, float* out);

/// Rounds to the nearest, ties to even, and saturates at 448.
void encode_f8(const float* values, uint32_t count, uint8_t* to, size_t step);

/// The magnitude that seven bits of E4M3 stand for, but for 0x7f, which is no number. Takes a word or a vector of them.
template <class Reals, class Bits>
NPU_INLINE Reals e4m3_magnitude(Bits bits) {
    // A subnormal one is read with the least normal exponent, and then loses its leading 1.
    return bits < 8 ? bits_as<Reals>((bits << 20) + (121U << 23)) - 0x1p-6F
                    : bits_as<Reals>((bits << 20) + (120U << 23));
}

/// A scale of NVFP4, halved to suit kFp4Values.
template <class Reals, class Bits>
NPU_INLINE Reals nvfp4_scale(Bits byte) {
    return e4m3_magnitude<Reals>(byte == 0x7f ? Bits{} : byte & 0x7f) * 0.5F;
}

}  // namespace npu::kernels::inline NPU_ISA
