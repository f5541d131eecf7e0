// The norms. Where rows are few, several harts of a shire share each.
#include "targets/et/device/hart.h"
#include "targets/et/device/lanes.h"

namespace npu::et {
namespace {

constexpr uint32_t kX = 0, kScale = 2, kBias = 4;
constexpr auto kMean = v<6>;
constexpr auto kTotal = v<7>;

/// One hart's elements of a row. A hart that has none still meets the others.
struct Part {
    Address row;
    uint32_t begin, end;
};

/// Leaves in `kTotal` the mean over the whole row of x - `kMean`, or of its square.
void average(const Hart& hart, const NormPlan& plan, Part part, bool squares) {
    clear(kTotal);
    for (uint32_t first = part.begin; first < part.end; first += kLineFloats) {
        const uint32_t count = part.end - first;
        read<kX>(plan.x, part.row, first, count);
        unroll<2>(NPU_STEP(Half) {
            constexpr auto x = v<kX + Half>;
            enable_first_lanes(count - lesser(count, 8 * Half));
            subtract(x, x, kMean);
            if (squares) {
                multiply_add(kTotal, x, x, kTotal);
            } else {
                add(kTotal, kTotal, x);
            }
        });
        enable_all_lanes();
    }
    fold_lanes(kTotal, add);
    if (plan.parts > 1) {
        const Address totals = kScratchpad + (hart.slot / plan.parts * 2ULL + (squares ? 1 : 0)) * kLineBytes;
        store_word(kTotal, totals + hart.slot % plan.parts * sizeof(float));
        publish(totals);
        hart.meet_shire();
        pairwise<kX>([](auto x) { clear(x); });
        enable_first_lanes(plan.parts);
        load<Scope::Shire>(v<kX>, totals);
        enable_first_lanes(plan.parts - lesser(plan.parts, 8U));
        load<Scope::Shire>(v<kX + 1>, totals + kVector);
        enable_all_lanes();
        add(kTotal, v<kX>, v<kX + 1>);
        fold_lanes(kTotal, add);
    }
    splat(temporary<0>, plan.inverse_length);
    multiply(kTotal, kTotal, temporary<0>);
}

/// The chip's own inverse root traps. Its logarithm gives a guess, and one of Newton's steps the last digits.
NPU_INLINE void invert_root() {
    constexpr auto guess = temporary<0>;
    constexpr auto constant = temporary<1>;
    splat(constant, -0.5F);
    log2(guess, kTotal);
    multiply(guess, guess, constant);
    exp2(guess, guess);
    multiply(kTotal, kTotal, constant);
    multiply(kTotal, kTotal, guess);
    splat(constant, 1.5F);
    multiply_add(kTotal, kTotal, guess, constant);
    multiply(kTotal, kTotal, guess);
    // For an infinite total the guess is right, and the step gives a NaN.
    clear(constant);
    is_equal(constant, guess, constant);
    replace_where(kTotal, constant, guess);
}

void normalise(const Hart& hart, const NormPlan& plan, uint32_t row) {
    const RowIndex at(plan.rows, row);
    const uint32_t begin = hart.slot % plan.parts * plan.span;
    const Part part = {at.in(plan.x), begin, row < plan.rows.count ? lesser(begin + plan.span, plan.rows.length) : 0};
    clear(kMean);
    if (plan.centred != 0) {
        average(hart, plan, part, false);
        copy(kMean, kTotal);
    }
    average(hart, plan, part, true);
    splat(temporary<0>, plan.epsilon);
    add(kTotal, kTotal, temporary<0>);
    invert_root();

    const Address scale = at.in(plan.scale);
    const Address bias = at.in(plan.bias);
    const Address output = at.in(plan.output);
    for (uint32_t first = part.begin; first < part.end; first += kLineFloats) {
        const uint32_t count = part.end - first;
        read<kX>(plan.x, part.row, first, count);
        if (plan.scale.present()) {
            read<kScale>(plan.scale, scale, first, count);
        }
        if (plan.bias.present()) {
            read<kBias>(plan.bias, bias, first, count);
        }
        pairwise<kX, kScale, kBias>([&](auto x, auto factor, auto addend) {
            subtract(x, x, kMean);
            multiply(x, x, kTotal);
            if (plan.scale.present()) {
                multiply(x, x, factor);
            }
            if (plan.bias.present()) {
                add(x, x, addend);
            }
        });
        write<kX>(plan.output, output, first, count);
    }
}

}  // namespace

void run_norm(const Hart& hart, const NormPlan& plan) {
    if (plan.parts > 1) {
        normalise(hart, plan, hart.slot / plan.parts * hart.task->crew.shires + hart.shire);
        return;
    }
    for (uint32_t row = hart.worker(); row < plan.rows.count; row += hart.workers()) {
        normalise(hart, plan, row);
    }
}

}  // namespace npu::et
