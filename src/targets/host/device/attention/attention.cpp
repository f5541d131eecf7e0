// Chooses the kernel, and cuts the work into jobs.
#include "targets/host/device/attention/attention.h"

#include "targets/host/device/attention/key_tile.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace attention_slot;

constexpr uint32_t kJobsAWorker = 8;

/// The least stretch of a context that is worth merging afterwards.
constexpr uint32_t kShortestPart = 2 * kTileKeys;

/// Of the scratch memory, for the queries of one job.
constexpr size_t kQueryBytes = host::kScratchBytes / 8;

bool is_narrow(const Invocation& call) {
    return QuerySet::heads_in_each(call) * call.destination.shape[2] <= kMostNarrowQueries;
}

/// A job of the narrow kernel is one part of the context, for some sets of queries. A cache has a token's heads side by
/// side, so a job takes all of them, and reads in order, if the context has parts enough for the workers.
struct NarrowPlan {
    NarrowPlan(const Invocation& call, uint32_t workers)
        : sets(QuerySet::count_sets(call)),
          queries(QuerySet(call, 0).size()),
          result_bytes(PartialResult::bytes(call)) {
        const uint32_t batches = call.destination.shape[3];
        const uint32_t most_parts = greater(1U, QuerySet::count_columns(call) / kShortestPart);
        const bool fits = sets / batches * (narrow_set_bytes(call) + queries * result_bytes) <= kQueryBytes;
        sets_a_job = fits && uint64_t{most_parts} * batches >= 2 * workers - 1 ? sets / batches : 1;
        parts = workers == 1 ? 1 : lesser(most_parts, divide_up(kJobsAWorker * workers, sets / sets_a_job));
    }

    [[nodiscard]] size_t bytes_a_part() const { return size_t{sets} * queries * result_bytes; }

    uint32_t sets;
    uint32_t queries;  // in each
    size_t result_bytes;
    uint32_t sets_a_job;
    uint32_t parts;
};

/// Merges a query's later parts into the first, and stores the result. `query` counts through all the sets.
// NOLINTNEXTLINE(readability-non-const-parameter): it is written through a cast
void merge(const Invocation& call, const NarrowPlan& plan, uint32_t query, uint8_t* first) {
    const auto part = [&](uint32_t i) -> PartialResult& {
        return *reinterpret_cast<PartialResult*>(first + i * plan.bytes_a_part());
    };
    PartialResult& whole = part(0);
    for (uint32_t i = 1; i < plan.parts; ++i) {
        const float greatest = greater(whole.greatest, part(i).greatest);
        const Floats old_share = bounded_exponential(splat(whole.greatest - greatest));
        const Floats new_share = bounded_exponential(splat(part(i).greatest - greatest));
        for (size_t k = 0; k < call.destination.shape[0]; k += kLanes) {
            store(whole.sums() + k,
                  load<Floats>(whole.sums() + k) * old_share + load<Floats>(part(i).sums() + k) * new_share);
        }
        whole.total = whole.total * old_share + part(i).total * new_share;
        whole.greatest = greatest;
    }
    finish_attention(call, QuerySet(call, query / plan.queries).place(query % plan.queries),
                     {whole.greatest, sum_lanes(whole.total)}, whole.sums());
}

void run_narrow(Team& team, const Invocation& call) {
    const NarrowPlan plan(call, team.workers);
    const uint32_t columns = QuerySet::count_columns(call);
    const uint32_t tiles = divide_up(columns, kTileKeys);
    const uint32_t queries_a_job = plan.sets_a_job * plan.queries;
    Arena scratch(team.scratch);
    uint8_t* const results =
        plan.parts == 1 ? scratch.take<uint8_t>(queries_a_job * plan.result_bytes) : worker_of(team).next_staging();
    for_each_job(team, plan.sets / plan.sets_a_job * plan.parts, [&](uint32_t job) {
        const uint32_t part = job % plan.parts;
        const uint32_t set = job / plan.parts * plan.sets_a_job;
        const Range stretch = {even_cut(tiles, part, plan.parts) * kTileKeys,
                               lesser(columns, even_cut(tiles, part + 1, plan.parts) * kTileKeys)};
        const size_t place =
            plan.parts == 1 ? 0 : part * plan.bytes_a_part() + size_t{set} * plan.queries * plan.result_bytes;
        attend_narrow(team, call, {set, set + plan.sets_a_job}, stretch, scratch, results + place);
        for (uint32_t query = 0; plan.parts == 1 && query < queries_a_job; ++query) {
            merge(call, plan, set * plan.queries + query, results + query * plan.result_bytes);
        }
    });
    if (plan.parts == 1) {
        return;
    }
    team.barrier();
    const Range mine = even_share(team, plan.sets * plan.queries);
    for (uint32_t query = mine.begin; query < mine.end; ++query) {
        merge(call, plan, query, results + query * plan.result_bytes);
    }
}

void run_wide(Team& team, const Invocation& call) {
    const uint32_t sets = QuerySet::count_sets(call);
    const uint32_t size = QuerySet(call, 0).size();
    const uint32_t even = team.workers == 1 ? size : call.destination.rows() / (kJobsAWorker * team.workers);
    const uint32_t block = lesser(round_up(greater(even, 1U), kStrip), kMostWideQueries);
    const uint32_t blocks = divide_up(size, block);
    for_each_job(team, sets * blocks, [&](uint32_t job) {
        // Under a causal mask the last queries take longest, so they go first.
        const uint32_t first = (blocks - 1 - job % blocks) * block;
        attend_wide(team, QuerySet(call, job / blocks), first, lesser(block, size - first));
    });
}

}  // namespace

bool has_tuned_attention(const Invocation& call) {
    const Tensor& mask = call.source[kMask];
    return !call.source[kBiasTable].present() && (!mask.present() || (mask.type == Type::F16 && mask.stride[0] == 2)) &&
           call.source[kKeys].shape[0] <= kLongestRow && call.source[kValues].shape[0] <= kLongestRow;
}

uint64_t attention_staging_bytes(const Invocation& call, uint32_t workers) {
    if (!has_tuned_attention(call) || !is_narrow(call)) {
        return 0;
    }
    const NarrowPlan plan(call, workers);
    return plan.parts == 1 ? 0 : plan.parts * plan.bytes_a_part();
}

void tuned_attention(Team& team, const Invocation& call) {
    is_narrow(call) ? run_narrow(team, call) : run_wide(team, call);
}

}  // namespace npu::kernels::inline NPU_ISA
