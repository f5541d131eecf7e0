// Plans the kernels that work row by row: maps, norms and RoPE.
#include <algorithm>

#include "runtime/memory/range.h"
#include "targets/et/device/activation.h"
#include "targets/et/planner/scene.h"

namespace npu::et {
namespace {

using Kind = MapPlan::Kind;

/// A hart waits for each line that it reads, so short spans end sooner. These bound what it costs to start one.
constexpr uint64_t kShortestSpan = 32, kLongestSpan = 1024;

/// By `Arithmetic`. The vector unit has no division.
constexpr Kind kArithmetic[] = {Kind::Add, Kind::Subtract, Kind::Multiply, Kind::Copy};

Rows rows_of(const View& view) {
    return {static_cast<uint32_t>(rows_in(view)), {view.shape[1], view.shape[2]}, view.shape[0]};
}

/// Gives a copy's dense side the shape of the other.
bool match_shapes(View& from, View& to) {
    if (std::ranges::equal(from.shape, to.shape)) {
        return true;
    }
    const bool reshapes_destination = is_dense(to);
    View& dense = reshapes_destination ? to : from;
    const View& other = reshapes_destination ? from : to;
    if (!is_dense(dense) || other.shape[0] % traits(dense.type).elements != 0) {
        return false;
    }
    std::ranges::copy(other.shape, dense.shape);
    make_dense(dense);
    return true;
}

/// Elements that keep their type move as words, whatever they are.
void move_as_words(const Scene& scene, View& from, View& to) {
    const TypeTraits& type = traits(from.type);
    const uint64_t row_bytes = uint64_t{blocks_in(from.type, from.shape[0])} * type.bytes;
    const auto is_in_words = [&](const View& view) {
        return has_dense_rows(view) && row_bytes / 4 <= kMaxExtent &&
               (row_bytes | scene.plain(view) | view.stride[1] | view.stride[2] | view.stride[3]) % 4 == 0;
    };
    if (from.type != to.type || (type.bytes != 4 && !(is_in_words(from) && is_in_words(to)))) {
        return;
    }
    for (View* view : {&from, &to}) {
        view->type = Type::F32;
        view->shape[0] = static_cast<uint32_t>(row_bytes / 4);
        view->stride[0] = type.bytes == 4 ? view->stride[0] : 4;
    }
}

bool choose_indexing(const Scene& scene, const Command& command, MapPlan& plan) {
    const bool gathers = command.op == Op::GetRows;
    const View& indices = scene.source(command, 1);
    const View& table = gathers ? scene.source(command, 0) : scene.views[command.destination];
    plan.kind = gathers ? Kind::Gather : Kind::Scatter;
    plan.indices = scene.indices(indices, table.shape[1]);
    return indices.shape[2] == 1 && (gathers || indices.shape[1] == 1 || indices.shape[1] == table.shape[2]);
}

bool choose_kind(const Scene& scene, const Command& command, MapPlan& plan) {
    const Parameters& parameters = command.parameters;
    switch (command.op) {
    case Op::Copy: plan.kind = Kind::Copy; return true;
    case Op::GetRows:
    case Op::SetRows: return choose_indexing(scene, command, plan);
    case Op::Scale:
        plan.kind = Kind::Scale;
        plan.scale = parameters.scale;
        return true;
    case Op::Binary:
        plan.kind = kArithmetic[static_cast<uint32_t>(parameters.arithmetic)];
        return plan.kind != Kind::Copy && scene.repeating(command, 1, plan.y);
    case Op::Unary:
    case Op::Glu:
        plan.kind = Kind::Activate;
        plan.activation = parameters.activation;
        return is_vectorised(plan.activation) && scene.repeating(command, 1, plan.y);
    default: return false;
    }
}

}  // namespace

std::optional<Task> plan_map(const Scene& scene, const Command& command) {
    MapPlan plan = {};
    if (!choose_kind(scene, command, plan)) {
        return std::nullopt;
    }
    View from = scene.source(command, 0);
    View to = scene.views[command.destination];
    if (plan.kind == Kind::Copy && !match_shapes(from, to)) {
        return std::nullopt;
    }
    if (plan.kind <= Kind::Scatter) {
        move_as_words(scene, from, to);
    }
    const std::optional<Operand> x = scene.operand(from);
    const std::optional<Operand> output = scene.operand(to);
    if (!x || !output) {
        return std::nullopt;
    }
    plan.x = *x;
    plan.output = *output;
    plan.rows = rows_of(plan.kind == Kind::Scatter ? from : to);
    const uint64_t lines = plan.rows.count * divide_up<uint64_t>(plan.rows.length, kLineFloats);
    plan.span = static_cast<uint32_t>(std::clamp(
        divide_up<uint64_t>(lines, uint64_t{scene.shires} * kHarts) * kLineFloats, kShortestSpan, kLongestSpan));
    return Task{.kernel = Kernel::Map,
                .crew = scene.crew_of(plan.rows.count * divide_up<uint64_t>(plan.rows.length, plan.span)),
                .map = plan};
}

std::optional<Task> plan_norm(const Scene& scene, const Command& command) {
    const View& result = scene.views[command.destination];
    const std::optional<Operand> x = scene.operand(scene.source(command, norm_slot::kInput));
    const std::optional<Operand> output = scene.operand(result);
    NormPlan plan = {};
    if (!x || !output || !scene.repeating(command, norm_slot::kScale, plan.scale) ||
        !scene.repeating(command, norm_slot::kBias, plan.bias)) {
        return std::nullopt;
    }
    plan.x = *x;
    plan.output = *output;
    plan.rows = rows_of(result);
    plan.centred = command.parameters.norm.centred;
    plan.epsilon = command.parameters.norm.epsilon;
    plan.inverse_length = 1 / static_cast<float>(plan.rows.length);

    const auto rows_a_shire = divide_up<uint64_t>(plan.rows.count, scene.shires);
    const uint64_t parts =
        std::clamp<uint64_t>(std::min(kHarts / rows_a_shire, plan.rows.length / kShortestSpan), 1, kMostNormParts);
    plan.span = static_cast<uint32_t>(divide_up<uint64_t>(plan.rows.length, parts * kLineFloats) * kLineFloats);
    plan.parts = divide_up(plan.rows.length, plan.span);
    const Crew sharing = {static_cast<uint8_t>(divide_up<uint64_t>(plan.rows.count, rows_a_shire)),
                          static_cast<uint8_t>(rows_a_shire * plan.parts)};
    return Task{
        .kernel = Kernel::Norm, .crew = plan.parts > 1 ? sharing : scene.crew_of(plan.rows.count), .norm = plan};
}

std::optional<Task> plan_rope(const Scene& scene, const Command& command) {
    using namespace rope_slot;
    const View& input = scene.source(command, kInput);
    const View& result = scene.views[command.destination];
    const std::optional<Operand> x = scene.operand(input);
    const std::optional<Operand> output = scene.operand(result);
    RopePlan plan = {};
    plan.rope = command.parameters.rope;
    if (!x || !output || plan.rope.mode > RopeMode::Halves || plan.rope.first != 0 ||
        (has(command, kFactors) && !has_dense_rows(scene.source(command, kFactors)))) {
        return std::nullopt;
    }
    plan.size = input.shape[0];
    plan.heads = input.shape[1];
    plan.tokens = input.shape[2];
    plan.batches = input.shape[3];
    plan.x = *x;
    plan.output = *output;
    plan.positions = scene.indices(scene.source(command, kPositions), 0);
    plan.factors = has(command, kFactors) ? scene.plain(scene.source(command, kFactors)) : 0;
    if (has(command, kRows)) {
        plan.cache_rows = scene.indices(scene.source(command, kRows), result.shape[1]);
        plan.output.stride[0] = plan.size * result.stride[0];
        plan.output.stride[1] = result.stride[1];
    }
    // The angles cost as much as a few heads do.
    const uint64_t pieces = uint64_t{plan.pieces()} * plan.tokens * plan.batches;
    const uint64_t runs = std::clamp<uint64_t>(uint64_t{scene.shires} * kMinions / pieces, 1, plan.heads);
    plan.head_run = static_cast<uint32_t>(divide_up<uint64_t>(plan.heads, runs));
    return Task{.kernel = Kernel::Rope,
                .crew = scene.crew_of(pieces * divide_up<uint64_t>(plan.heads, plan.head_run)),
                .rope = plan};
}

}  // namespace npu::et
