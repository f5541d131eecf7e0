// What each op's kernels expect of its operands. A rule is called only if the sources that it requires are there.
#pragma once

#include "runtime/compiler/rules/operands.h"

namespace npu::rules {

// rows.cpp
void check_binary(Operands& in);
void check_map(Operands& in);
void check_fill(Operands& in);
void check_activation(Operands& in);
void check_clamped_glu(Operands& in);
void check_norm(Operands& in);
void check_group_norm(Operands& in);
void check_sum_rows(Operands& in);
void check_soft_max(Operands& in);
void check_rope(Operands& in);
void check_top_k(Operands& in);
void check_argsort(Operands& in);
void check_argmax(Operands& in);
void check_add_rows(Operands& in);

// copies.cpp
void check_copy(Operands& in);
void check_get_rows(Operands& in);
void check_set_rows(Operands& in);
void check_concatenate(Operands& in);
void check_pad(Operands& in);
void check_band(Operands& in);
void check_overlay(Operands& in);

// products.cpp
void check_matmul(Operands& in);
void check_outer_product(Operands& in);
void check_attention(Operands& in);
void check_score_keys(Operands& in);
void check_sparse_mask(Operands& in);
void check_solve_triangular(Operands& in);
void check_short_convolution(Operands& in);

// images.cpp
void check_im2col(Operands& in);
void check_convolution(Operands& in);
void check_depthwise_convolution(Operands& in);
void check_volume_convolution(Operands& in);
void check_pool(Operands& in);
void check_resample(Operands& in);

// streams.cpp
void check_merge_streams(Operands& in);
void check_mix_streams(Operands& in);
void check_sinkhorn(Operands& in);

// recurrences.cpp
void check_selective_scan(Operands& in);
void check_gated_delta(Operands& in);
void check_wkv6(Operands& in);
void check_wkv7(Operands& in);
void check_gated_linear(Operands& in);

// signals.cpp
void check_reflect(Operands& in);
void check_overlap_add(Operands& in);
void check_transposed_convolution(Operands& in);

}  // namespace npu::rules
