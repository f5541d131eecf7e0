// The rules for products and attention.
#include "runtime/compiler/rules/rules.h"

namespace npu::rules {

void check_matmul(Operands& in) {
    using namespace matmul_slot;
    const View& weights = in[kWeights];
    const View& input = in[kInput];
    in.require_known(in.parameters().matmul.activation);
    in.require(is_real(weights.type) && is_real(input.type) && is_float(in.out().type), "it takes real numbers");
    in.require(weights.shape[0] == input.shape[0], "the weights and the input differ in depth");
    if (in.has(kExperts)) {
        const View& experts = in[kExperts];
        in.require(experts.type == Type::I32 && has_shape(experts, {experts.shape[0], input.shape[2], 1, 1}),
                   "the experts are not I32, with one row a token");
        in.require(weights.shape[3] == 1 && input.shape[3] == 1 && divides(input.shape[1], experts.shape[0]),
                   "the input does not repeat over the experts");
        in.require(has_shape(in.out(), {weights.shape[1], experts.shape[0], input.shape[2], 1}),
                   "the result has the wrong shape");
    } else {
        in.require(divides(weights.shape[2], input.shape[2]) && divides(weights.shape[3], input.shape[3]),
                   "the weights do not repeat over the input");
        in.require(in.out().shape[0] == weights.shape[1] && same_rows(in.out(), input),
                   "the result has the wrong shape");
    }
    in.require(!in.has(kGate) || (in[kGate].type == weights.type && same_shape(in[kGate], weights)),
               "the gate differs from the weights in type or shape");
    in.require_repeating(kBias);
    in.require_repeating(kResidual);
}

void check_outer_product(Operands& in) {
    const View& left = in[0];
    const View& right = in[1];
    in.require(is_real(left.type) && right.type == Type::F32 && is_float(in.out().type), "it takes real numbers");
    in.require(left.shape[1] == right.shape[1], "the operands differ in depth");
    in.require(divides(left.shape[2], right.shape[2]) && divides(left.shape[3], right.shape[3]),
               "the first operand does not repeat over the second");
    in.require(has_shape(in.out(), {left.shape[0], right.shape[0], right.shape[2], right.shape[3]}),
               "the result has the wrong shape");
}

void check_attention(Operands& in) {
    using namespace attention_slot;
    const View& queries = in[kQueries];
    const View& keys = in[kKeys];
    const View& values = in[kValues];
    const uint32_t size = queries.shape[0];
    const uint32_t tokens = queries.shape[1];
    const uint32_t heads = queries.shape[2];
    const uint32_t batches = queries.shape[3];
    in.require(is_float(queries.type) && is_real(keys.type) && is_real(values.type) && is_float(in.out().type),
               "it takes real numbers");
    in.require(size <= kMaxHeadSize && values.shape[0] <= kMaxHeadSize, "the head is too large");
    in.require(keys.shape[0] == size && keys.shape[1] == values.shape[1], "the keys do not fit the queries or values");
    for (const View* shared : {&keys, &values}) {
        in.require(divides(shared->shape[2], heads) && divides(shared->shape[3], batches),
                   "the keys or values do not repeat over the heads");
    }
    in.require(has_shape(in.out(), {values.shape[0], heads, tokens, batches}), "the result has the wrong shape");
    in.require(!in.has(kRows) || (in[kRows].type == Type::I32 && in[kRows].shape[1] >= batches),
               "the row indices are not I32, with one row a batch");
    const uint32_t columns = in.has(kRows) ? in[kRows].shape[0] : keys.shape[1];
    in.require_mask(kMask, columns, tokens);
    in.require_vector(kSinks, heads);
    in.require(in.has(kBiasTable) == in.has(kBiasBins), "a bias needs a table and bins");
    if (in.has(kBiasTable) && in.has(kBiasBins)) {
        const View& table = in[kBiasTable];
        const View& bins = in[kBiasBins];
        const uint64_t all_tokens = uint64_t{tokens} * batches;
        in.require(table.type == Type::F32 && table.shape[1] >= heads && table.shape[2] >= all_tokens &&
                       bins.type == Type::I32 && bins.shape[0] >= columns && bins.shape[1] >= all_tokens,
                   "the bias is too small, or of the wrong type");
    }
}

void check_score_keys(Operands& in) {
    using namespace score_slot;
    const auto& [size, heads, tokens, batches] = in[kQueries].shape;
    const uint32_t keys = in.out().shape[0];
    in.require(has_dense_rows(in[kQueries], Type::F32) && has_dense_rows(in[kWeights], Type::F32),
               "the rows of the queries or weights are not dense F32");
    in.require(is_real(in[kKeys].type) && is_float(in.out().type), "it takes real numbers");
    in.require(size <= kMaxHeadSize, "the head is too large");
    in.require(has_shape(in[kKeys], {size, 1, keys, batches}) && has_shape(in[kWeights], {heads, tokens, 1, batches}),
               "the keys or weights do not fit the queries");
    in.require(has_shape(in.out(), {keys, tokens, 1, batches}), "the result has the wrong shape");
    in.require_mask(kMask, keys, tokens);
}

void check_sparse_mask(Operands& in) {
    using namespace sparse_mask_slot;
    const auto is_absent_or_has_rows = [&](uint32_t slot, Type type) {
        return !in.has(slot) || (in[slot].type == type && same_rows(in[slot], in.out()));
    };
    in.require_repeating(kMask);
    in.require(in[kMask].type == in.out().type && in[kMask].shape[0] == in.out().shape[0],
               "the mask differs from the result in type or width");
    in.require(is_absent_or_has_rows(kPicks, Type::I32) && is_absent_or_has_rows(kExtras, Type::I32) &&
                   is_absent_or_has_rows(kScores, Type::F32),
               "the picks, extras or scores have the wrong type or rows");
    if (in.has(kBlocks)) {
        in.require(in[kBlocks].type == Type::I32 && (!in.has(kScores) || in[kScores].shape[0] == in[kBlocks].shape[1]),
                   "the blocks are not I32, with one score each");
    }
}

void check_solve_triangular(Operands& in) {
    const View& out = in.out();
    in.require_all_dense_f32(2);
    in.require(has_shape(in[0], {out.shape[1], out.shape[1], out.shape[2], out.shape[3]}) && same_shape(in[1], out),
               "the coefficients are not square, or the shapes differ");
}

void check_short_convolution(Operands& in) {
    const View& out = in.out();
    const uint64_t taps = in[1].shape[0];
    in.require_all_dense_f32(2);
    in.require(has_shape(in[0], {out.shape[1] + taps - 1, out.shape[0], out.shape[2], 1}) &&
                   has_shape(in[1], {taps, out.shape[0], 1, 1}) && out.shape[3] == 1,
               "the result has the wrong shape");
}

}  // namespace npu::rules
