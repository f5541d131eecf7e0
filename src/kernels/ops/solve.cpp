// Solves triangular systems by forward substitution. Columns are independent, so workers take strips of them.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Whole lines and whole vectors.
constexpr uint32_t kColumns = greater(kLineFloats, kLanes);

/// Reads back the rows that it has solved, which lie in this worker's lines.
[[gnu::noinline]] void solve_strip(const Invocation& call, RowIndex at, uint32_t first, uint32_t count, float* sums) {
    const Tensor& unknowns = call.destination;
    const uint8_t* const solved = unknowns.row(at).at(first);
    for (; at.i1 < unknowns.shape[1]; ++at.i1) {
        const float* const coefficients = call.source[0].floats(at);
        const float* const given = call.source[1].floats(at) + first;
        float* const out = unknowns.floats(at) + first;
        __builtin_memset(sums, 0, count * sizeof(float));
        add_weighted_rows(coefficients, at.i1, solved, unknowns.stride[1], sums, count);
        const float factor = divide(1.0F, coefficients[at.i1]);
        for_each_vector(count, [&](auto lanes) { lanes.put(out, (lanes.get(given) - lanes.get(sums)) * factor); });
    }
}

}  // namespace

void solve_triangular(Team& team, const Invocation& call) {
    const Tensor& unknowns = call.destination;
    const uint32_t strips = divide_up(unknowns.shape[0], kColumns);
    Range mine = even_share(team, strips * unknowns.shape[2] * unknowns.shape[3]);
    if (!team.coherent && !rows_start_lines(unknowns)) {
        const Range matrices = share_of_slabs(team, unknowns, 1);
        mine = {matrices.begin * strips, matrices.end * strips};
    }
    for (uint32_t strip = mine.begin; strip < mine.end; ++strip) {
        const uint32_t first = strip % strips * kColumns;
        solve_strip(call, unknowns.row_index(strip / strips * unknowns.shape[1]), first,
                    lesser(kColumns, unknowns.shape[0] - first), team.scratch);
    }
}

}  // namespace npu::kernels::inline NPU_ISA
