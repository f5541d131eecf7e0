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
    // Only the CPU reads the rest. The first seven need the codebooks.
    IQ1_S,
    IQ1_M,
    IQ2_XXS,
    IQ2_XS,
    IQ2_S,
    IQ3_XXS,
    IQ3_S,
    TQ1_0,
    TQ2_0,
    Q1_0,
    Q2_0,
    NVFP4,
    F8_E4M3,
};
inline constexpr uint32_t kTypeCount = static_cast<uint32_t>(Type::F8_E4M3) + 1;

struct TypeTraits {
    const char* name;    // as ggml spells it
    uint16_t elements;   // in a block
    uint16_t bytes;      // of a block
    uint16_t alignment;  // of a block's address
    bool encodable;      // kernels can write floats in this type
    uint8_t shift = static_cast<uint8_t>(__builtin_ctz(elements));
};

inline constexpr TypeTraits kTypeTraits[kTypeCount] = {
    {"f32", 1, 4, 4, true},       {"f16", 1, 2, 2, true},         {"bf16", 1, 2, 2, true},
    {"q4_0", 32, 18, 2, true},    {"q4_1", 32, 20, 2, true},      {"q5_0", 32, 22, 2, true},
    {"q5_1", 32, 24, 2, true},    {"q8_0", 32, 34, 2, true},      {"q2_K", 256, 84, 2, false},
    {"q3_K", 256, 110, 2, false}, {"q4_K", 256, 144, 2, false},   {"q5_K", 256, 176, 2, false},
    {"q6_K", 256, 210, 2, false}, {"iq4_nl", 32, 18, 2, true},    {"iq4_xs", 256, 136, 2, false},
    {"mxfp4", 32, 17, 1, true},   {"i8", 1, 1, 1, false},         {"i16", 1, 2, 2, false},
    {"i32", 1, 4, 4, true},       {"i64", 1, 8, 8, false},        {"iq1_s", 256, 50, 2, false},
    {"iq1_m", 256, 56, 1, false}, {"iq2_xxs", 256, 66, 2, false}, {"iq2_xs", 256, 74, 2, false},
    {"iq2_s", 256, 82, 2, false}, {"iq3_xxs", 256, 98, 2, false}, {"iq3_s", 256, 110, 2, false},
    {"tq1_0", 256, 54, 2, false}, {"tq2_0", 256, 66, 2, false},   {"q1_0", 128, 18, 2, false},
    {"q2_0", 64, 18, 2, false},   {"nvfp4", 64, 36, 1, false},    {"f8_e4m3", 1, 1, 1, true},
};

inline constexpr uint32_t kLargestBlock = 256;

NPU_INLINE constexpr const TypeTraits& traits(Type type) {
    return kTypeTraits[static_cast<uint32_t>(type)];
}

NPU_INLINE constexpr bool is_float(Type type) {
    return type <= Type::BF16;
}

NPU_INLINE constexpr bool is_host_only(Type type) {
    return type > Type::I64;
}

NPU_INLINE constexpr bool needs_codebook(Type type) {
    return type >= Type::IQ1_S && type <= Type::IQ3_S;
}

/// A float or a quantised type.
NPU_INLINE constexpr bool is_real(Type type) {
    return type <= Type::MXFP4 || is_host_only(type);
}

NPU_INLINE constexpr bool is_quantised(Type type) {
    return is_real(type) && !is_float(type);
}

/// Blocks in `elements` elements. Some devices have no divider.
NPU_INLINE constexpr uint32_t blocks_in(Type type, uint32_t elements) {
    return elements >> traits(type).shift;
}

}  // namespace npu
