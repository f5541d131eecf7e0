// Cuts attention into tiles of queries and, where those are fewer than the minions, the keys into splits.
#include <algorithm>

#include "targets/et/planner/scene.h"

namespace npu::et {
namespace {

using namespace attention_slot;

AttentionPlan::Cache cache_of(const Scene& scene, const View& view, uint32_t batches, Type engine_type) {
    const Address address = scene.plain(view);
    const bool is_in_lines = (address | view.stride[1] | view.stride[2] | view.stride[3]) % kLineBytes == 0;
    return {address,   {view.stride[1], view.stride[2], view.stride[3]}, view.shape[0], batches / view.shape[3],
            view.type, view.type == engine_type && is_in_lines};
}

bool is_fetched_in_pieces(const View& view) {
    return has_dense_rows(view) && traits(view.type).elements <= kAttentionPiece;
}

bool add_mask_and_sinks(const Scene& scene, const Command& command, AttentionPlan& plan) {
    if (has(command, kMask)) {
        const View& mask = scene.source(command, kMask);
        if (mask.type != Type::F16 || !has_dense_rows(mask)) {
            return false;
        }
        plan.mask = scene.operand(mask).value_or(Operand{});
        std::copy_n(mask.shape + 2, 2, plan.mask_shape);
    }
    if (has(command, kSinks)) {
        plan.sinks = scene.operand(scene.source(command, kSinks)).value_or(Operand{});
    }
    return plan.sinks.present() == has(command, kSinks);
}

}  // namespace

std::optional<Task> plan_attention(const Scene& scene, const Command& command) {
    const View& queries = scene.source(command, kQueries);
    const View& keys = scene.source(command, kKeys);
    const View& values = scene.source(command, kValues);
    const std::optional<Operand> query = scene.operand(queries);
    const std::optional<Operand> output = scene.operand(scene.views[command.destination]);
    const uint32_t most_rows = std::min(
        kMostLines, (AttentionLayout::kMinionBytes - AttentionLayout::kRows) /
                        (AttentionLayout::head_bytes(keys.shape[0]) + AttentionLayout::head_bytes(values.shape[0])));
    AttentionPlan plan = {};
    plan.logits = command.parameters.logits;
    if (!query || !output || has(command, kRows) || has(command, kBiasTable) || keys.shape[2] != values.shape[2] ||
        !is_fetched_in_pieces(keys) || !is_fetched_in_pieces(values) || engine_rows(most_rows) > most_rows ||
        !add_mask_and_sinks(scene, command, plan)) {
        return std::nullopt;
    }
    // Other types may have values beyond the range of F16.
    plan.is_wide = keys.type != Type::F16 || values.type != Type::F16 ? 1 : 0;
    plan.tokens = queries.shape[1];
    plan.heads = queries.shape[2];
    plan.batches = queries.shape[3];
    plan.keys = keys.shape[1];
    plan.group = plan.heads / keys.shape[2];
    plan.key = cache_of(scene, keys, plan.batches, plan.is_wide != 0 ? Type::F32 : Type::F16);
    plan.value = cache_of(scene, values, plan.batches, plan.is_wide != 0 ? Type::F32 : Type::F16);
    plan.queries = *query;
    plan.output = *output;

    const uint64_t rows = uint64_t{plan.tokens} * plan.group;
    plan.tile_rows = most_rows;
    plan.tiles = static_cast<uint32_t>(divide_up<uint64_t>(rows, most_rows));
    const uint64_t tiles = uint64_t{plan.tiles} * keys.shape[2] * plan.batches;
    const auto tiles_a_shire = divide_up<uint64_t>(tiles, scene.shires);
    const uint64_t splits = std::max<uint64_t>(kMinions / tiles_a_shire, 1);
    plan.split_keys = static_cast<uint32_t>(divide_up<uint64_t>(plan.keys, splits * kAttentionPiece) * kAttentionPiece);
    plan.splits = divide_up(plan.keys, plan.split_keys);
    const Crew crew = {static_cast<uint8_t>(divide_up<uint64_t>(tiles, tiles_a_shire)),
                       static_cast<uint8_t>(std::min<uint64_t>(tiles_a_shire * plan.splits, kMinions))};
    return Task{.kernel = Kernel::Attention, .crew = crew, .attention = plan};
}

}  // namespace npu::et
