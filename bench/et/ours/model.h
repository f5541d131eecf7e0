// Our products on the timing model of our simulator.
#pragma once

#include "targets/et/tuning.h"

namespace npu::et {

struct Product {
    Type type;  // of the weights. The input is F32.
    uint32_t rows, depth, columns;
};

/// The cycles of one launch on 32 shires, started as upstream's are: the weights in DRAM, and the rest in the L3.
uint64_t modelled_cycles(const Product& product, const Tuning& tuning = swept_tuning());

}  // namespace npu::et
