// Fills panels from DRAM.
#pragma once

#include "targets/tensix/device/matmul/panel.h"
#include "targets/tensix/device/move/access.h"

namespace npu::tensix::device {

/// The top left of a part of a matrix of faces.
struct FacesInDram {
    uint64_t elements;
    uint64_t exponents;  // of BFP8
    uint32_t width;      // of the whole matrix, in elements
};

/// Requests the first `columns` of some of the panel's bands. They are a multiple of 16, and for BFP8 of 64.
void request_faces(const Panel& to, const FacesInDram& from, uint32_t first_band, uint32_t bands, uint32_t columns,
                   uint32_t tag);

/// Fills a panel of rows from any operand, and waits. A panel of Fp32 converts; another must be of the operand's type.
void load_panel(const Panel& to, const Operand& from, const Block& block);

/// Writes zeros from the `length`th element of each row to the end of its step.
void pad_with_zeros(const Panel& panel, uint32_t rows, uint32_t length);

}  // namespace npu::tensix::device
