// RoPE on whole vectors of pairs. The rotations stay in the workspace, for the same op in the later layers.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "targets/hexagon/device/hvx/real.h"
#include "targets/hexagon/device/kernels.h"

namespace npu::hexagon {
namespace {

NPU_INLINE Both turn(Int32s first, Int32s second, const float* cosines, const float* sines) {
    const Real x = Real::of(first);
    const Real y = Real::of(second);
    const Real cosine = load_real(cosines);
    const Real sine = load_real(sines);
    return {(x * cosine - y * sine).bits(), (x * sine + y * cosine).bits()};
}

/// `out` may be `in`.
[[gnu::noinline]] void turn_head(const RopeParameters& rope, const float* rotations, const float* in, float* out) {
    const float* const sines = rotations + rotation_floats(rope.pairs) / 2;
    const bool is_adjacent = rope.mode == RopeMode::Adjacent;
#pragma nounroll
    for (uint32_t pair = 0; pair < rope.pairs; pair += kWordLanes) {
        const uint32_t count = lesser(rope.pairs - pair, kWordLanes);
        const uint32_t first = is_adjacent ? 2 * pair : pair;
        const uint32_t second = first + (is_adjacent ? kWordLanes : rope.pairs);
        Both values = {load_vector(in + first), load_vector(in + second)};
        values = is_adjacent ? separate(values.half[0], values.half[1]) : values;
        values = turn(values.half[0], values.half[1], rotations + pair, sines + pair);
        values = is_adjacent ? interleave<4>(values.half[0], values.half[1]) : values;
        const uint32_t in_first = is_adjacent ? lesser(2 * count, kWordLanes) : count;
        store_bytes(out + first, values.half[0], in_first * sizeof(float));
        if (const uint32_t in_second = 2 * count - in_first; in_second != 0) {
            store_bytes(out + second, values.half[1], in_second * sizeof(float));
        }
    }
}

}  // namespace

void rope(Team& team, const Invocation& call, const Task& task) {
    const RopeParameters& rope = call.parameters().rope;
    const Tensor& input = call.source[rope_slot::kInput];
    const Tensor& rows = call.source[rope_slot::kRows];
    const uint32_t size = input.shape[0];
    const uint32_t pitch = rotation_floats(rope.pairs);
    auto* const rotations = reinterpret_cast<float*>(worker_of(team).workspace + task.workspace);
    if ((task.flags & task_flag::kReuses) == 0) {
        for (uint32_t token = team.worker; token < input.shape[2]; token += team.workers) {
            kernels::fill_rotations(call, token, rotations + token * pitch, rotations + token * pitch + pitch / 2);
        }
        team.barrier();
    }
    for_my_rows(team, input, [&](RowIndex at, uint32_t) {
        const int64_t index = rows.present() ? rows.integer(at.i2) : 0;
        if (rows.present() && !kernels::check_index(team, index, call.destination.shape[1])) {
            return;
        }
        const Row to = call.destination.row(rows.present() ? RowIndex{static_cast<uint32_t>(index), 0, 0} : at);
        const uint32_t first = rows.present() ? at.i1 * size : 0;
        float* const out = kernels::place_for(to, first, team.scratch);
        const float* in = out;
        if (2 * rope.pairs == size) {
            in = kernels::read_floats(input.row(at), 0, size, team.scratch);
        } else {
            kernels::decode(input.row(at), 0, size, out);
        }
        turn_head(rope, rotations + at.i2 * pitch, in + rope.first, out + rope.first);
        kernels::write_floats(out, to, first, size);
    });
}

}  // namespace npu::hexagon
