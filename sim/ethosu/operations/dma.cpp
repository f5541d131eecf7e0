// Copies a transfer's rows in order.
#include "sim/ethosu/operations/dma.h"

#include <algorithm>
#include <cstring>

namespace npu::sim::ethosu {
namespace {

/// A reset is noticed between pieces.
constexpr uint64_t kPieceBytes = uint64_t{1} << 20;

uint64_t row_offset(const TransferSide& side, uint32_t plane, uint32_t row) {
    return (side.offset + static_cast<uint64_t>(plane * side.plane_stride + row * side.row_stride)) & kAddressMask;
}

std::byte* map_destination(const TransferSide& side, uint64_t offset, uint64_t size, const Context& context) {
    if (!side.is_shram) {
        return context.map(side.region, offset, size, Access::Write);
    }
    require(offset + size <= kShramBytes, "the DMA runs past the end of SHRAM");
    return context.shram().data() + offset;
}

}  // namespace

void copy(const Transfer& transfer, Context& context) {
    context.spend({transfer.planes, transfer.rows, transfer.row_bytes});
    for (uint32_t plane = 0; plane < transfer.planes; ++plane) {
        for (uint32_t row = 0; row < transfer.rows; ++row) {
            const uint64_t from = row_offset(transfer.source, plane, row);
            const uint64_t to = row_offset(transfer.destination, plane, row);
            for (uint64_t done = 0; done < transfer.row_bytes; done += kPieceBytes) {
                const uint64_t size = std::min(kPieceBytes, transfer.row_bytes - done);
                const std::byte* source = context.map(transfer.source.region, from + done, size, Access::Read);
                std::memmove(map_destination(transfer.destination, to + done, size, context), source, size);
            }
        }
    }
}

}  // namespace npu::sim::ethosu
