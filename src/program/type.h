// Element types. The quantised ones have the block formats of GGUF.
#pragma once

#include <stdint.h>

#include "program/inline.h"

namespace npu {

enum class Type : uint8_t {
    F32,
    F16,
    BF16,
    Q4_0,
    Q4_1,
    Q5_0,
    Q5_1,
    Q8_0,
    Q2_K,
    Q3_K,
    Q4_K,
    Q5_K,
    Q6_K,
    IQ4_NL,
    IQ4_XS,
    MXFP4,
    I8,
    I16,
    I32,
    I64,
};
inline constexpr uint32_t kTypeCount = static_cast<uint32_t>(Type::I64) + 1;

struct TypeTraits {
    const char* name;    // as ggml spells it
    uint16_t elements;   // in a block
    uint16_t bytes;      // of a block
    uint16_t alignment;  // of a block's address
    bool encodable;      // kernels can write floats in this type
};

inline constexpr TypeTraits kTypeTraits[kTypeCount] = {
    {"f32", 1, 4, 4, true},       {"f16", 1, 2, 2, true},       {"bf16", 1, 2, 2, true},
    {"q4_0", 32, 18, 2, true},    {"q4_1", 32, 20, 2, true},    {"q5_0", 32, 22, 2, true},
    {"q5_1", 32, 24, 2, true},    {"q8_0", 32, 34, 2, true},    {"q2_K", 256, 84, 2, false},
    {"q3_K", 256, 110, 2, false}, {"q4_K", 256, 144, 2, false}, {"q5_K", 256, 176, 2, false},
    {"q6_K", 256, 210, 2, false}, {"iq4_nl", 32, 18, 2, true},  {"iq4_xs", 256, 136, 2, false},
    {"mxfp4", 32, 17, 1, true},   {"i8", 1, 1, 1, false},       {"i16", 1, 2, 2, false},
    {"i32", 1, 4, 4, true},       {"i64", 1, 8, 8, false},
};

inline constexpr uint32_t kLargestBlock = 256;

NPU_INLINE constexpr const TypeTraits& traits(Type type) {
    return kTypeTraits[static_cast<uint32_t>(type)];
}

NPU_INLINE constexpr bool is_float(Type type) {
    return type <= Type::BF16;
}

/// A float or a quantised type.
NPU_INLINE constexpr bool is_real(Type type) {
    return type <= Type::MXFP4;
}

NPU_INLINE constexpr bool is_quantised(Type type) {
    return is_real(type) && !is_float(type);
}

/// Blocks in `elements` elements. A block has 1, 32 or 256, and some devices have no divider.
NPU_INLINE constexpr uint32_t blocks_in(Type type, uint32_t elements) {
    const uint32_t block = traits(type).elements;
    return elements >> (block / 32 % 2 * 5 + block / 256 * 8);
}

}  // namespace npu
