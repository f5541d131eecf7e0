// Checks each HVX kernel's demands on its operands.
#include "targets/hexagon/planner/kernels.h"

#include <algorithm>

#include "program/sizes.h"
#include "runtime/memory/range.h"
#include "targets/hexagon/device/matmul/layout.h"

namespace npu::hexagon {
namespace {

/// Addresses are scarce, so a command that would need more runs in the portable kernel.
constexpr uint64_t kMostWorkspace = uint64_t{256} << 20;

/// With shorter rows most lanes would be idle.
constexpr uint32_t kShortestRow = 8;

/// In elements. Less is done before another worker would have found its share.
constexpr uint32_t kLeastShare = 4096, kLeastRopeShare = 256;

/// Results. Each may be the sum of thousands of products, in scalar code.
constexpr uint64_t kFewestInLongTask = 1 << 18;

struct Operands {
    const Command& command;
    std::span<const View> views;

    const View& operator[](uint32_t slot) const { return views[command.source[slot]]; }
    [[nodiscard]] const View& out() const { return views[command.destination]; }

    /// Whether each of the slots is absent, or has dense rows of F32 that are as long as those of the result, and in
    /// each other dimension the result's extent or 1.
    [[nodiscard]] bool are_like_out(std::initializer_list<uint32_t> slots) const {
        const auto is_fit = [&](const View& view) {
            return view.type == Type::F32 && has_dense_rows(view) && view.shape[0] == out().shape[0] &&
                   std::ranges::equal(view.shape, out().shape,
                                      [](uint32_t own, uint32_t full) { return own == 1 || own == full; });
        };
        return is_fit(out()) &&
               std::ranges::all_of(slots, [&](uint32_t slot) { return !has(command, slot) || is_fit((*this)[slot]); });
    }
};

Task product_task(const Operands& in) {
    using namespace matmul_slot;
    const Activation activation = in.command.parameters.matmul.activation;
    const bool is_simple = has(in.command, kGate) ? activation == Activation::Silu && !has(in.command, kBias) &&
                                                        !has(in.command, kResidual)
                                                  : activation == Activation::None;
    return {Kernel::MatMul,
            is_simple && in.are_like_out({kBias, kResidual}) ? task_flag::kFinishesInVectors : uint8_t{0}};
}

bool has_hvx_attention(const Operands& in) {
    using namespace attention_slot;
    const auto is_fit = [](const View& view) { return has_dense_rows(view) && traits(view.type).elements <= 32; };
    return is_fit(in[kKeys]) && is_fit(in[kValues]) && in[kKeys].shape[2] == in[kValues].shape[2] &&
           in[kKeys].shape[3] == in[kValues].shape[3] && !has(in.command, kBiasTable) &&
           (!has(in.command, kMask) || (in[kMask].type == Type::F16 && has_dense_rows(in[kMask])));
}

Kernel row_kernel(const Operands& in) {
    const bool is_long = in.out().shape[0] >= kShortestRow;
    const auto has_two_rows = [&] { return is_long && is_float(in.out().type) && in[1].shape[0] == in.out().shape[0]; };
    switch (in.command.op) {
    case Op::Binary: return has_two_rows() ? Kernel::Binary : Kernel::Portable;
    case Op::Glu: return has_two_rows() ? Kernel::Glu : Kernel::Portable;
    case Op::Norm:
        return is_long && in.are_like_out({norm_slot::kInput, norm_slot::kScale, norm_slot::kBias}) ? Kernel::Norm
                                                                                                    : Kernel::Portable;
    case Op::Rope: return workspace_of(in.command, in.views) <= kMostWorkspace ? Kernel::Rope : Kernel::Portable;
    case Op::GetRows: return in[0].layout == kPanels ? Kernel::PackedRows : Kernel::Portable;
    case Op::Attention: return has_hvx_attention(in) ? Kernel::Attention : Kernel::Portable;
    default: return Kernel::Portable;
    }
}

/// How many workers would find something to do. Any other would pay for resolving the command.
uint64_t useful_workers(const Operands& in, Kernel kernel) {
    const uint64_t rows = rows_in(in.out());
    if (kernel == Kernel::MatMul) {
        return rows * divide_up(in.out().shape[0], kPanelRows);
    }
    if (kernel == Kernel::Attention) {
        const View& keys = in[attention_slot::kKeys];
        const uint64_t batches = uint64_t{keys.shape[2]} * in.out().shape[3];
        const bool is_small =
            keys.shape[1] < kLongContext && !has(in.command, attention_slot::kRows) && rows <= batches * kFewestQueries;
        return is_small ? batches : kAllWorkers;
    }
    switch (in.command.op) {
    case Op::Norm: return rows;
    case Op::Rope: return divide_up<uint64_t>(elements_in(in[rope_slot::kInput]), kLeastRopeShare);
    case Op::SetRows: return rows_in(in[0]);
    case Op::Binary:
    case Op::Copy:
    case Op::GetRows:
    case Op::Scale: return divide_up<uint64_t>(elements_in(in.out()), kLeastShare) * rows;
    default: return kAllWorkers;
    }
}

}  // namespace

bool has_whole_units(const View& weights) {
    return weights.shape[0] % (1U << unit_of(weights.type).shift) == 0;
}

// F32 weights stay in floats, since tiles would round them.
bool has_hvx_product(const Command& command, std::span<const View> views) {
    using namespace matmul_slot;
    const Operands in = {command, views};
    const View& weights = in[kWeights];
    const bool is_fit = is_quantised(weights.type) ? has_whole_units(weights)
                                                   : weights.type != Type::F32 && weights.shape[0] >= kShortestRow;
    return is_fit && command.parameters.matmul.exact_input == 0 && has_dense_rows(weights) &&
           (!has(command, kGate) || has_dense_rows(in[kGate])) && workspace_of(command, views) <= kMostWorkspace;
}

Task choose_kernel(const Command& command, std::span<const View> views) {
    const Operands in = {command, views};
    Task task = command.op == Op::MatMul && has_hvx_product(command, views) ? product_task(in) : Task{row_kernel(in)};
    if (task.kernel == Kernel::Portable && elements_in(in.out()) >= kFewestInLongTask) {
        task.flags |= task_flag::kIsLong;
    }
    task.workers = static_cast<uint16_t>(std::min<uint64_t>(useful_workers(in, task.kernel), kAllWorkers));
    return task;
}

uint64_t workspace_of(const Command& command, std::span<const View> views) {
    const Operands in = {command, views};
    if (command.op == Op::Rope) {
        return uint64_t{in[rope_slot::kInput].shape[2]} * rotation_floats(command.parameters.rope.pairs) *
               sizeof(float);
    }
    const View& input = in[matmul_slot::kInput];
    return rows_in(input) * divide_up(input.shape[0], 1U << group_shift(in[matmul_slot::kWeights].type)) *
           sizeof(InputGroup);
}

}  // namespace npu::hexagon
