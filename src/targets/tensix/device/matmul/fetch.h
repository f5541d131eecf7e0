// Fills panels from DRAM.
#pragma once

#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/matmul/panel.h"
#include "targets/tensix/device/move/access.h"

namespace npu::tensix::device {

/// The top left of a part of a matrix of faces.
struct FacesInDram {
    uint64_t elements;
    uint64_t exponents;  // of BFP8
    uint32_t width;      // of the whole matrix, in elements
};

/// Of packed or tiled weights, from a band of one of their matrices on.
FacesInDram faces_of(const Operand& weights, uint32_t band, uint32_t i2, uint32_t i3);

/// Requests some columns of some bands, which keep their numbers. Columns go by 16, and start on multiples of 64.
NPU_INLINE void request_faces(const Panel& to, uint32_t to_column, const FacesInDram& from, uint32_t from_column,
                              uint32_t first_band, uint32_t bands, uint32_t columns, uint32_t tag) {
    const uint32_t column_bytes = kFaceSide * bytes_of(to.format);
    for (uint32_t band = first_band; band < first_band + bands; ++band) {
        const uint32_t place = band * to.width + to_column;
        const uint64_t source = uint64_t{band} * from.width + from_column;
        noc::read(to.address + to.leading_bytes() + place * column_bytes, from.elements + source * column_bytes,
                  columns * column_bytes, tag);
        if (to.format == Format::Bfp8) {
            noc::read(to.address + place, from.exponents + source, columns, tag);
        }
    }
}

/// Requests `bytes` of some rows, which keep their numbers. `from` is the address of row 0.
void request_rows(const Panel& to, uint64_t from, uint64_t stride, uint32_t first_row, uint32_t rows, uint32_t bytes,
                  uint32_t tag);

/// Fills a panel of rows from any operand, and waits. A panel of Fp32 converts; another must be of the operand's type.
void load_panel(const Panel& to, const Operand& from, const Block& block);

/// Writes zeros from the `length`th element of each row to the end of its step.
void pad_with_zeros(const Panel& panel, uint32_t rows, uint32_t length);

}  // namespace npu::tensix::device
