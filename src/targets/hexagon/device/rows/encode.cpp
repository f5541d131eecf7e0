// Encodes the two quantised types that caches mostly have, with the roundings of kernels/formats/encode.cpp.
#include "kernels/formats/blocks.h"
#include "targets/hexagon/device/hvx/wide.h"
#include "targets/hexagon/device/rows/blocks.h"

namespace npu::hexagon {
namespace {

/// Fixed point that holds any float from 2^-1 to 2^8 exactly.
constexpr int32_t kPoint = 23;

/// The first value of the greatest magnitude.
NPU_INLINE float extreme_of(const float* values) {
    const Int32s sizes = load_vector(values) & kMagnitudeBits;
    return values[-first_lane(greatest_of(sizes == greatest_of(sizes) ? -kLaneNumbers : splat_words(-32)))];
}

/// Each value times the factor, rounded to a float.
NPU_INLINE Wide products(const float* values, float factor) {
    return Wide::of_finite((Wide::of_finite(load_vector(values)) * Wide::of(factor)).finite_bits());
}

NPU_INLINE void store_block(uint8_t* block, float scale, Int32s codes, uint32_t bytes) {
    const Int16s shorts = pack_lower(codes, codes);
    kernels::store(block, kernels::narrow_half(scale));
    store_bytes(block + 2, pack_lower(shorts, shorts), bytes);
}

NPU_INLINE void q8_0(const float* values, float extreme, uint8_t* block) {
    const float greatest = kernels::magnitude(extreme);
    const Int32s exact = products(values, kernels::divide(127.0F, greatest)).fixed(kPoint);
    const Int32s codes = (exact + ((1 << (kPoint - 1)) - 1) + (exact >> kPoint & 1)) >> kPoint;
    store_block(block, kernels::divide(greatest, 127.0F), codes, 32);
}

NPU_INLINE void q4_0(const float* values, float extreme, uint8_t* block) {
    const float scale = extreme * -0.125F;
    const Wide levels =
        Wide::of_finite((products(values, kernels::divide(1.0F, scale)) + Wide::of(8.5F)).finite_bits());
    const Int32s codes = lesser(levels.fixed(0), splat_words(15));
    store_block(block, scale, codes | rotate(codes, kVectorBytes / 2) << 4, 16);
}

}  // namespace

bool encode_blocks(Type type, const float* values, uint32_t blocks, uint8_t* to) {
    if (type != Type::Q8_0 && type != Type::Q4_0) {
        return false;
    }
#pragma nounroll
    for (uint32_t i = 0; i < blocks; ++i, values += kWordLanes, to += traits(type).bytes) {
        const float extreme = extreme_of(values);
        const float size = kernels::magnitude(extreme);
        if (const bool is_ordinary = size > 0x1p-100F && size < 0x1p100F; !is_ordinary) {
            kernels::encode_blocks(type, values, 1, to, traits(type).bytes);
        } else if (type == Type::Q8_0) {
            q8_0(values, extreme, to);
        } else {
            q4_0(values, extreme, to);
        }
    }
    return true;
}

}  // namespace npu::hexagon
