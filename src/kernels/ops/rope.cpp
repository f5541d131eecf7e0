// Rotary position embedding, alone or written straight into a cache, and its inverse.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Rotates heads, and keeps the sines and cosines of the last token, which all of its heads share.
class Rotator {
public:
    Rotator(const Invocation& call, float* cosines, float* sines, float* head)
        : call_(call), rope_(call.parameters().rope), cosines_(cosines), sines_(sines), head_(head) {}

    void move_to(uint32_t token) {
        if (token != token_) {
            token_ = token;
            fill_tables();
        }
    }

    /// Writes the rotated row `at` of the input to `to`, from element `first`.
    void rotate(RowIndex at, Row to, uint32_t first) {
        const Tensor& input = call_.source[rope_slot::kInput];
        move_to(at.i2);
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

    struct Axis {
        uint32_t index;  // which of the token's four positions turns a pair
        bool starts;     // the pair is the first of its section
    };

    [[nodiscard]] Axis axis_of(uint32_t pair) const {
        const uint32_t* sections = rope_.sections;
        uint32_t place = pair % (sections[0] + sections[1] + sections[2] + sections[3]);
        if (rope_.mode == RopeMode::Interleaved) {
            return {place < 3 * sections[place % 3] ? place % 3 : 3, false};
        }
        uint32_t index = 0;
        for (; index < 3 && place >= sections[index]; ++index) {
            place -= sections[index];
        }
        return {index, place == 0};
    }

    // The angles shrink by repeated multiplication, as ggml's do: at large positions a power would round differently.
    void fill_tables() {
        const Tensor& positions = call_.source[rope_slot::kPositions];
        const Tensor& factors = call_.source[rope_slot::kFactors];
        const uint32_t tokens = call_.source[rope_slot::kInput].shape[2];
        const uint32_t axes = rope_.mode >= RopeMode::Sections ? 4 : 1;
        const auto position = [&](uint32_t axis) {
            return static_cast<float>(static_cast<int32_t>(positions.integer(axis * tokens + token_)));
        };
        float angles[4] = {};
        for (uint32_t axis = 0; axis < axes; ++axis) {
            angles[axis] = position(axis);
        }
        const float sine_magnitude = call_.command->op == Op::InverseRope ? -rope_.magnitude : rope_.magnitude;
        for (uint32_t pair = 0; pair < rope_.pairs; ++pair) {
            const Axis axis = axes == 1 ? Axis{0, false} : axis_of(pair);
            if (rope_.mode == RopeMode::Vision && axis.starts) {
                angles[axis.index] = position(axis.index);
            }
            const float unscaled =
                factors.present() ? divide(angles[axis.index], factors.real(pair)) : angles[axis.index];
            const float ramp = (static_cast<float>(pair) - rope_.ramp_start) * rope_.ramp_slope;
            const float share = rope_.extrapolation * (1 - lesser(greater(ramp, 0.0F), 1.0F));
            const Rotation rotation = rotation_by(rope_.frequency_scale * unscaled * (1 - share) + unscaled * share);
            cosines_[pair] = rotation.cosine * rope_.magnitude;
            sines_[pair] = rotation.sine * sine_magnitude;
            for (float& angle : angles) {
                angle *= rope_.frequency_ratio;
            }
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

void fill_rotations(const Invocation& call, uint32_t token, float* cosines, float* sines) {
    Rotator(call, cosines, sines, nullptr).move_to(token);
}

void rope(Team& team, const Invocation& call) {
    const Tensor& input = call.source[rope_slot::kInput];
    const Tensor& rows = call.source[rope_slot::kRows];
    const Tensor& output = call.destination;
    static_assert(2 * kMaxHeadSize <= kScratchFloats);
    Rotator rotator(call, team.scratch, team.scratch + kMaxHeadSize / 2, team.scratch + kMaxHeadSize);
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
