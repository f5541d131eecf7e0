// Arithmetic and GLU, on sources that both have the length of a row of the result.
#include "kernels/formats/rows.h"
#include "targets/hexagon/device/kernels.h"
#include "targets/hexagon/device/rows/vectors.h"

namespace npu::hexagon {
namespace {

/// Two of these fit the scratch memory.
constexpr uint32_t kSpan = kernels::kScratchFloats / 2;

template <class Compute>
NPU_INLINE void map_spans(Team& team, const Invocation& call, Compute compute) {
    const auto map_span = [&](RowIndex at, uint32_t first, uint32_t count) {
        const float* x = kernels::read_floats(call.source[0].row(at), first, count, team.scratch);
        const float* y = kernels::read_floats(call.source[1].repeated_row(at), first, count, team.scratch + kSpan);
        const Row row = call.destination.row(at);
        float* out = kernels::place_for(row, first, team.scratch);
        compute(x, y, out, count);
        kernels::write_floats(out, row, first, count);
    };
    if (const uint32_t length = call.destination.shape[0]; length <= kSpan) {
        for_my_rows(team, call.destination, [&](RowIndex at, uint32_t) { map_span(at, 0, length); });
    } else {
        kernels::for_each_span(team, call.destination, kSpan, map_span);
    }
}

}  // namespace

void binary(Team& team, const Invocation& call) {
    map_spans(team, call, [&](const float* x, const float* y, float* out, uint32_t count) {
        combine_floats(call.parameters().arithmetic, x, y, out, count);
    });
}

void glu(Team& team, const Invocation& call) {
    map_spans(team, call, [&](const float* gate, const float* up, float* out, uint32_t count) {
        activate_floats(call.parameters().activation, gate, up, out, count);
    });
}

}  // namespace npu::hexagon
