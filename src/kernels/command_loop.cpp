// Resolves a command's views, and picks its portable kernel.
#include "kernels/command_loop.h"

#include "kernels/ops/ops.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

void resolve_view(const Image& image, uint32_t index, Tensor& __restrict tensor) {
    if (index == kAbsent) {
        tensor.data = nullptr;
        return;
    }
    const View& view = image.views[index];
    tensor.data = image.buffers[view.buffer] + view.offset;
    tensor.type = view.type;
    tensor.layout = view.layout;
    for (uint32_t d = 0; d < kDimensions; ++d) {
        tensor.shape[d] = view.shape[d];
        tensor.stride[d] = static_cast<size_t>(view.stride[d]);
    }
}

}  // namespace

void resolve(const Image& image, const Command& command, Invocation& call) {
    call.command = &command;
    resolve_view(image, command.destination, call.destination);
    for (uint32_t slot = 0; slot < kMaxSources; ++slot) {
        resolve_view(image, command.source[slot], call.source[slot]);
    }
}

// A switch and no table of functions: device images are loaded without relocation.
void run_portable(Team& team, const Invocation& call) {
    switch (call.command->op) {
    case Op::Copy: copy(team, call); break;
    case Op::Binary: binary(team, call); break;
    case Op::Unary: unary(team, call); break;
    case Op::Scale: scale(team, call); break;
    case Op::Clamp: clamp(team, call); break;
    case Op::Glu: glu(team, call); break;
    case Op::Norm: norm(team, call); break;
    case Op::SumRows: sum_rows(team, call); break;
    case Op::SoftMax: soft_max(team, call); break;
    case Op::InverseRope:
    case Op::Rope: rope(team, call); break;
    case Op::GetRows: get_rows(team, call); break;
    case Op::SetRows: set_rows(team, call); break;
    case Op::MatMul: matmul(team, call); break;
    case Op::Attention: attention(team, call); break;
    case Op::Im2col: im2col(team, call); break;
    case Op::Argsort: argsort(team, call); break;
    case Op::TopK: top_k(team, call); break;
    case Op::Fill: fill(team, call); break;
    case Op::ClampedGlu: clamped_glu(team, call); break;
    case Op::Mean: mean_rows(team, call); break;
    case Op::CumulativeSum: cumulative_sum(team, call); break;
    case Op::L2Norm: l2_norm(team, call); break;
    case Op::GroupNorm: group_norm(team, call); break;
    case Op::Concatenate: concatenate(team, call); break;
    case Op::Pad: pad(team, call); break;
    case Op::Band: band(team, call); break;
    case Op::Overlay: overlay(team, call); break;
    case Op::SolveTriangular: solve_triangular(team, call); break;
    case Op::Convolution: convolution(team, call); break;
    case Op::ShortConvolution: short_convolution(team, call); break;
    case Op::SelectiveScan: selective_scan(team, call); break;
    case Op::GatedDelta: gated_delta(team, call); break;
    case Op::Wkv6: wkv6(team, call); break;
    case Op::Wkv7: wkv7(team, call); break;
    case Op::Argmax: argmax(team, call); break;
    case Op::AddRows: add_rows(team, call); break;
    case Op::Ramp: ramp(team, call); break;
    case Op::LeakyRelu: leaky_relu(team, call); break;
    case Op::Xielu: xielu(team, call); break;
    case Op::DepthwiseConvolution: depthwise_convolution(team, call); break;
    case Op::VolumeConvolution: volume_convolution(team, call); break;
    case Op::Pool: pool(team, call); break;
    case Op::Resample: resample(team, call); break;
    case Op::ScoreKeys: score_keys(team, call); break;
    case Op::SparseMask: sparse_mask(team, call); break;
    case Op::MergeStreams: merge_streams(team, call); break;
    case Op::MixStreams: mix_streams(team, call); break;
    case Op::Sinkhorn: sinkhorn(team, call); break;
#ifdef NPU_ON_HOST
    case Op::GatedLinear: gated_linear(team, call); break;
    case Op::OuterProduct: outer_product(team, call); break;
    case Op::Sinusoid: sinusoid(team, call); break;
    case Op::Reflect: reflect(team, call); break;
    case Op::OverlapAdd: overlap_add(team, call); break;
    case Op::TransposedConvolution: transposed_convolution(team, call); break;
#else
    default: break;  // a chip declines the rest
#endif
    }
}

void run_portable_commands(Team& team, const Image& image) {
    run_commands(team, image, [](Team&, const Invocation&) { return false; });
}

}  // namespace npu::kernels::inline NPU_ISA
