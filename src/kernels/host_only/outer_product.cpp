// A product whose depth runs across the rows of both operands.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {

void outer_product(Team& team, const Invocation& call) {
    const Tensor& left = call.source[0];
    const Tensor& right = call.source[1];
    float* const sums = team.scratch;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        RowIndex from = {0, at.i2 / (right.shape[2] / left.shape[2]), at.i3 / (right.shape[3] / left.shape[3])};
        __builtin_memset(sums, 0, count * sizeof(float));
        for (; from.i1 < left.shape[1]; ++from.i1) {
            const float* const row = read_floats(left.row(from), first, count, sums + kChunk);
            const auto factor = load<float>(right.row({from.i1, at.i2, at.i3}).at(at.i1));
            for_each_vector(count, [&](auto lanes) { lanes.put(sums, lanes.get(sums) + factor * lanes.get(row)); });
        }
        write_floats(sums, call.destination.row(at), first, count);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
