// A part of a matrix in L1, in a form that an unpacker reads. The host's planner includes it too.
#pragma once

#include "targets/tensix/device/isa/formats.h"
#include "targets/tensix/device/plan.h"

namespace npu::tensix::device {

enum class Form : uint8_t {
    Rows,   // the unpacker makes faces of them, a row at a time
    Faces,  // band by band. BFP8 has all its exponents first.
};

struct Panel {
    uint32_t address;
    Format format;
    Form form;
    uint32_t width;  // in elements: a multiple of 64. Below 65,536, and for faces below 4,096.
    uint32_t bands;

    /// Those of BFP8's exponents.
    [[nodiscard]] NPU_INLINE constexpr uint32_t leading_bytes() const {
        return format == Format::Bfp8 ? bands * width : 0;
    }
    [[nodiscard]] NPU_INLINE constexpr uint32_t row_bytes() const { return width * bytes_of(format); }
    [[nodiscard]] NPU_INLINE constexpr uint32_t band_bytes() const { return kFaceSide * row_bytes(); }
    [[nodiscard]] NPU_INLINE constexpr uint32_t bytes() const { return leading_bytes() + bands * band_bytes(); }
};

/// Of a panel of rows. What the unpackers can't read becomes Fp32 on its way to L1.
NPU_INLINE constexpr Format format_of(Type type) {
    switch (type) {
    case Type::F16: return Format::Fp16;
    case Type::BF16: return Format::Bf16;
    default: return Format::Fp32;
    }
}

/// The most rows that the matrix unit takes at once against so many bands.
NPU_INLINE constexpr uint32_t rows_of_block(uint32_t bands) {
    const uint32_t fitting = kDstRows / bands / kRowsAtOnce * kRowsAtOnce;
    return fitting < kSourceRows ? fitting : kSourceRows;
}

/// How many of `total` there are from the `first`th on, up to `most`.
NPU_INLINE constexpr uint32_t clip(uint32_t first, uint32_t most, uint32_t total) {
    const uint32_t left = first < total ? total - first : 0;
    return left < most ? left : most;
}

}  // namespace npu::tensix::device
