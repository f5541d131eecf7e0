// Reads faces and rows into panels.
#include "targets/tensix/device/matmul/fetch.h"

#include "targets/tensix/device/firmware/l1.h"
#include "targets/tensix/device/firmware/noc.h"

namespace npu::tensix::device {

void request_faces(const Panel& to, const FacesInDram& from, uint32_t first_band, uint32_t bands, uint32_t columns,
                   uint32_t tag) {
    const uint32_t column_bytes = kFaceSide * bytes_of(to.format);
    for (uint32_t band = first_band; band < first_band + bands; ++band) {
        const uint64_t columns_before = uint64_t{band} * from.width;
        noc::read(to.address + to.leading_bytes() + band * to.band_bytes(),
                  from.elements + columns_before * column_bytes, columns * column_bytes, tag);
        if (to.format == Format::Bfp8) {
            noc::read(to.address + band * to.width, from.exponents + columns_before, columns, tag);
        }
    }
}

void load_panel(const Panel& to, const Operand& from, const Block& block) {
    if (to.format == Format::Fp32) {
        load_rows(from, block, at<float>(to.address), to.width);
    } else {
        load_raw_rows(from, block, at<void>(to.address), to.row_bytes());
    }
}

void pad_with_zeros(const Panel& panel, uint32_t rows, uint32_t length) {
    const uint32_t halves = bytes_of(panel.format) / 2;
    volatile uint16_t* row = at<uint16_t>(panel.address);
    const uint32_t end = round_up(length, kFaceSide) * halves;
    for (; rows != 0; --rows, row += panel.width * halves) {
        for (uint32_t half = length * halves; half < end; ++half) {
            row[half] = 0;
        }
        // A load from the same address is all that orders a store before the unpacker's read (MemoryOrdering.md).
        static_cast<void>(+row[end - 1]);
    }
}

}  // namespace npu::tensix::device
