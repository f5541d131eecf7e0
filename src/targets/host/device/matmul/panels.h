// The packed layout of weights. A panel holds kStrip rows, block by block, with each field of a block beside the same
// field of the other rows. So one load gives a vector of rows, and no sum ever crosses lanes. A panel has the same
// bytes as its rows, in another order; only a matrix's last panel is padded.
//
// A block of a panel has first its short fields, which are the scales, and then the rest of the block in 32-bit words.
#pragma once

#include "kernels/formats/rows.h"
#include "targets/host/device/interface.h"

namespace npu::kernels::inline NPU_ISA {

struct ShortFields {
    uint32_t count;
    uint32_t bytes;  // of each
    bool at_end;     // of the original block
};

constexpr ShortFields short_fields(Type type) {
    switch (type) {
    case Type::F32:
    case Type::IQ1_M:
    case Type::NVFP4: return {0, 2, false};
    case Type::MXFP4: return {1, 1, false};
    case Type::Q4_1:
    case Type::Q5_1:
    case Type::Q4_K:
    case Type::Q5_K:
    case Type::IQ4_XS: return {2, 2, false};
    case Type::Q2_K: return {2, 2, true};
    case Type::Q3_K:
    case Type::TQ1_0:
    case Type::TQ2_0:
    case Type::Q6_K: return {1, 2, true};
    default: return {1, 2, false};
    }
}

/// The bytes that `elements` of depth take in a panel.
NPU_INLINE size_t panel_bytes(Type type, uint32_t elements) {
    return size_t{blocks_in(type, elements)} * traits(type).bytes * kStrip;
}

/// The panel that holds row `at` of a packed tensor.
NPU_INLINE const uint8_t* panel_of(const Tensor& weights, RowIndex at) {
    const size_t matrix = size_t{at.i3} * weights.shape[2] + at.i2;
    const size_t panel = matrix * divide_up(weights.shape[1], kStrip) + at.i1 / kStrip;
    return weights.data + panel * panel_bytes(weights.type, weights.shape[0]);
}

void pack_panel(const host::WeightShape& shape, const uint8_t* rows, uint32_t count, uint8_t* panel);
void unpack_row(const host::WeightShape& shape, const uint8_t* panel, uint32_t row, uint32_t first_block,
                uint32_t blocks, uint8_t* out);

/// Part of a row, as it was before packing, in `buffer`.
Row unpack_elements(const Tensor& packed, RowIndex at, uint32_t first, uint32_t count, float* buffer);

/// GetRows from a packed table, as when a model ties its output head to its embedding.
void get_packed_rows(Team& team, const Invocation& call);

}  // namespace npu::kernels::inline NPU_ISA
