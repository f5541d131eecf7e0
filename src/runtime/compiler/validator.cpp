// The rules for views, and for the operands of each op.
#include "runtime/compiler/validator.h"

#include <algorithm>
#include <array>

#include "runtime/memory/range.h"

namespace npu {
namespace {

/// No device has more memory, and sums of a few such numbers can't overflow.
constexpr uint64_t kMaxBytes = uint64_t{1} << 56;

/// Keeps the sums of a rope's sections, and the coordinates of a patch, far from overflow.
constexpr uint32_t kMaxSmallParameter = 1U << 24;

uint64_t elements_of(const View& view) {
    return uint64_t{view.shape[0]} * view.shape[1] * view.shape[2] * view.shape[3];
}

bool has_shape(const View& view, const std::array<uint64_t, kDimensions>& shape) {
    return std::ranges::equal(view.shape, shape);
}

bool same_shape(const View& a, const View& b) {
    return std::ranges::equal(a.shape, b.shape);
}

bool same_rows(const View& a, const View& b) {
    return has_shape(a, {a.shape[0], b.shape[1], b.shape[2], b.shape[3]});
}

bool divides(uint32_t part, uint32_t whole) {
    return whole % part == 0;
}

bool has_dense_rows(const View& view, Type type) {
    return view.type == type && view.stride[0] == traits(type).bytes;
}

bool is_index(const View& view) {
    return view.type == Type::I32 || view.type == Type::I64;
}

/// Whether kernels can turn elements of one type into the other.
bool converts(Type from, Type to) {
    return from == to || ((is_real(from) || from == Type::I32) && traits(to).encodable);
}

/// A command's views by slot, and the first rule that they broke.
class Operands {
public:
    Operands(const Command& command, std::span<const View> views) : command_(command), views_(views) {}

    [[nodiscard]] const Parameters& parameters() const { return command_.parameters; }
    [[nodiscard]] const View& out() const { return views_[command_.destination]; }
    [[nodiscard]] bool has(uint32_t slot) const { return command_.source[slot] != kAbsent; }
    const View& operator[](uint32_t slot) const { return views_[command_.source[slot]]; }
    [[nodiscard]] const char* complaint() const { return complaint_; }

    void require(bool holds, const char* complaint) {
        complaint_ = holds || complaint_ != nullptr ? complaint_ : complaint;
    }

    /// A source of floats with the destination's shape.
    void require_like_out(uint32_t slot) {
        require(is_float((*this)[slot].type) && is_float(out().type), "it takes floats");
        require(same_shape((*this)[slot], out()), "a source differs in shape from the result");
    }

    /// An optional source of floats that repeats to the destination's shape.
    void require_repeating(uint32_t slot) {
        if (has(slot)) {
            require(is_float((*this)[slot].type), "it takes floats");
            require(std::ranges::equal((*this)[slot].shape, out().shape, divides),
                    "a source does not repeat to the result's shape");
        }
    }

    /// An optional F32 vector.
    void require_vector(uint32_t slot, uint32_t length) {
        require(!has(slot) || ((*this)[slot].type == Type::F32 && (*this)[slot].shape[0] >= length),
                "a vector is not F32, or is too short");
    }

    void require_known(Activation activation) { require(activation <= Activation::GeluQuick, "unknown activation"); }

private:
    const Command& command_;
    std::span<const View> views_;
    const char* complaint_ = nullptr;
};

void check_copy(Operands& in) {
    const View& from = in[0];
    in.require(converts(from.type, in.out().type), "it cannot convert between these types");
    in.require(elements_of(from) == elements_of(in.out()), "the numbers of elements differ");
    in.require(divides(traits(from.type).elements, in.out().shape[0]), "a row would end inside a block");
}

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

void check_norm(Operands& in) {
    in.require_like_out(norm_slot::kInput);
    in.require_repeating(norm_slot::kScale);
    in.require_repeating(norm_slot::kBias);
}

void check_sum_rows(Operands& in) {
    in.require(is_float(in[0].type) && is_float(in.out().type), "it takes floats");
    in.require(in.out().shape[0] == 1 && same_rows(in[0], in.out()), "the result is not one element a row");
}

void require_mask(Operands& in, uint32_t slot, uint32_t columns, uint32_t queries) {
    in.require(
        !in.has(slot) || (is_float(in[slot].type) && in[slot].shape[0] >= columns && in[slot].shape[1] >= queries),
        "the mask is too small, or not of floats");
}

void check_soft_max(Operands& in) {
    in.require_like_out(0);
    in.require(has_dense_rows(in.out(), Type::F32), "the result's rows are not dense F32");
    in.require(in.parameters().logits.softcap == 0, "it has no softcap");
    require_mask(in, 1, in.out().shape[0], in.out().shape[1]);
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

void check_get_rows(Operands& in) {
    const View& table = in[0];
    const View& indices = in[1];
    in.require(converts(table.type, in.out().type), "it cannot convert between these types");
    in.require(is_index(indices) && indices.shape[3] == 1, "the indices are not integers in three dimensions");
    in.require(has_shape(in.out(), {table.shape[0], indices.shape[0], indices.shape[1], indices.shape[2]}),
               "the result is not one row an index");
    in.require(indices.shape[1] <= table.shape[2] && indices.shape[2] <= table.shape[3],
               "the table has too few matrices");
}

void check_set_rows(Operands& in) {
    const View& rows = in[0];
    const View& indices = in[1];
    in.require(converts(rows.type, in.out().type), "it cannot convert between these types");
    in.require(has_shape(in.out(), {rows.shape[0], in.out().shape[1], rows.shape[2], rows.shape[3]}),
               "the rows do not fit the table");
    in.require(is_index(indices) && indices.shape[0] == rows.shape[1] && divides(indices.shape[1], rows.shape[2]) &&
                   divides(indices.shape[2], rows.shape[3]) && indices.shape[3] == 1,
               "it needs one index a row");
}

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
    require_mask(in, kMask, columns, tokens);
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

void check_im2col(Operands& in) {
    const Im2colParameters& patch = in.parameters().im2col;
    const View& image = in[0];
    const bool planar = patch.two_dimensional != 0;
    in.require((image.type == Type::F32 || image.type == Type::F16) && is_float(in.out().type), "it takes floats");
    const auto is_small = [](int64_t value) { return value >= 0 && value <= kMaxSmallParameter; };
    for (uint32_t axis = 0; axis < 2; ++axis) {
        in.require(is_small(patch.stride[axis]) && is_small(patch.padding[axis]) && is_small(patch.dilation[axis]) &&
                       is_small(patch.kernel[axis]),
                   "a stride, padding, dilation or kernel size is out of range");
    }
    const uint64_t area = uint64_t{patch.kernel[0]} * patch.kernel[1];
    in.require(area <= kMaxExtent && area * image.shape[planar ? 2 : 1] == in.out().shape[0],
               "a row of the result is not a patch");
    in.require(planar ? in.out().shape[3] == image.shape[3]
                      : patch.kernel[1] == 1 && in.out().shape[2] == image.shape[2] && in.out().shape[3] == 1,
               "the result has the wrong shape");
}

void check_top_k(Operands& in) {
    in.require(in[0].type == Type::F32 && has_dense_rows(in.out(), Type::I32), "it takes F32, and gives dense I32");
    in.require(in.out().shape[0] <= in[0].shape[0] && same_rows(in[0], in.out()), "the result has the wrong shape");
}

void check_argsort(Operands& in) {
    check_top_k(in);
    in.require(same_shape(in[0], in.out()), "the result has the wrong shape");
}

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
    case Op::Clamp: return {1, 1, check_map};
    case Op::Glu: return {2, 2, check_activation};
    case Op::Norm: return {1, 3, check_norm};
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
    case Op::Fill: return {0, 0, check_fill};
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
