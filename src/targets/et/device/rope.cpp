// Rotary position embedding with one position a token. A hart takes 16 elements of a run of heads, and in the Halves
// mode their 16 partners.
#include "targets/et/device/hart.h"
#include "targets/et/device/lanes.h"

namespace npu::et {
namespace {

constexpr uint32_t kX = 0, kY = 2, kCosine = 4, kSine = 6, kAngle = 8, kPair = 10;

template <uint32_t D, uint32_t A, uint32_t N>
NPU_INLINE void evaluate(Vector<D> to, Vector<A> at, const float (&coefficients)[N]) {
    clear(to);
    for (const float coefficient : coefficients) {
        splat(temporary<0>, coefficient);
        multiply_add(to, to, at, temporary<0>);
    }
}

/// The chip's own sine traps. This takes out the half turns, and then sums the series.
template <uint32_t C, uint32_t S, uint32_t A>
NPU_INLINE void turn_by(Vector<C> cosine, Vector<S> sine, Vector<A> angle) {
    static constexpr float kPi[] = {3.14159274F, -8.74227766e-8F, -3.43024902e-15F};
    static constexpr float kSines[] = {
        1.0F / 6227020800.0F, -1.0F / 39916800.0F, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1};
    static constexpr float kCosines[] = {
        1.0F / 479001600.0F, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1};
    constexpr auto constant = temporary<0>;
    constexpr auto halves = temporary<1>;
    constexpr auto sign = temporary<2>;
    constexpr auto square = temporary<3>;
    clear(sign);
    // Beyond 2^24 the first quotient is off by more than one.
    for (uint32_t pass = 0; pass < 2; ++pass) {
        splat(constant, 0.318309886F);
        multiply(halves, angle, constant);
        round_to_whole(halves, halves);
        for (const float part : kPi) {
            splat(constant, part);
            negative_multiply_add(angle, halves, constant, angle);
        }
        to_integer(halves, halves);
        bit_xor(sign, sign, halves);
    }
    shift_left<31>(sign, sign);
    multiply(square, angle, angle);
    evaluate(cosine, square, kCosines);
    evaluate(sine, square, kSines);
    multiply(sine, sine, angle);
    bit_xor(cosine, cosine, sign);
    bit_xor(sine, sine, sign);
}

/// Sets each lane's pair and angle. Angles shrink by repeated multiplication, to round as ggml's do.
void set_angles(const RopeParameters& rope, uint32_t position, uint32_t first) {
    constexpr auto ratio = temporary<0>;
    constexpr auto number = temporary<1>;
    const uint32_t pair_lanes = rope.mode == RopeMode::Adjacent ? 2 : 1;
    splat(ratio, rope.frequency_ratio);
    splat(v<kAngle>, position);
    to_float(v<kAngle>, v<kAngle>);
    for (uint32_t element = 0; element < first; element += pair_lanes) {
        multiply(v<kAngle>, v<kAngle>, ratio);
    }
    for (uint32_t later = pair_lanes; later < 8; later += pair_lanes) {
        enable_lanes(0xffU << later & 0xff);
        multiply(v<kAngle>, v<kAngle>, ratio);
    }
    enable_all_lanes();
    copy(v<kAngle + 1>, v<kAngle>);
    for (uint32_t element = 0; element < 8; element += pair_lanes) {
        multiply(v<kAngle + 1>, v<kAngle + 1>, ratio);
    }
    number_lanes(number);
    unroll<2>(NPU_STEP(Half) {
        constexpr auto pair = v<kPair + Half>;
        splat(pair, first + 8 * Half);
        add_integers(pair, pair, number);
        if (pair_lanes == 2) {
            shift_right<1>(pair, pair);
        }
    });
}

void divide_by_factors(const RopePlan& plan) {
    constexpr auto offsets = temporary<0>;
    constexpr auto factor = temporary<1>;
    constexpr auto inverse = temporary<2>;
    constexpr auto quotient = temporary<3>;
    pairwise<kAngle, kPair>([&](auto angle, auto pair) {
        splat(offsets, plan.rope.pairs - 1);
        minimum_unsigned(offsets, offsets, pair);
        shift_left<2>(offsets, offsets);
        gather<Scope::Chip, 4>(factor, plan.factors, offsets);
        reciprocal(inverse, factor);
        multiply(quotient, angle, inverse);
        negative_multiply_add(angle, quotient, factor, angle);
        multiply_add(angle, angle, inverse, quotient);
    });
}

/// YaRN blends the scaled angle with the unscaled one.
void scale_angles(const RopeParameters& rope) {
    constexpr auto constant = temporary<0>;
    constexpr auto share = temporary<1>;
    constexpr auto one = temporary<2>;
    constexpr auto scaled = temporary<3>;
    splat(one, 1.0F);
    pairwise<kAngle, kPair>([&](auto angle, auto pair) {
        to_float(share, pair);
        splat(constant, rope.ramp_start);
        subtract(share, share, constant);
        splat(constant, rope.ramp_slope);
        multiply(share, share, constant);
        clear(constant);
        maximum(share, share, constant);
        minimum(share, share, one);
        subtract(share, one, share);
        splat(constant, rope.extrapolation);
        multiply(share, share, constant);
        splat(constant, rope.frequency_scale);
        multiply(scaled, angle, constant);
        multiply(angle, angle, share);
        subtract(share, one, share);
        multiply(scaled, scaled, share);
        add(angle, angle, scaled);  // unfused, to round as the portable kernel does
    });
}

/// In the Adjacent mode, the first of each pair gets the negative sine.
void set_rotation(const RopePlan& plan, uint32_t token, uint32_t first) {
    set_angles(plan.rope, read_word(plan.positions.address + token * plan.positions.stride[0]), first);
    if (plan.factors != 0) {
        divide_by_factors(plan);
    }
    scale_angles(plan.rope);
    pairwise<kCosine, kSine, kAngle>([&](auto cosine, auto sine, auto angle) {
        turn_by(cosine, sine, angle);
        splat(temporary<0>, plan.rope.magnitude);
        multiply(cosine, cosine, temporary<0>);
        multiply(sine, sine, temporary<0>);
        if (plan.rope.mode == RopeMode::Adjacent) {
            splat(temporary<0>, 0x80000000U);
            enable_lanes(0x55);
            bit_xor(sine, sine, temporary<0>);
            enable_all_lanes();
        }
    });
}

NPU_INLINE void rotate(const RopePlan& plan, Address from, Address to, uint32_t first, uint32_t count) {
    read<kX>(plan.x, from, first, count);
    if (plan.rope.mode == RopeMode::Adjacent) {
        pairwise<kX, kY, kCosine, kSine>([](auto x, auto y, auto cosine, auto sine) {
            swap_lanes(y, x);
            multiply(y, y, sine);
            multiply_add(x, x, cosine, y);
        });
    } else {
        read<kY>(plan.x, from, first + plan.rope.pairs, count);
        pairwise<kX, kY, kCosine, kSine>([](auto x, auto y, auto cosine, auto sine) {
            multiply(temporary<0>, x, sine);
            multiply(x, x, cosine);
            negative_multiply_add(x, y, sine, x);
            multiply_add(y, y, cosine, temporary<0>);
        });
        write<kY>(plan.output, to, first + plan.rope.pairs, count);
    }
    write<kX>(plan.output, to, first, count);
}

}  // namespace

void run_rope(Hart& hart, const RopePlan& plan) {
    const uint32_t leading = plan.leading_elements();
    const uint32_t turned_pieces = divide_up(leading, kLineFloats);
    const uint32_t pieces = plan.pieces();
    const uint32_t runs = divide_up(plan.heads, plan.head_run);
    const uint64_t items = uint64_t{pieces} * runs * plan.tokens * plan.batches;
    for (uint64_t item = hart.worker(); item < items; item += hart.workers()) {
        const auto piece = static_cast<uint32_t>(item % pieces);
        const auto run = static_cast<uint32_t>(item / pieces);
        const uint32_t token = run / runs % plan.tokens;
        const uint32_t batch = run / runs / plan.tokens;
        uint32_t place = token;
        if (plan.cache_rows.address != 0 && !hart.read_index(plan.cache_rows, token, 0, place)) {
            continue;
        }
        const bool turns = piece < turned_pieces;
        const uint32_t first =
            turns ? piece * kLineFloats : 2 * plan.rope.pairs + (piece - turned_pieces) * kLineFloats;
        if (turns) {
            set_rotation(plan, token, first);
        }
        const uint32_t begin = run % runs * plan.head_run;
        for (uint32_t head = begin; head < lesser(begin + plan.head_run, plan.heads); ++head) {
            const Address from = plan.x.row(head, token, batch);
            const Address to = plan.output.row(head, place, batch);
            if (turns) {
                rotate(plan, from, to, first, leading - first);
            } else {
                read<kX>(plan.x, from, first, plan.size - first);
                write<kX>(plan.output, to, first, plan.size - first);
            }
        }
    }
}

}  // namespace npu::et
