// Packs weights into the panels of device/matmul/panel.h.
#pragma once

#include <cstddef>
#include <span>

#include "program/view.h"
#include "targets/et/device/matmul/panel.h"

namespace npu::et {

struct PackedShape {
    /// Of dense weights of a real type.
    explicit PackedShape(const View& weights);

    Type type;
    uint32_t depth;
    PanelFormat format;
    uint64_t row_bytes;  // of the original
    uint64_t panel_bytes;
    uint64_t panels;  // of a matrix
    uint64_t matrix_bytes;
    uint64_t bytes;
};

/// `rows` has up to 16, and `panel` is all zeros.
void pack_panel(const PackedShape& shape, std::span<const std::byte> rows, std::byte* panel);

}  // namespace npu::et
