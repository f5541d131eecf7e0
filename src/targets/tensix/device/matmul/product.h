// Multiplies panels in L1 on the matrix unit, at full fidelity, with sums of F32.
//
// Activations go to SrcB and weights to SrcA. No element is a NaN or an infinity to the matrix unit, and zero times
// anything is zero, so a panel's padding may hold anything if the other's holds zeros.
#pragma once

#include "targets/tensix/device/matmul/panel.h"

namespace npu::tensix::device {

struct Product {
    Panel inputs;      // rows of Fp32, or of Fp16 if the weights are
    Panel weights;     // Fp16 narrows the inputs to itself, and the other formats narrow them to Tf32
    bool transposes;   // a column of the sums comes from a row of the weights, as in ggml's product; else from a column
    bool accumulates;  // onto what the sums hold
    uint32_t rows;
    uint32_t bands;  // of 16 columns of the sums; at most 64, and half as many for the crew
    uint32_t steps;  // of 16 along the depth
    uint32_t sums;   // dense rows in L1, with room for a multiple of eight
};

/// In the leader's thread alone. Returns with the sums in L1.
void multiply(const Product& product);

/// The same in three threads, which take the halves of Dst in turn. Each has one of these, and calls its own function
/// for the same products. Before and after, Dst and the units are the leader's.
class Relay {
public:
    /// Returns when the panels have been read.
    static void unpack(const Product& product);
    void compute(const Product& product);
    void pack(const Product& product);

    /// Waits until the thread's part of all products is done.
    static void finish();

private:
    uint32_t half_ = 0;
};

}  // namespace npu::tensix::device
