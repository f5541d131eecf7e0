// RoPE on whole vectors of pairs. The rotations stay in the workspace, for the same op in the later layers.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "targets/hexagon/device/hvx/real.h"
#include "targets/hexagon/device/kernels.h"

namespace npu::hexagon {
namespace {

/// In units of 2^-32 turns, modulo one turn, for an angle below 2^29.
NPU_INLINE Int32s turns_in(const Wide& angle) {
    // 2^32 / (2 pi), and its fraction.
    const Int32s whole = splat_words(0x28be60db);
    const Int32s rest = splat_words(0x9391054aU / 2);
    const Both product =
        halves_of(NPU_HVX(vmpyowh_64_acc)(NPU_HVX(vmpyewuh_64)(angle.mantissa, whole), angle.mantissa, whole));
    const Int32s shift = lesser(Wide::kBias - angle.exponent, splat_words(63));
    const Int32s short_shift = lesser(shift, splat_words(31));
    return shift_left(product.half[1], 32 - shift) + NPU_HVX(vlsrwv)(product.half[0], short_shift) +
           shift_right(multiply_fractions(angle.mantissa, rest), short_shift);
}

/// The cosines and the sines, times 2^30.
NPU_INLINE Both rotation_by(Int32s turns) {
    const auto shifted = Int32s(Uint32s(turns) + (1U << 29));  // its top two bits are the nearest quarter turn
    const Int32s x = multiply_fractions(Int32s(Uint32s(turns) << 2), splat_words(fraction(0.785398163397448)));
    const Int32s square = multiply_fractions(x, x);
    const auto step = [&](Int32s series, int32_t term) { return multiply_fractions(series, square) + term; };
    Int32s sine = step(step(splat_words(fraction(0.5 / 362880)), fraction(-0.5 / 5040)), fraction(0.5 / 120));
    sine = multiply_fractions(step(step(sine, fraction(-0.5 / 6)), fraction(0.5)), x);
    Int32s cosine = step(step(splat_words(fraction(0.5 / 40320)), fraction(-0.5 / 720)), fraction(0.5 / 24));
    cosine = step(step(cosine, fraction(-0.25)), fraction(0.5));
    const Int32s is_odd = (shifted & 1 << 30) != 0;
    const Both turned = {is_odd ? -sine : cosine, is_odd ? cosine : sine};
    return {shifted < 0 ? -turned.half[0] : turned.half[0], shifted < 0 ? -turned.half[1] : turned.half[1]};
}

[[gnu::noinline]] void fill_rotations(const Invocation& call, uint32_t token, float* rotations) {
    const RopeParameters& rope = call.parameters().rope;
    kernels::fill_angles(call, token, rotations);
    const uint32_t vectors = rotation_floats(rope.pairs) / 2 / kWordLanes;
    auto* const table = reinterpret_cast<Int32s*>(rotations);
#pragma nounroll
    for (uint32_t i = 0; i < vectors; ++i) {
        const Wide angle = Wide::of(table[i]);
        const Both rotation = rotation_by(turns_in(angle));
        const auto scaled = [&](Int32s value) {
            return angle.or_nan((Wide::of_integers(value, splat_words(-30)) * Wide::of(rope.magnitude)).bits());
        };
        table[i] = scaled(rotation.half[0]);
        table[vectors + i] = scaled(rotation.half[1]);
    }
}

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
            fill_rotations(call, token, rotations + token * pitch);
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
