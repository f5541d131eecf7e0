// The patterns, and the checks that keep a fusion from changing a result.
//
// A host's allocator plans memory for the unfused graph: it hands a tensor's bytes on as soon as their last reader has
// run. A merged command reads its sources later than that plan assumed, so every merge checks that they are still
// there.
#include "runtime/compiler/fusion.h"

#include <algorithm>
#include <optional>

#include "runtime/compiler/validator.h"

namespace npu {
namespace {

/// How many steps a command may be moved down. It keeps the checks linear.
constexpr uint32_t kReach = 16;

bool same_place(View a, View b) {
    a.constant = b.constant = 0;
    return a == b;
}

bool is_bare_product(const Command& command) {
    return command.op == Op::MatMul && !has(command, matmul_slot::kGate) && !has(command, matmul_slot::kBias) &&
           command.parameters.matmul.activation == Activation::None;
}

class Fuser {
public:
    Fuser(std::span<const Step> steps, std::span<const View> views, const Target& target)
        : steps_(leave_unfused(steps)), absorbed_(steps.size()), views_(views), target_(target) {}

    std::vector<FusedStep> run() && {
        std::vector<FusedStep> result;
        result.reserve(steps_.size());
        for (uint32_t step = 0; step < steps_.size(); ++step) {
            if (!absorbed_[step] && !merge_into_reader(step)) {
                result.push_back(std::move(steps_[step]));
            }
        }
        return result;
    }

private:
    [[nodiscard]] const Command& command(uint32_t step) const { return steps_[step].command; }
    [[nodiscard]] bool is_on_device(uint32_t step) const { return steps_[step].last->host_call == nullptr; }

    /// The step that may absorb this one. A result that is not F32 is rounded, which a merge would skip.
    [[nodiscard]] uint32_t reader_of(uint32_t step) const {
        const uint32_t reader = steps_[step].last->sole_reader;
        const bool is_near = reader > step && reader < steps_.size() && reader - step <= kReach;
        return is_near && is_on_device(step) && is_on_device(reader) && !steps_[step].last->is_output &&
                       views_[command(step).destination].type == Type::F32
                   ? reader
                   : kAbsent;
    }

    [[nodiscard]] bool feeds(const Command& producer, const Command& reader, uint32_t slot) const {
        return same_place(views_[producer.destination], views_[reader.source[slot]]);
    }

    /// The other operand, if `reader` applies this commutative arithmetic to all of the producer's result.
    [[nodiscard]] uint32_t other_operand(const Command& producer, const Command& reader, Arithmetic arithmetic) const {
        if (reader.op != Op::Binary || reader.parameters.arithmetic != arithmetic ||
            !std::ranges::equal(views_[producer.destination].shape, views_[reader.destination].shape)) {
            return kAbsent;
        }
        if (feeds(producer, reader, 0)) {
            return reader.source[1];
        }
        return feeds(producer, reader, 1) ? reader.source[0] : kAbsent;
    }

    /// Puts the operand in a free slot. Fails if there is no operand, or the slot is taken.
    static bool attach(Command& command, uint32_t slot, uint32_t operand) {
        if (operand == kAbsent || has(command, slot)) {
            return false;
        }
        command.source[slot] = operand;
        return true;
    }

    [[nodiscard]] bool extend_norm(Command& norm, const Command& reader) const {
        return !has(norm, norm_slot::kBias) &&
               (attach(norm, norm_slot::kScale, other_operand(norm, reader, Arithmetic::Multiply)) ||
                attach(norm, norm_slot::kBias, other_operand(norm, reader, Arithmetic::Add)));
    }

    [[nodiscard]] bool extend_matmul(Command& product, const Command& reader) const {
        if (has(product, matmul_slot::kGate) || product.parameters.matmul.activation != Activation::None) {
            return false;
        }
        if (reader.op == Op::Unary && feeds(product, reader, 0)) {
            product.parameters.matmul.activation = reader.parameters.activation;
            return true;
        }
        const uint32_t addend = other_operand(product, reader, Arithmetic::Add);
        return attach(product, matmul_slot::kBias, addend) || attach(product, matmul_slot::kResidual, addend);
    }

    /// The reader must store each token's heads as one row.
    [[nodiscard]] bool extend_rope(Command& rope, const Command& reader) const {
        if (reader.op != Op::SetRows) {
            return false;
        }
        const View& heads = views_[rope.destination];
        const View& rows = views_[reader.source[0]];
        return is_dense(heads) && is_dense(rows) && rows.type == heads.type && rows.buffer == heads.buffer &&
               rows.offset == heads.offset && rows.shape[1] == heads.shape[2] &&
               attach(rope, rope_slot::kRows, reader.source[1]);
    }

    [[nodiscard]] bool extend(Command& merged, const Command& reader) const {
        switch (merged.op) {
        case Op::Norm: return extend_norm(merged, reader);
        case Op::MatMul: return extend_matmul(merged, reader);
        case Op::Rope: return extend_rope(merged, reader);
        default: return false;
        }
    }

    /// The product of both halves of a GLU, if these two commands are those halves.
    [[nodiscard]] std::optional<Command> gated_product(const Command& gate, const Command& up,
                                                       const Command& glu) const {
        const auto same_source = [&](uint32_t slot) {
            return has(gate, slot) == has(up, slot) &&
                   (!has(gate, slot) || same_place(views_[gate.source[slot]], views_[up.source[slot]]));
        };
        if (!is_bare_product(gate) || !is_bare_product(up) || !feeds(gate, glu, 0) || !feeds(up, glu, 1) ||
            !same_source(matmul_slot::kInput) || !same_source(matmul_slot::kExperts)) {
            return std::nullopt;
        }
        Command merged = up;
        merged.source[matmul_slot::kGate] = gate.source[matmul_slot::kWeights];
        merged.parameters.matmul.activation = glu.parameters.activation;
        merged.parameters.matmul.exact_input |= gate.parameters.matmul.exact_input;
        return merged;
    }

    /// Whether the step's sources last until `reader`. `companion` is a step in between that moves along.
    [[nodiscard]] bool can_move(uint32_t step, uint32_t reader, uint32_t companion) const {
        for (uint32_t between = step + 1; between < reader; ++between) {
            if (absorbed_[between] || between == companion) {
                continue;
            }
            if (!is_on_device(between)) {
                return false;
            }
            const Extent written = extent_of(views_[command(between).destination]);
            if (std::ranges::any_of(command(step).source, [&](uint32_t source) {
                    return source != kAbsent && extent_of(views_[source]).overlaps(written);
                })) {
                return false;
            }
        }
        return true;
    }

    /// Whether the command can cope with the way its destination lies over its sources. May set a flag to that end.
    bool allow_overlaps(Command& merged) const {
        const View& destination = views_[merged.destination];
        const bool is_product = merged.op == Op::MatMul;
        merged.flags = 0;
        for (uint32_t slot = 0; slot < kMaxSources; ++slot) {
            if (!has(merged, slot) || !extent_of(views_[merged.source[slot]]).overlaps(extent_of(destination))) {
                continue;
            }
            const bool is_elementwise = merged.op == Op::Norm || (is_product && slot >= matmul_slot::kBias);
            if (is_product && slot == matmul_slot::kInput) {
                merged.flags = command_flag::kOverwritesInput;
            } else if (!is_elementwise || !same_place(views_[merged.source[slot]], destination)) {
                return false;
            }
        }
        return true;
    }

    bool commit(Command merged, uint32_t step, uint32_t twin, uint32_t reader) {
        merged.destination = command(reader).destination;
        if (!can_move(step, reader, twin) || (twin != kAbsent && !can_move(twin, reader, kAbsent)) ||
            !allow_overlaps(merged) || check_command(merged, views_) != nullptr || !target_.supports(merged, views_)) {
            return false;
        }
        std::string name = std::move(steps_[step].name);
        if (twin != kAbsent) {
            absorbed_[twin] = true;
            name.append("+").append(steps_[twin].name);
        }
        steps_[reader].name = std::move(name.append("+").append(steps_[reader].name));
        steps_[reader].command = merged;
        return true;
    }

    bool merge_into_glu(uint32_t step, uint32_t glu) {
        for (uint32_t twin = step + 1; twin < glu; ++twin) {
            if (!absorbed_[twin] && reader_of(twin) == glu) {
                std::optional<Command> merged = gated_product(command(step), command(twin), command(glu));
                merged = merged ? merged : gated_product(command(twin), command(step), command(glu));
                return merged && commit(*merged, step, twin, glu);
            }
        }
        return false;
    }

    bool merge_into_reader(uint32_t step) {
        const uint32_t reader = reader_of(step);
        if (reader == kAbsent) {
            return false;
        }
        if (command(reader).op == Op::Glu) {
            return merge_into_glu(step, reader);
        }
        Command merged = command(step);
        return extend(merged, command(reader)) && commit(merged, step, kAbsent, reader);
    }

    std::vector<FusedStep> steps_;
    std::vector<bool> absorbed_;
    std::span<const View> views_;
    const Target& target_;
};

}  // namespace

std::vector<FusedStep> fuse(std::span<const Step> steps, std::span<const View> views, const Target& target) {
    return Fuser(steps, views, target).run();
}

std::vector<FusedStep> leave_unfused(std::span<const Step> steps) {
    std::vector<FusedStep> result;
    result.reserve(steps.size());
    for (const Step& step : steps) {
        result.push_back({&step, step.command, step.name});
    }
    return result;
}

}  // namespace npu
