// The rules for the ops that work on each element, or each row, by itself.
#include "runtime/compiler/rules/rules.h"

namespace npu::rules {

void check_binary(Operands& in) {
    in.require(in.parameters().arithmetic <= Arithmetic::Divide, "unknown arithmetic");
    in.require_like_out(0);
    in.require_repeating(1);
}

void check_map(Operands& in) {
    in.require_like_out(0);
}

void check_fill(Operands& in) {
    in.require(is_float(in.out().type), "it takes floats");
}

void check_activation(Operands& in) {
    in.require_known(in.parameters().activation);
    in.require_like_out(0);
    if (in.has(1)) {
        in.require_like_out(1);
    }
}

void check_clamped_glu(Operands& in) {
    in.require_like_out(0);
    in.require_like_out(1);
}

void check_norm(Operands& in) {
    in.require_like_out(norm_slot::kInput);
    in.require_repeating(norm_slot::kScale);
    in.require_repeating(norm_slot::kBias);
}

void check_group_norm(Operands& in) {
    const uint32_t channels = in.parameters().group_norm.channels;
    in.require_like_out(0);
    in.require(channels > 0 && channels <= in.out().shape[2], "a group is empty, or has too many channels");
}

void check_sum_rows(Operands& in) {
    in.require(is_float(in[0].type) && is_float(in.out().type), "it takes floats");
    in.require(in.out().shape[0] == 1 && same_rows(in[0], in.out()), "the result is not one element a row");
}

void check_soft_max(Operands& in) {
    in.require_like_out(0);
    in.require(has_dense_rows(in.out(), Type::F32), "the result's rows are not dense F32");
    in.require(in.parameters().logits.softcap == 0, "it has no softcap");
    in.require_mask(1, in.out().shape[0], in.out().shape[1]);
    in.require_vector(2, in.out().shape[2]);
}

void check_rope(Operands& in) {
    using namespace rope_slot;
    const RopeParameters& rope = in.parameters().rope;
    const View& input = in[kInput];
    in.require(rope.mode <= RopeMode::Vision, "unknown mode");
    in.require(input.shape[0] <= kMaxHeadSize, "the head is too large");
    in.require(rope.first + uint64_t{2} * rope.pairs <= input.shape[0], "it rotates more than the head holds");
    const bool has_sections = rope.mode >= RopeMode::Sections;
    const uint32_t largest_section = std::ranges::max(rope.sections);
    in.require(!has_sections || (largest_section > 0 && largest_section <= kMaxSmallParameter), "bad sections");
    in.require(in[kPositions].type == Type::I32 &&
                   in[kPositions].shape[0] >= uint64_t{input.shape[2]} * (has_sections ? 4 : 1),
               "the positions are not I32, or are too few");
    in.require_vector(kFactors, rope.pairs);
    if (!in.has(kRows)) {
        in.require_like_out(kInput);
        return;
    }
    const View& cache = in.out();
    in.require(is_float(input.type) && is_real(cache.type) && traits(cache.type).encodable, "it takes floats");
    in.require(
        input.shape[3] == 1 && has_shape(cache, {uint64_t{input.shape[0]} * input.shape[1], cache.shape[1], 1, 1}),
        "a row of the cache is not the heads of a token");
    in.require(divides(traits(cache.type).elements, input.shape[0]), "a head would end inside a block");
    in.require(is_index(in[kRows]) && has_shape(in[kRows], {input.shape[2], 1, 1, 1}), "it needs one index a token");
}

void check_top_k(Operands& in) {
    in.require(in[0].type == Type::F32 && has_dense_rows(in.out(), Type::I32), "it takes F32, and gives dense I32");
    in.require(in.out().shape[0] <= in[0].shape[0] && same_rows(in[0], in.out()), "the result has the wrong shape");
}

void check_argsort(Operands& in) {
    check_top_k(in);
    in.require(same_shape(in[0], in.out()), "the result has the wrong shape");
}

void check_argmax(Operands& in) {
    check_top_k(in);
    in.require(in.out().shape[0] == 1, "the result is not one element a row");
}

void check_add_rows(Operands& in) {
    const View& out = in.out();
    const View& table = in[1];
    in.require_like_out(0);
    in.require(is_real(table.type) && table.shape[0] == out.shape[0], "the table's rows do not fit");
    in.require(is_index(in[2]) && has_shape(in[2], {out.shape[1], out.shape[2], 1, 1}), "it needs one index a row");
}

}  // namespace npu::rules
