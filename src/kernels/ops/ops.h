// The portable kernels, one an op. Every worker calls a kernel with the same validated command, and does its own share.
// None waits for another worker, allocates, or needs more than kScratchFloats of scratch memory.
#pragma once

#include "kernels/team.h"
#include "kernels/tensor.h"

namespace npu::kernels::inline NPU_ISA {

void copy(Team& team, const Invocation& call);
void binary(Team& team, const Invocation& call);
void unary(Team& team, const Invocation& call);
void scale(Team& team, const Invocation& call);
void clamp(Team& team, const Invocation& call);
void fill(Team& team, const Invocation& call);
void glu(Team& team, const Invocation& call);
void norm(Team& team, const Invocation& call);
void sum_rows(Team& team, const Invocation& call);
void soft_max(Team& team, const Invocation& call);
void rope(Team& team, const Invocation& call);
void get_rows(Team& team, const Invocation& call);
void set_rows(Team& team, const Invocation& call);
void matmul(Team& team, const Invocation& call);
void attention(Team& team, const Invocation& call);
void im2col(Team& team, const Invocation& call);
void argsort(Team& team, const Invocation& call);
void top_k(Team& team, const Invocation& call);
void clamped_glu(Team& team, const Invocation& call);
void mean_rows(Team& team, const Invocation& call);
void cumulative_sum(Team& team, const Invocation& call);
void l2_norm(Team& team, const Invocation& call);
void group_norm(Team& team, const Invocation& call);
void concatenate(Team& team, const Invocation& call);
void pad(Team& team, const Invocation& call);
void band(Team& team, const Invocation& call);
void overlay(Team& team, const Invocation& call);
void solve_triangular(Team& team, const Invocation& call);
void convolution(Team& team, const Invocation& call);
void short_convolution(Team& team, const Invocation& call);
void selective_scan(Team& team, const Invocation& call);
void gated_delta(Team& team, const Invocation& call);
void wkv6(Team& team, const Invocation& call);
void wkv7(Team& team, const Invocation& call);
void argmax(Team& team, const Invocation& call);
void add_rows(Team& team, const Invocation& call);
void ramp(Team& team, const Invocation& call);
void leaky_relu(Team& team, const Invocation& call);
void xielu(Team& team, const Invocation& call);
void depthwise_convolution(Team& team, const Invocation& call);
void volume_convolution(Team& team, const Invocation& call);
void pool(Team& team, const Invocation& call);
void resample(Team& team, const Invocation& call);
void score_keys(Team& team, const Invocation& call);
void sparse_mask(Team& team, const Invocation& call);
void merge_streams(Team& team, const Invocation& call);
void mix_streams(Team& team, const Invocation& call);
void sinkhorn(Team& team, const Invocation& call);

// With NPU_ON_HOST.
void gated_linear(Team& team, const Invocation& call);
void outer_product(Team& team, const Invocation& call);
void sinusoid(Team& team, const Invocation& call);
void reflect(Team& team, const Invocation& call);
void overlap_add(Team& team, const Invocation& call);
void transposed_convolution(Team& team, const Invocation& call);

/// Whether an index that arrived as data is below `limit`. If not, the program fails.
NPU_INLINE bool check_index(Team& team, int64_t index, uint32_t limit) {
    if (index < 0 || index >= limit) {
        team.fault(Fault::IndexOutOfRange);
        return false;
    }
    return true;
}

/// Completes `count` products of a MatMul, from element `first` of the destination's row `at`, and stores them.
/// `products` and `gates` are overwritten, and `buffer` holds `count` floats.
void finish_matmul(const Invocation& call, RowIndex at, uint32_t first, uint32_t count, float* products, float* gates,
                   float* buffer);

/// The angle by which RoPE turns each pair of a token.
void fill_angles(const Invocation& call, uint32_t token, float* angles);

/// The softmax of one query so far: the greatest logit, and the sum of e^(logit - greatest).
struct RunningSoftMax {
    float greatest;
    float total;
};

/// Attention for one row of the destination, which is (head, query, batch).
void attend(Team& team, const Invocation& call, RowIndex at);

/// Adds the head's sink, divides `sums` by the total, and stores them in the destination's row `at`.
void finish_attention(const Invocation& call, RowIndex at, RunningSoftMax softmax, float* sums);

}  // namespace npu::kernels::inline NPU_ISA
