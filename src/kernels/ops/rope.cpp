// Rotary position embedding, alone or written straight into a cache, and its inverse.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

struct Axis {
    uint32_t index;  // which of the token's four positions turns a pair
    bool starts;     // the pair is the first of its section
};

Axis axis_of(const RopeParameters& rope, uint32_t pair) {
    const uint32_t* sections = rope.sections;
    uint32_t place = pair % (sections[0] + sections[1] + sections[2] + sections[3]);
    if (rope.mode == RopeMode::Interleaved) {
        return {place < 3 * sections[place % 3] ? place % 3 : 3, false};
    }
    uint32_t index = 0;
    for (; index < 3 && place >= sections[index]; ++index) {
        place -= sections[index];
    }
    return {index, place == 0};
}

// The angles shrink by repeated multiplication, as ggml's do: at large positions a power would round differently.
void fill_unscaled_angles(const Invocation& call, uint32_t token, float* __restrict angles) {
    const RopeParameters& rope = call.parameters().rope;
    const auto position = [&](uint32_t axis) {
        const uint32_t tokens = call.source[rope_slot::kInput].shape[2];
        return static_cast<float>(
            static_cast<int32_t>(call.source[rope_slot::kPositions].integer(axis * tokens + token)));
    };
    if (rope.mode < RopeMode::Sections) {
        float angle = position(0);
        for (uint32_t pair = 0; pair < rope.pairs; ++pair, angle *= rope.frequency_ratio) {
            angles[pair] = angle;
        }
        return;
    }
    float of_axis[4] = {position(0), position(1), position(2), position(3)};
    for (uint32_t pair = 0; pair < rope.pairs; ++pair) {
        const Axis axis = axis_of(rope, pair);
        if (rope.mode == RopeMode::Vision && axis.starts) {
            of_axis[axis.index] = position(axis.index);
        }
        angles[pair] = of_axis[axis.index];
        for (float& angle : of_axis) {
            angle *= rope.frequency_ratio;
        }
    }
}

/// Rotates heads, and keeps the sines and cosines of the last token, which all of its heads share.
class Rotator {
public:
    Rotator(Team& team, const Invocation& call)
        : call_(call),
          rope_(call.parameters().rope),
          cosines_(team.scratch),
          sines_(cosines_ + kMaxHeadSize / 2),
          head_(sines_ + kMaxHeadSize / 2) {
        static_assert(2 * kMaxHeadSize <= kScratchFloats);
    }

    /// Writes the rotated row `at` of the input to `to`, from element `first`.
    void rotate(RowIndex at, Row to, uint32_t first) {
        const Tensor& input = call_.source[rope_slot::kInput];
        if (at.i2 != token_) {
            token_ = at.i2;
            fill_tables();
        }
        decode(input.row(at), 0, input.shape[0], head_);
        if (rope_.mode == RopeMode::Adjacent) {
            turn<2>(head_ + rope_.first, 1);
        } else {
            turn<1>(head_ + rope_.first, rope_.pairs);
        }
        encode(head_, to, first, input.shape[0]);
    }

private:
    template <size_t Step>
    void turn(float* __restrict values, size_t distance) const {
        for (size_t pair = 0; pair < rope_.pairs; ++pair) {
            const float x = values[pair * Step];
            const float y = values[pair * Step + distance];
            values[pair * Step] = x * cosines_[pair] - y * sines_[pair];
            values[pair * Step + distance] = x * sines_[pair] + y * cosines_[pair];
        }
    }

    void fill_tables() {
        fill_angles(call_, token_, sines_);
        const float sine_magnitude = call_.command->op == Op::InverseRope ? -rope_.magnitude : rope_.magnitude;
        for (uint32_t pair = 0; pair < rope_.pairs; ++pair) {
            const Rotation rotation = rotation_by(sines_[pair]);
            cosines_[pair] = rotation.cosine * rope_.magnitude;
            sines_[pair] = rotation.sine * sine_magnitude;
        }
    }

    const Invocation& call_;
    const RopeParameters& rope_;
    float* cosines_;
    float* sines_;
    float* head_;
    uint32_t token_ = kAbsent;
};

}  // namespace

void fill_angles(const Invocation& call, uint32_t token, float* __restrict angles) {
    const RopeParameters& rope = call.parameters().rope;
    const Tensor& factors = call.source[rope_slot::kFactors];
    fill_unscaled_angles(call, token, angles);
    for (uint32_t pair = 0; factors.present() && pair < rope.pairs; ++pair) {
        angles[pair] = divide(angles[pair], factors.real(pair));
    }
    const bool is_scaled = rope.frequency_scale != 1 || rope.extrapolation != 0;
    for (uint32_t pair = 0; is_scaled && pair < rope.pairs; ++pair) {
        const float ramp = (static_cast<float>(pair) - rope.ramp_start) * rope.ramp_slope;
        const float share = rope.extrapolation * (1 - lesser(greater(ramp, 0.0F), 1.0F));
        angles[pair] = rope.frequency_scale * angles[pair] * (1 - share) + angles[pair] * share;
    }
}

void rope(Team& team, const Invocation& call) {
    const Tensor& input = call.source[rope_slot::kInput];
    const Tensor& rows = call.source[rope_slot::kRows];
    const Tensor& output = call.destination;
    Rotator rotator(team, call);
    if (!rows.present()) {
        for_each_row(team, output, [&](RowIndex at) { rotator.rotate(at, output.row(at), 0); });
        return;
    }
    const Range tokens = share_of_scatter(team, output, input.shape[2]);
    for (uint32_t token = tokens.begin; token < tokens.end; ++token) {
        const int64_t index = rows.integer(token);
        if (check_index(team, index, output.shape[1])) {
            for (uint32_t head = 0; head < input.shape[1]; ++head) {
                rotator.rotate({head, token, 0}, output.row({static_cast<uint32_t>(index), 0, 0}),
                               head * input.shape[0]);
            }
        }
    }
}

}  // namespace npu::kernels::inline NPU_ISA
