// The types that only the CPU reads. They are as portable as the rest, but the chips' images are built without them.
#pragma once

#include "kernels/formats/rows.h"

namespace npu::kernels::inline NPU_ISA {

/// `step` is the distance from block to block, in bytes.
void decode_host_type(Type type, const uint8_t* from, size_t step, uint32_t blocks, float* out);

/// Rounds to the nearest, ties to even, and saturates at 448.
void encode_f8(const float* values, uint32_t count, uint8_t* to, size_t step);

/// Four neighbouring elements of TQ1_0 are the leading digits of a word's bytes, once those are multiplied by a power.
struct Digits {
    uint32_t word;
    uint16_t power;
};

NPU_INLINE Digits digits_of(uint32_t four) {
    static constexpr uint16_t kPowers[] = {1, 3, 9, 27, 81};
    if (four < 40) {
        return {four % 8, kPowers[four / 8]};
    }
    return four < 60 ? Digits{8 + four % 4, kPowers[(four - 40) / 4]} : Digits{12, kPowers[four % 4]};
}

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
