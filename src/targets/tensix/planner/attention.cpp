// Chooses how many tokens and keys a core takes at a time.
#include <algorithm>
#include <utility>

#include "targets/tensix/device/attention/plan.h"
#include "targets/tensix/device/vector/softmax.h"
#include "targets/tensix/planner/arena.h"
#include "targets/tensix/planner/families.h"

namespace npu::tensix {
namespace {

using namespace attention_slot;
using namespace device;

/// Dst holds eight rows of this many sums. The smallest steps of such heads still fit the arena.
constexpr uint32_t kLargestHead = kDstRows / kRowsAtOnce * kFaceSide;
constexpr uint32_t kMostTokens = 128;

/// The fewest that need no more rounds of the grid than the most do.
uint32_t choose_tokens(const Operand& queries, uint32_t cores) {
    const auto cost = [&](uint32_t tokens) {
        const uint64_t items = uint64_t{divide_up(queries.shape[1], tokens)} * queries.shape[2] * queries.shape[3];
        return divide_up<uint64_t>(items, cores) * (tokens + kFaceSide);  // reading the keys costs about 16 tokens
    };
    uint32_t best = kRowsAtOnce;
    for (uint32_t tokens = best; tokens <= kMostTokens; tokens += kRowsAtOnce) {
        best = cost(tokens) < cost(best) ? tokens : best;
    }
    return best;
}

bool lay_out(AttentionPlan& plan, const Task& task) {
    const uint64_t key_width = round_up(task.source[kKeys].shape[0], kAttentionUnit);
    const uint64_t value_width = round_up(task.source[kValues].shape[0], kAttentionUnit);
    const uint64_t column_bytes = plan.tokens * sizeof(float);
    Arena arena;
    arena.take(column_bytes * key_width);
    plan.key_panel = arena.take(plan.keys * key_width * bytes_of(plan.key_format));
    plan.value_panel = arena.take(plan.keys * value_width * bytes_of(plan.value_format));
    plan.scores = arena.take(column_bytes * plan.keys);
    plan.sums = arena.take(column_bytes * value_width);
    plan.mask = arena.take(task.source[kMask].present() ? column_bytes * plan.keys : 0);
    plan.state = arena.take(column_bytes * vector::kStateFloats);
    plan.per_token = arena.take(column_bytes);
    return arena.fits();
}

}  // namespace

bool can_plan_attention(const Command& command, std::span<const View> views) {
    return !has(command, kRows) && views[command.source[kKeys]].shape[0] <= kLargestHead &&
           views[command.source[kValues]].shape[0] <= kLargestHead &&
           (!has(command, kMask) || views[command.source[kMask]].type != Type::BF16);
}

void plan_attention(Builder& builder, Task task) {
    const Operand& queries = task.source[kQueries];
    AttentionPlan plan = {};
    plan.tokens = choose_tokens(queries, builder.grid().cores());
    plan.keys = plan.tokens == kRowsAtOnce ? 1024 : 512;
    plan.key_format = format_of(task.source[kKeys].type);
    plan.value_format = format_of(task.source[kValues].type);
    while (!lay_out(plan, task)) {
        if (plan.keys > std::max(plan.tokens, kAttentionUnit)) {
            plan.keys /= 2;
        } else {
            plan.tokens = round_up(plan.tokens / 2, kRowsAtOnce);
        }
    }
    std::swap(task.destination.shape[1], task.destination.shape[2]);
    std::swap(task.destination.stride[1], task.destination.stride[2]);
    task.family = Family::Attention;
    task.workers = std::min(divide_up(queries.shape[1], plan.tokens) * queries.shape[2] * queries.shape[3],
                            builder.grid().cores());
    task.set_plan(plan);
    builder.add(task);
}

}  // namespace npu::tensix
