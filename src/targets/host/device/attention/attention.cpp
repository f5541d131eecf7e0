// Chooses the kernel, and cuts the work into jobs.
#include "targets/host/device/attention/attention.h"

#include "targets/host/device/attention/key_tile.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace attention_slot;

constexpr uint32_t kJobsAWorker = 8;

/// The least stretch of a context that is worth merging afterwards.
constexpr uint32_t kShortestPart = 256;

/// What one job of the narrow kernel leaves.
struct Part {
    RunningSoftMax softmax[kMostNarrowQueries];
    alignas(kLineBytes) float sums[kMostNarrowQueries * kRowPitch];
};

bool is_narrow(const Invocation& call) {
    return QuerySet::heads_in_each(call) * call.destination.shape[2] <= kMostNarrowQueries;
}

/// With few heads of keys, the workers divide the context.
uint32_t count_parts(const Invocation& call, uint32_t workers) {
    const uint32_t wanted = workers == 1 ? 1 : divide_up(kJobsAWorker * workers, QuerySet::count_sets(call));
    return greater(1U, lesser(wanted, QuerySet::count_columns(call) / kShortestPart));
}

/// Merges a query's later parts into the first, and stores the result.
void merge(const QuerySet& queries, uint32_t query, Part* parts, uint32_t count) {
    RunningSoftMax whole = parts[0].softmax[query];
    float* const sums = parts[0].sums + size_t{query} * kRowPitch;
    for (uint32_t i = 1; i < count; ++i) {
        const RunningSoftMax part = parts[i].softmax[query];
        const float greatest = greater(whole.greatest, part.greatest);
        const float old_share = exponential(whole.greatest - greatest);
        const float new_share = exponential(part.greatest - greatest);
        const float* const more = parts[i].sums + size_t{query} * kRowPitch;
        for_each_vector(queries.call().destination.shape[0], [&](auto lanes) {
            lanes.put(sums, lanes.get(sums) * old_share + lanes.get(more) * new_share);
        });
        whole = {greatest, whole.total * old_share + part.total * new_share};
    }
    finish_attention(queries.call(), queries.place(query), whole, sums);
}

void run_narrow(Team& team, const Invocation& call) {
    const uint32_t sets = QuerySet::count_sets(call);
    const uint32_t columns = QuerySet::count_columns(call);
    const uint32_t parts = count_parts(call, team.workers);
    const uint32_t tiles = divide_up(columns, kTileKeys);
    Arena scratch(team.scratch);
    Part* const results = parts == 1 ? scratch.take<Part>(1) : reinterpret_cast<Part*>(worker_of(team).next_staging());
    for_each_job(team, sets * parts, [&](uint32_t job) {
        const QuerySet queries(call, job / parts);
        const Range stretch = {even_cut(tiles, job % parts, parts) * kTileKeys,
                               lesser(columns, even_cut(tiles, job % parts + 1, parts) * kTileKeys)};
        Part& result = results[parts == 1 ? 0 : job];
        attend_narrow(team, queries, stretch, scratch, result.softmax, result.sums);
        for (uint32_t query = 0; parts == 1 && query < queries.size(); ++query) {
            merge(queries, query, &result, 1);
        }
    });
    if (parts == 1) {
        return;
    }
    team.barrier();
    const uint32_t size = QuerySet(call, 0).size();
    const Range mine = even_share(team, sets * size);
    for (uint32_t query = mine.begin; query < mine.end; ++query) {
        merge(QuerySet(call, query / size), query % size, results + size_t{query / size} * parts, parts);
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
    const uint32_t parts = has_tuned_attention(call) && is_narrow(call) ? count_parts(call, workers) : 1;
    return parts == 1 ? 0 : uint64_t{QuerySet::count_sets(call)} * parts * sizeof(Part);
}

void tuned_attention(Team& team, const Invocation& call) {
    is_narrow(call) ? run_narrow(team, call) : run_wide(team, call);
}

}  // namespace npu::kernels::inline NPU_ISA
