// Reads faces and rows into panels.
#include "targets/tensix/device/matmul/fetch.h"

#include "targets/tensix/device/firmware/l1.h"

namespace npu::tensix::device {

FacesInDram faces_of(const Operand& weights, uint32_t band, uint32_t i2, uint32_t i3) {
    if (weights.layout == kPlain) {
        const uint32_t first_row = band * kFaceSide;
        return {weights.address + weights.offset_of(first_row, i2, i3), 0, weights.tiling.pitch / 2};
    }
    const uint32_t width = round_up(weights.shape[0], kPackedDepthUnit);
    const uint32_t height = divide_up(weights.shape[1], kFaceSide);
    const uint64_t columns_before = (uint64_t{i3 * weights.shape[2] + i2} * height + band) * width;
    const uint64_t all_columns = uint64_t{weights.shape[3]} * weights.shape[2] * height * width;
    return {weights.address + columns_before * kFaceSide, weights.address + all_columns * kFaceSide + columns_before,
            width};
}

void request_rows(const Panel& to, uint64_t from, uint64_t stride, uint32_t first_row, uint32_t rows, uint32_t bytes,
                  uint32_t tag) {
    const uint32_t pitch = to.row_bytes();
    uint32_t place = to.address + first_row * pitch;
    for (from += first_row * stride; rows != 0; --rows, from += stride, place += pitch) {
        noc::read(place, from, bytes, tag);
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
