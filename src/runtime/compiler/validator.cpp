// The rules for views, and which rules each op has.
#include "runtime/compiler/validator.h"

#include <algorithm>

#include "runtime/compiler/rules/rules.h"
#include "runtime/memory/range.h"

namespace npu {
namespace {

using namespace rules;

/// No device has more memory, and sums of a few such numbers can't overflow.
constexpr uint64_t kMaxBytes = uint64_t{1} << 56;

struct Signature {
    uint32_t required;  // the first so many slots
    uint32_t slots;
    void (*check)(Operands&);
};

Signature signature_of(Op op) {
    switch (op) {
    case Op::Copy: return {1, 1, check_copy};
    case Op::Binary: return {2, 2, check_binary};
    case Op::Unary: return {1, 1, check_activation};
    case Op::Scale:
    case Op::CumulativeSum:
    case Op::L2Norm:
    case Op::LeakyRelu:
    case Op::Xielu:
    case Op::Sinusoid:
    case Op::Clamp: return {1, 1, check_map};
    case Op::Glu: return {2, 2, check_activation};
    case Op::Norm: return {1, 3, check_norm};
    case Op::Mean:
    case Op::SumRows: return {1, 1, check_sum_rows};
    case Op::SoftMax: return {1, 3, check_soft_max};
    case Op::Rope: return {2, 4, check_rope};
    case Op::GetRows: return {2, 2, check_get_rows};
    case Op::SetRows: return {2, 2, check_set_rows};
    case Op::MatMul: return {2, 6, check_matmul};
    case Op::Attention: return {3, 8, check_attention};
    case Op::Im2col: return {1, 1, check_im2col};
    case Op::Argsort: return {1, 1, check_argsort};
    case Op::TopK: return {1, 1, check_top_k};
    case Op::Ramp:
    case Op::Fill: return {0, 0, check_fill};
    case Op::ClampedGlu: return {2, 2, check_clamped_glu};
    case Op::GroupNorm: return {1, 1, check_group_norm};
    case Op::Concatenate: return {2, 2, check_concatenate};
    case Op::Pad: return {1, 1, check_pad};
    case Op::Band: return {1, 1, check_band};
    case Op::Overlay: return {2, 2, check_overlay};
    case Op::SolveTriangular: return {2, 2, check_solve_triangular};
    case Op::Convolution: return {2, 2, check_convolution};
    case Op::ShortConvolution: return {2, 2, check_short_convolution};
    case Op::SelectiveScan: return {7, 7, check_selective_scan};
    case Op::GatedDelta: return {6, 6, check_gated_delta};
    case Op::Wkv6: return {6, 6, check_wkv6};
    case Op::Wkv7: return {7, 7, check_wkv7};
    case Op::InverseRope: return {2, 3, check_rope};
    case Op::Argmax: return {1, 1, check_argmax};
    case Op::AddRows: return {3, 3, check_add_rows};
    case Op::DepthwiseConvolution: return {2, 2, check_depthwise_convolution};
    case Op::VolumeConvolution: return {2, 2, check_volume_convolution};
    case Op::Pool: return {1, 1, check_pool};
    case Op::Resample: return {1, 1, check_resample};
    case Op::ScoreKeys: return {4, 4, check_score_keys};
    case Op::SparseMask: return {2, 5, check_sparse_mask};
    case Op::MergeStreams: return {2, 2, check_merge_streams};
    case Op::MixStreams: return {3, 4, check_mix_streams};
    case Op::Sinkhorn: return {3, 3, check_sinkhorn};
    case Op::GatedLinear: return {5, 5, check_gated_linear};
    case Op::OuterProduct: return {2, 2, check_outer_product};
    case Op::Reflect: return {1, 1, check_reflect};
    case Op::OverlapAdd: return {1, 1, check_overlap_add};
    case Op::TransposedConvolution: return {2, 2, check_transposed_convolution};
    }
    return {0, 0, nullptr};
}

const char* check_index(uint32_t index, std::span<const View> views) {
    return index < views.size() ? check_view(views[index]) : "an operand is missing";
}

}  // namespace

const char* check_view(const View& view) {
    if (static_cast<uint32_t>(view.type) >= kTypeCount || view.layout != kPlain) {
        return "unknown type or layout";
    }
    uint64_t rows = 1;
    uint64_t alignments = view.offset;
    for (uint32_t d = 0; d < kDimensions; ++d) {
        uint64_t reach = 0;
        rows *= d == 0 ? 1 : view.shape[d];
        if (view.shape[d] == 0 || view.shape[d] > kMaxExtent || rows > kMaxExtent) {
            return "a tensor is empty, or too large";
        }
        if (__builtin_mul_overflow(view.stride[d], view.shape[d], &reach) || reach > kMaxBytes) {
            return "a stride is too large";
        }
        alignments |= view.stride[d];
    }
    if (rows * view.shape[0] > kMaxElements || view.offset > kMaxBytes) {
        return "a tensor is empty, or too large";
    }
    if ((view.shape[0] & (traits(view.type).elements - 1U)) != 0) {
        return "a row ends inside a block";
    }
    return (alignments & (traits(view.type).alignment - 1U)) == 0 ? nullptr : "a tensor is misaligned";
}

const char* check_command(const Command& command, std::span<const View> views) {
    const Signature signature = signature_of(command.op);
    const uint16_t known_flags =
        command_flag::kBarrier | (command.op == Op::MatMul ? command_flag::kOverwritesInput : 0);
    if (signature.check == nullptr || (command.flags & ~known_flags) != 0) {
        return "unknown op or flag";
    }
    Operands operands(command, views);
    const auto require_null = [&](const char* complaint) { operands.require(complaint == nullptr, complaint); };
    require_null(check_index(command.destination, views));
    for (uint32_t slot = 0; slot < kMaxSources; ++slot) {
        if (slot < signature.required || operands.has(slot)) {
            require_null(slot < signature.slots ? check_index(command.source[slot], views) : "too many operands");
        }
    }
    if (operands.complaint() == nullptr) {
        signature.check(operands);
    }
    return operands.complaint();
}

const char* check_bounds(const Command& command, std::span<const View> views, std::span<const uint64_t> buffer_sizes) {
    const auto fits = [&](uint32_t index) {
        return index == kAbsent || (views[index].buffer < buffer_sizes.size() &&
                                    extent_of(views[index]).end <= buffer_sizes[views[index].buffer]);
    };
    return fits(command.destination) && std::ranges::all_of(command.source, fits) ? nullptr
                                                                                  : "a tensor lies outside its buffer";
}

}  // namespace npu
