// The DMA channel, which copies planes of rows from memory to memory or to SHRAM.
#pragma once

#include <cstdint>

#include "sim/ethosu/context.h"

namespace npu::sim::ethosu {

struct TransferSide {
    bool is_shram = false;
    uint32_t region = 0;
    uint64_t offset = 0;
    int64_t row_stride = 0;  // bytes
    int64_t plane_stride = 0;
};

struct Transfer {
    TransferSide source;
    TransferSide destination;
    uint64_t row_bytes = 1;
    uint32_t rows = 1;
    uint32_t planes = 1;
};

void copy(const Transfer& transfer, Context& context);

}  // namespace npu::sim::ethosu
