// Reads one node's sources and parameters. Any that is set and not read is unknown, and declines the op.
#pragma once

#include <algorithm>
#include <bit>

#include "frontends/ggml/graph/node.h"
#include "runtime/compiler/validator.h"
#include "runtime/memory/range.h"

namespace npu::ggml {

/// ggml's names for the least precision that an operand needs. 0 leaves it open.
enum Precision : int32_t { kF32 = 10, kBF16 = 15, kF16 = 20, kQ8 = 30, kQ4 = 40 };

/// Reads a node, and keeps track of what has been read.
class Lowering {
public:
    Lowering(const Vocabulary& vocabulary, const Tensor& node, LoweredNode& result)
        : vocabulary_(vocabulary), node_(node), result_(result) {
        result_.command = {};
        result_.operand_count = 0;
        result_.command.destination = add_operand(node);
    }

    [[nodiscard]] const Tensor& node() const { return node_; }
    View& destination() { return result_.views[result_.command.destination]; }
    void require(bool holds, const char* complaint) { note(holds, {complaint}); }
    void require_of(uint32_t parameter, bool holds, const char* complaint) { note(holds, {complaint, parameter}); }

    /// Sets the op, and passes ggml's first `sources` sources to the slots of the same numbers.
    Parameters& start(Op op, uint32_t sources) {
        result_.command.op = op;
        for (uint32_t slot = 0; slot < sources; ++slot) {
            pass(slot, slot);
        }
        return result_.command.parameters;
    }

    /// Returns the new view, or null if ggml has no such source.
    View* pass(uint32_t source, uint32_t slot) {
        const Tensor* const tensor = take(source);
        if (tensor == nullptr) {
            return nullptr;
        }
        result_.command.source[slot] = add_operand(*tensor);
        return &result_.views[result_.command.source[slot]];
    }

    /// As `pass`, for a source that must be there and hold something. If not, the op is declined, and the view is a
    /// stand-in of one element.
    View& need(uint32_t source, uint32_t slot) {
        View* const view = pass(source, slot);
        const char* const complaint = view != nullptr ? check_view(*view) : "it is missing";
        note(complaint == nullptr, {complaint, kAbsent, source});
        stand_in_ = {};
        return complaint == nullptr ? *view : stand_in_;
    }

    /// For a source that the command has no use for.
    const Tensor* take(uint32_t source) {
        sources_read_ |= 1U << source;
        return node_.source[source];
    }

    int32_t integer(uint32_t index) {
        parameters_read_ |= 1U << index;
        return node_.parameters[index];
    }

    uint32_t count(uint32_t index) {
        require_of(index, integer(index) >= 0, "it must not be negative");
        return static_cast<uint32_t>(integer(index));
    }

    bool flag(uint32_t index) {
        require_of(index, count(index) <= 1, "the plugin knows only 0 and 1");
        return integer(index) != 0;
    }

    float real(uint32_t index) { return std::bit_cast<float>(integer(index)); }

    int32_t precision(uint32_t index) {
        const int32_t value = integer(index);
        require_of(index,
                   value == 0 || value == kF32 || value == kBF16 || value == kF16 || value == kQ8 || value == kQ4,
                   "the plugin does not know this precision");
        return value;
    }

    Function function() {
        integer(0);
        const std::optional<Function> function = vocabulary_.function_of(node_);
        require_of(0, function.has_value(), "the plugin has no kernel for this function");
        return function.value_or(Function{Activation::None});
    }

    Gate gate() {
        integer(0);
        const std::optional<Gate> gate = vocabulary_.gate_of(node_);
        require_of(0, gate.has_value(), "the plugin has no kernel for this gate");
        return gate.value_or(Gate{Activation::None});
    }

    /// Gives a dense view another shape. The validator sees to it that it stays inside its buffer.
    void reshape(View& view, const std::array<uint32_t, kDimensions>& shape) {
        require(is_dense(view), "an operand is not contiguous");
        std::ranges::copy(shape, view.shape);
        make_dense(view);
    }

    /// Makes one row of a dense view.
    void flatten(View& view) {
        const uint64_t elements = elements_in(view);
        require(elements <= kMaxExtent, "an operand has 2^31 elements or more");
        reshape(view, {static_cast<uint32_t>(elements), 1, 1, 1});
    }

    [[nodiscard]] Misreading finish() const {
        if (misreading_.complaint != nullptr) {
            return misreading_;
        }
        for (uint32_t i = 0; i < node_.parameters.size(); ++i) {
            if (node_.parameters[i] != 0 && (parameters_read_ & (1U << i)) == 0) {
                return {"the plugin does not know this parameter, which may be of a newer ggml", i};
            }
        }
        for (uint32_t i = 0; i < kTensorSources; ++i) {
            if (node_.source[i] != nullptr && (sources_read_ & (1U << i)) == 0) {
                return {"the plugin does not know this operand, which may be of a newer ggml", kAbsent, i};
            }
        }
        return {};
    }

private:
    void note(bool holds, const Misreading& otherwise) {
        if (!holds && misreading_.complaint == nullptr) {
            misreading_ = otherwise;
        }
    }

    uint32_t add_operand(const Tensor& tensor) {
        const std::optional<View> view = view_of(vocabulary_, tensor);
        require(view.has_value(), "an operand has an unknown type, or a dimension of 2^31 or more");
        result_.views[result_.operand_count] = view.value_or(View{});
        result_.tensors[result_.operand_count] = &tensor;
        return result_.operand_count++;
    }

    const Vocabulary& vocabulary_;
    const Tensor& node_;
    LoweredNode& result_;
    uint32_t parameters_read_ = 0;
    uint32_t sources_read_ = 0;
    Misreading misreading_;
    View stand_in_;
};

// arrangements.cpp
void lower_concatenate(Lowering& in);
void lower_repeat(Lowering& in);
void lower_pad(Lowering& in);
void lower_roll(Lowering& in);
void lower_diagonal(Lowering& in);
void lower_triangle(Lowering& in);
void lower_set(Lowering& in);

// images.cpp
void lower_im2col(Lowering& in);
void lower_volume_im2col(Lowering& in);
void lower_convolution(Lowering& in, Op op);
void lower_volume_convolution(Lowering& in);
void lower_pool(Lowering& in, uint32_t axes);
void lower_resample(Lowering& in);

// recurrences.cpp
void lower_selective_scan(Lowering& in);
void lower_gated_delta(Lowering& in);
void lower_wkv6(Lowering& in);
void lower_wkv7(Lowering& in);
void lower_gated_linear(Lowering& in);

}  // namespace npu::ggml
