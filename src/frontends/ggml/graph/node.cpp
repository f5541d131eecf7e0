// The meaning of each op's sources and parameters.
#include "frontends/ggml/graph/node.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/ggml/buffer.h"
#include "frontends/ggml/graph/lowering.h"

namespace npu::ggml {
namespace {

void lower_unary(Lowering& in) {
    const Function function = in.function();
    if (function.is_xielu) {
        in.start(Op::Xielu, 1).xielu = {in.real(1), in.real(2), in.real(3), in.real(4)};
    } else {
        in.start(Op::Unary, 1).activation = function.activation;
    }
}

/// With one source, the gate and the other factor are the halves of its rows.
void lower_glu(Lowering& in) {
    const bool is_split = in.node().source[1] != nullptr;
    const Gate gate = in.gate();
    Parameters& parameters = in.start(gate.form == Gate::Form::Plain ? Op::Glu : Op::ClampedGlu, is_split ? 2 : 0);
    switch (gate.form) {
    case Gate::Form::Plain: parameters.activation = gate.activation; break;
    case Gate::Form::Clamped: parameters.clamped_glu = {1, in.real(3), 0}; break;
    case Gate::Form::OpenAi: parameters.clamped_glu = {in.real(2), in.real(3), 1}; break;
    }
    const bool is_swapped = in.flag(1);
    for (uint32_t slot = 0; slot < 2 && !is_split; ++slot) {
        if (View* half = in.pass(0, slot)) {
            half->shape[0] /= 2;
            half->offset = (slot == 1) != is_swapped ? half->shape[0] * half->stride[0] : 0;
        }
    }
}

std::optional<RopeMode> rope_mode(int32_t mode) {
    switch (mode) {
    case 0: return RopeMode::Adjacent;
    case 2: return RopeMode::Halves;
    case 8: return RopeMode::Sections;
    case 24: return RopeMode::Vision;
    case 40: return RopeMode::Interleaved;
    default: return std::nullopt;
    }
}

void lower_rope(Lowering& in, Op op) {
    RopeParameters& rope = in.start(op, 3).rope;
    const uint32_t size = in.count(1);
    const std::optional<RopeMode> mode = rope_mode(in.integer(2));
    rope.mode = mode.value_or(RopeMode::Adjacent);
    in.require_of(2, mode.has_value(), "the plugin does not know this mode of RoPE");
    in.require_of(1, size % 2 == 0, "RoPE turns an even number of dimensions");
    rope.first = in.count(15);
    rope.pairs = rope.mode == RopeMode::Vision ? size : size / 2;
    for (uint32_t i = 0; i < 4; ++i) {
        rope.sections[i] = in.count(11 + i);
    }
    const float base = in.real(5);
    const auto dimensions = static_cast<float>(size);
    rope.frequency_ratio = std::pow(base, -2.0F / dimensions);
    rope.frequency_scale = in.real(6);
    rope.extrapolation = in.real(7);
    rope.magnitude = in.real(8);

    // YaRN blends between the pairs that turn `fast` times and `slow` times over the original context.
    const bool keeps_fractions = in.flag(3);
    const auto context = static_cast<float>(in.integer(4));
    const auto pair_that_turns = [&](float times) {
        return dimensions * std::log(context / (times * 2 * std::numbers::pi_v<float>)) / (2 * std::log(base));
    };
    const float fast = in.real(9);
    const float slow = in.real(10);
    if (rope.extrapolation != 0) {
        const float start = pair_that_turns(fast);
        const float end = pair_that_turns(slow);
        rope.ramp_start = std::max(0.0F, keeps_fractions ? start : std::floor(start));
        const float ramp_end = std::min(dimensions - 1, keeps_fractions ? end : std::ceil(end));
        rope.ramp_slope = 1 / std::max(0.001F, ramp_end - rope.ramp_start);
        rope.magnitude *= 1 + 0.1F * std::log(1 / rope.frequency_scale);
    }
}

/// Sums are always in F32, and weights are never rounded, so only the input's precision matters.
void lower_matmul(Lowering& in, uint32_t sources) {
    MatMulParameters& matmul = in.start(Op::MatMul, sources).matmul;
    in.precision(0);
    in.flag(1);  // a hint that the weights are a Hadamard matrix, which they hold all the same
    in.precision(2);
    const int32_t input = in.precision(3);
    matmul.exact_input = input == kF32 || input == kBF16 || input == kF16 ? 1 : 0;
}

void lower_attention(Lowering& in) {
    in.start(Op::Attention, kMaxSources).logits = {in.real(0), in.real(1), in.real(2)};
    in.precision(3);
    in.count(4);  // a hint of how many keys a query sees at most
    in.require_of(5, in.flag(5) == (in.node().source[attention_slot::kBiasTable] != nullptr),
                  "it must say whether there is a table of biases");
}

void lower_sum(Lowering& in) {
    in.start(Op::SumRows, 0);
    in.flatten(in.need(0, 0));
}

void lower_group_norm(Lowering& in) {
    const uint32_t groups = in.count(0);
    in.require_of(0, groups > 0, "there must be a group");
    const uint32_t channels = groups > 0 ? (in.destination().shape[2] + groups - 1) / groups : 0;
    in.start(Op::GroupNorm, 1).group_norm = {in.real(1), channels};
}

void lower_argmax(Lowering& in) {
    in.start(Op::Argmax, 1);
    in.reshape(in.destination(), {1, in.destination().shape[0], 1, 1});
}

/// Each source holds first what belongs to the weights that merge the streams, then what belongs to the shares of the
/// update, and last what belongs to this matrix.
void lower_sinkhorn(Lowering& in) {
    in.start(Op::Sinkhorn, 0).sinkhorn = {in.real(0), in.count(1)};
    const uint32_t streams = in.destination().shape[0];
    for (uint32_t slot = 0; slot < 3; ++slot) {
        const uint32_t skipped = slot == 1 ? 2 : 2 * streams;
        View& view = in.need(slot, slot);
        view.shape[0] -= std::min(skipped, view.shape[0]);
        view.offset = skipped * view.stride[0];
    }
}

void lower(NodeKind kind, Lowering& in) {
    switch (kind) {
    case NodeKind::Copy: in.start(Op::Copy, 1); break;
    case NodeKind::CopyInto:
        in.start(Op::Copy, 1);
        in.take(1);  // the node is a view of it
        break;
    case NodeKind::Add: in.start(Op::Binary, 2).arithmetic = Arithmetic::Add; break;
    case NodeKind::Subtract: in.start(Op::Binary, 2).arithmetic = Arithmetic::Subtract; break;
    case NodeKind::Multiply: in.start(Op::Binary, 2).arithmetic = Arithmetic::Multiply; break;
    case NodeKind::Divide: in.start(Op::Binary, 2).arithmetic = Arithmetic::Divide; break;
    case NodeKind::Scale: in.start(Op::Scale, 1).scale = {in.real(0), in.real(1)}; break;
    case NodeKind::Clamp: in.start(Op::Clamp, 1).clamp = {in.real(0), in.real(1)}; break;
    case NodeKind::Unary: lower_unary(in); break;
    case NodeKind::Glu: lower_glu(in); break;
    case NodeKind::Norm: in.start(Op::Norm, 1).norm = {in.real(0), 1}; break;
    case NodeKind::RmsNorm: in.start(Op::Norm, 1).norm = {in.real(0), 0}; break;
    case NodeKind::SumRows: in.start(Op::SumRows, 1); break;
    case NodeKind::SoftMax: in.start(Op::SoftMax, 3).logits = {in.real(0), in.real(1), 0}; break;
    case NodeKind::Rope: lower_rope(in, Op::Rope); break;
    case NodeKind::GetRows: in.start(Op::GetRows, 2); break;
    case NodeKind::SetRows:
        in.start(Op::SetRows, 2);
        in.take(2);  // the node is a view of it
        break;
    case NodeKind::MatMul: lower_matmul(in, 2); break;
    case NodeKind::MatMulId: lower_matmul(in, 3); break;
    case NodeKind::Attention: lower_attention(in); break;
    case NodeKind::Im2col: lower_im2col(in); break;
    case NodeKind::Argsort: in.start(Op::Argsort, 1).descending = in.flag(0) ? 1 : 0; break;
    case NodeKind::TopK: in.start(Op::TopK, 1); break;
    case NodeKind::Fill:
        in.start(Op::Fill, 0).value = in.real(0);
        in.take(0);  // only its shape counts
        break;
    case NodeKind::Square: in.start(Op::Unary, 1).activation = Activation::Square; break;
    case NodeKind::SquareRoot: in.start(Op::Unary, 1).activation = Activation::SquareRoot; break;
    case NodeKind::Logarithm: in.start(Op::Unary, 1).activation = Activation::Logarithm; break;
    case NodeKind::Sum: lower_sum(in); break;
    case NodeKind::Mean: in.start(Op::Mean, 1); break;
    case NodeKind::CumulativeSum: in.start(Op::CumulativeSum, 1); break;
    case NodeKind::L2Norm: in.start(Op::L2Norm, 1).epsilon = in.real(0); break;
    case NodeKind::GroupNorm: lower_group_norm(in); break;
    case NodeKind::Concatenate: lower_concatenate(in); break;
    case NodeKind::Repeat: lower_repeat(in); break;
    case NodeKind::Pad: lower_pad(in); break;
    case NodeKind::Diagonal: lower_diagonal(in); break;
    case NodeKind::Triangle: lower_triangle(in); break;
    case NodeKind::Set: lower_set(in); break;
    case NodeKind::SolveTriangular: in.start(Op::SolveTriangular, 2); break;
    case NodeKind::Convolution: lower_convolution(in, Op::Convolution); break;
    case NodeKind::ShortConvolution: in.start(Op::ShortConvolution, 2); break;
    case NodeKind::SelectiveScan: lower_selective_scan(in); break;
    case NodeKind::GatedDelta: lower_gated_delta(in); break;
    case NodeKind::Wkv6: lower_wkv6(in); break;
    case NodeKind::Wkv7: lower_wkv7(in); break;
    case NodeKind::InverseRope: lower_rope(in, Op::InverseRope); break;
    case NodeKind::Argmax: lower_argmax(in); break;
    case NodeKind::AddRows: in.start(Op::AddRows, 3); break;
    case NodeKind::Ramp:
        in.start(Op::Ramp, 0).scale = {in.real(2), in.real(0)};
        in.real(1);  // the end, which the node's shape tells too
        break;
    case NodeKind::LeakyRelu: in.start(Op::LeakyRelu, 1).slope = in.real(0); break;
    case NodeKind::Roll: lower_roll(in); break;
    case NodeKind::VolumeIm2col: lower_volume_im2col(in); break;
    case NodeKind::DepthwiseConvolution: lower_convolution(in, Op::DepthwiseConvolution); break;
    case NodeKind::VolumeConvolution: lower_volume_convolution(in); break;
    case NodeKind::PoolRows: lower_pool(in, 1); break;
    case NodeKind::PoolPlanes: lower_pool(in, 2); break;
    case NodeKind::Resample: lower_resample(in); break;
    case NodeKind::ScoreKeys: in.start(Op::ScoreKeys, 4); break;
    case NodeKind::SparseMask: in.start(Op::SparseMask, 5); break;
    case NodeKind::MergeStreams: in.start(Op::MergeStreams, 2).merge = {in.real(0), in.flag(1) ? 1U : 0U}; break;
    case NodeKind::MixStreams: in.start(Op::MixStreams, 4); break;
    case NodeKind::Sinkhorn: lower_sinkhorn(in); break;
    case NodeKind::GatedLinear: lower_gated_linear(in); break;
    case NodeKind::OuterProduct: in.start(Op::OuterProduct, 2); break;
    case NodeKind::Sine: in.start(Op::Sinusoid, 1).is_cosine = 0; break;
    case NodeKind::Cosine: in.start(Op::Sinusoid, 1).is_cosine = 1; break;
    case NodeKind::Reflect:
        in.start(Op::Reflect, 1).pad = {{in.count(0)}, 0};
        in.count(1);  // the padding behind, which the node's shape tells too
        break;
    case NodeKind::OverlapAdd:
        in.start(Op::OverlapAdd, 1).frames = {in.count(0), in.count(2)};
        in.count(1);  // the channels, likewise
        break;
    case NodeKind::TransposedConvolution:
        in.start(Op::TransposedConvolution, 2).frames = {in.count(0), 0};
        in.require_of(1, in.count(1) == 0, "the kernel takes no padding");
        in.require_of(2, in.count(2) == 1, "the kernel takes no dilation");
        break;
    default: in.require(false, "the plugin has no kernel for this op"); break;
    }
}

/// Hosts don't mark weights reliably. A weight may be reshaped, but any other view of a leaf is likely a KV cache's.
bool looks_constant(const Host& host, const Tensor& tensor) {
    const Tensor& root = root_of(tensor);
    if (host.vocabulary.kind_of(root) != NodeKind::Leaf || (root.flags & tensor_flag::kInput) != 0) {
        return false;
    }
    void* const buffer = buffer_object_of(tensor);
    const bool is_whole = &root == &tensor ||
                          (std::string_view(host.vocabulary.name_of(tensor)) == "RESHAPE" && tensor.source[0] == &root);
    return is_whole && (buffer == nullptr || host.usage_of(buffer) != kComputeUsage);
}

}  // namespace

const Tensor& root_of(const Tensor& tensor) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): every tensor is the host's, and none a temporary
    return tensor.view_source != nullptr ? *tensor.view_source : tensor;
}

bool is_empty(const Tensor& tensor) {
    return std::ranges::find(tensor.shape, 0) != tensor.shape.end();
}

bool is_work(const Vocabulary& vocabulary, const Tensor& node) {
    const NodeKind kind = vocabulary.kind_of(node);
    const bool sets_no_rows = kind == NodeKind::SetRows && node.source[0] != nullptr && is_empty(*node.source[0]);
    return kind != NodeKind::Leaf && kind != NodeKind::View && !is_empty(node) && !sets_no_rows;
}

std::optional<View> view_of(const Vocabulary& vocabulary, const Tensor& tensor) {
    const std::optional<Type> type = vocabulary.type_of(tensor);
    if (!type) {
        return std::nullopt;
    }
    View view = {.type = *type};
    for (uint32_t d = 0; d < kDimensions; ++d) {
        if (tensor.shape[d] < 0 || tensor.shape[d] > kMaxExtent) {
            return std::nullopt;
        }
        view.shape[d] = static_cast<uint32_t>(tensor.shape[d]);
        view.stride[d] = tensor.stride[d];
    }
    return view;
}

Misreading read_node(const Host& host, const Tensor& node, LoweredNode& lowered) {
    Lowering lowering(host.vocabulary, node, lowered);
    lower(host.vocabulary.kind_of(node), lowering);
    const std::span views(lowered.views.data(), lowered.operand_count);
    for (uint32_t operand = 0; operand < views.size(); ++operand) {
        views[operand].constant = looks_constant(host, *lowered.tensors.at(operand)) ? 1 : 0;
    }
    return lowering.finish();
}

bool lower_node(const Host& host, const Device& device, const Tensor& node, LoweredNode& lowered) {
    return read_node(host, node, lowered).complaint == nullptr &&
           check_command(lowered.command, lowered.operands()) == nullptr &&
           device.supports(lowered.command, lowered.operands());
}

}  // namespace npu::ggml
