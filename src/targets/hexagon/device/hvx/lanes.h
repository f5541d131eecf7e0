// Moves data between the lanes of HVX vectors.
#pragma once

#include "targets/hexagon/device/hvx/vector.h"

namespace npu::hexagon {

/// A chip stalls for tens of cycles on this.
NPU_INLINE int32_t first_lane(Int32s value) {
    return NPU_HVX(extractw)(value, 0);
}

/// Byte i becomes byte i + `bytes`, around the end.
NPU_INLINE Int32s rotate(Int32s value, uint32_t bytes) {
    return NPU_HVX(vror)(value, static_cast<int32_t>(bytes));
}

/// Byte i becomes byte i ^ `bytes`.
NPU_INLINE Int32s exchange(Int32s value, uint8_t bytes) {
    return NPU_HVX(vdelta)(value, Int32s(bytes + Uint8s{}));
}

/// The greatest word, in every lane.
NPU_INLINE Int32s greatest_of(Int32s value) {
#pragma unroll
    for (uint32_t bytes = 4; bytes < kVectorBytes; bytes *= 2) {
        value = greater(value, rotate(value, bytes));
    }
    return value;
}

/// Modulo 2^32.
NPU_INLINE uint32_t total_of(Uint32s value) {
#pragma unroll
    for (uint32_t bytes = 4; bytes < kVectorBytes; bytes *= 2) {
        value += Uint32s(rotate(Int32s(value), bytes));
    }
    return static_cast<uint32_t>(first_lane(Int32s(value)));
}

NPU_INLINE bool has_positive(Int32s value) {
    return first_lane(greatest_of(value)) > 0;
}

/// Of the result of a comparison.
NPU_INLINE bool is_any(Int16s truths) {
    return has_positive(Int32s(truths & 1));
}

/// a0 b0 a1 b1 ..., in elements of `Bytes`.
template <int32_t Bytes>
NPU_INLINE Both interleave(Int32s a, Int32s b) {
    return halves_of(NPU_HVX(vshuffvdd)(b, a, -Bytes));
}

/// The even words of a and then b, and the odd ones.
NPU_INLINE Both separate(Int32s a, Int32s b) {
    return halves_of(NPU_HVX(vdealvdd)(b, a, -4));
}

/// Words whose lower half comes from `a` and whose upper half from `b`: in both, from the lower halves.
NPU_INLINE Int16s join_lower(Int32s a, Int32s b) {
    return Int16s(NPU_HVX(vshufeh)(b, a));
}

NPU_INLINE Int16s join_upper(Int32s a, Int32s b) {
    return Int16s(NPU_HVX(vshufoh)(b, a));
}

/// The lower (0) or the upper half of each word.
NPU_INLINE Int32s signed_half(Int16s shorts, uint32_t half) {
    return (half == 0 ? Int32s(Uint32s(shorts) << 16) : Int32s(shorts)) >> 16;
}

/// The lower halves of a's words, and then those of b's.
NPU_INLINE Int16s pack_lower(Int32s a, Int32s b) {
    return Int16s(NPU_HVX(vpackeh)(b, a));
}

NPU_INLINE Int16s pack_upper(Int32s a, Int32s b) {
    return Int16s(NPU_HVX(vpackoh)(b, a));
}

NPU_INLINE Int32s pack_lower(Int16s a, Int16s b) {
    return NPU_HVX(vpackeb)(Int32s(b), Int32s(a));
}

/// 64 unsigned halves as words, in order.
NPU_INLINE Both widen_shorts(Int32s shorts) {
    return halves_of(NPU_HVX(vunpackuh)(shorts));
}

/// The first 32 unsigned bytes as words.
NPU_INLINE Int32s widen_bytes(Int32s bytes) {
    return widen_shorts(NPU_HVX(lo)(NPU_HVX(vunpackub)(bytes))).half[0];
}

}  // namespace npu::hexagon
