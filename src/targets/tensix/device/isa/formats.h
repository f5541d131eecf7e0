// The coprocessor's number formats, and the size of its accumulator. The host's planner includes it too.
#pragma once

#include <stdint.h>

#include "program/inline.h"

namespace npu::tensix::device {

/// As the coprocessor numbers them.
enum class Format : uint8_t { Fp32 = 0, Fp16 = 1, Tf32 = 4, Bf16 = 5, Bfp8 = 6 };

NPU_INLINE constexpr uint32_t bytes_of(Format format) {
    return 4U >> (static_cast<uint32_t>(format) & 3);
}

/// Dst has rows of 16 elements, each of 32 bits.
inline constexpr uint32_t kDstRows = 512;
inline constexpr uint32_t kDstRowElements = 16;

/// A bank of SrcA or SrcB has this many rows. The matrix unit takes eight of SrcB at once.
inline constexpr uint32_t kSourceRows = 64;
inline constexpr uint32_t kRowsAtOnce = 8;

}  // namespace npu::tensix::device
