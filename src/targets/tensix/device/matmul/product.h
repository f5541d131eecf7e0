// Multiplies panels in L1 on the matrix unit, with sums of F32.
//
// Activations go to SrcB and weights to SrcA. No element is a NaN or an infinity to the matrix unit, and zero times
// anything is zero, so a panel's padding may hold anything if the other's holds zeros.
#pragma once

#include "targets/tensix/device/matmul/panel.h"

namespace npu::tensix::device {

struct Product {
    Panel inputs;     // rows of Fp32, or of Fp16 if the weights are
    Panel weights;    // Fp16 narrows the inputs to itself, and the other formats narrow them to Tf32
    bool transposes;  // a column of the sums comes from a row of the weights, as in ggml's product; else from a column
    uint32_t rows;
    uint32_t bands;  // of 16 columns of the sums; at most 64
    uint32_t steps;  // of 16 along the depth
};

/// Returns with the sums in L1: dense rows at `sums`, with room for a multiple of eight. It may add to what they hold.
void multiply(const Product& product, uint32_t sums, bool accumulates);

// The same in parts, for rows that fit Dst at once, which then keeps the sums over many panels. These only issue
// instructions. One thread may unpack while another does the rest.

void set_up_unpackers(const Product& product);
void start_sums(const Product& product);
void unpack_steps(const Product& product);
void add_steps(const Product& product);
void pack_sums(const Product& product, uint32_t sums);

/// Unpacks and adds some steps of transposed faces, from any place in the two panels.
void stream_steps(uint32_t rows, uint32_t bands, uint32_t input_step, uint32_t weight_step, uint32_t steps);

}  // namespace npu::tensix::device
