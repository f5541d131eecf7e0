// One row's step of the running softmax, with the block's logits in the first sixteen registers.
#include "kernels/math/functions.h"
#include "targets/et/device/activation.h"
#include "targets/et/device/attention/tile.h"
#include "targets/et/device/lanes.h"

namespace npu::et {
namespace {

constexpr uint32_t kLines = kAttentionBlock / kLineFloats;
constexpr uint32_t kLogits = 16;  // the pair that `load_logits` fills
constexpr auto kScale = v<18>;
constexpr auto kSlope = v<19>;
constexpr auto kGreatest = v<20>;
constexpr auto kTotal = v<21>;
constexpr uint32_t kMask = 22;

/// tanh(x) = 2 / (1 + e^-2x) - 1
void cap_logits(float softcap) {
    constexpr auto cap = temporary<0>;
    constexpr auto factor = temporary<1>;
    constexpr auto one = temporary<2>;
    splat(cap, softcap);
    reciprocal(factor, cap);
    splat(one, -2.0F);
    multiply(factor, factor, one);
    splat(one, kLog2E);
    multiply(cap, cap, one);
    splat(one, 1.0F);
    pairwise<kLogits>([&](auto x) {
        multiply(x, x, factor);
        exp2(x, x);
        add(x, x, one);
        reciprocal(x, x);
        add(x, x, x);
        subtract(x, x, one);
        multiply(x, x, cap);
    });
}

/// Lanes beyond `count`, and masked ones, get minus infinity whatever their scores.
[[gnu::noinline]] void load_logits(const AttentionPlan& plan, Address scores, Address mask, uint32_t count) {
    constexpr auto hidden = temporary<0>;
    constexpr auto is_hidden = temporary<1>;
    load_line<kLogits>(scores);
    pairwise<kLogits>([](auto x) { multiply(x, x, kScale); });
    if (bits_of(plan.logits.softcap) << 1 != 0) {
        cap_logits(plan.logits.softcap);
    }
    if (plan.mask.present()) {
        read_cached<kMask>(mask, count, true);
        pairwise<kLogits, kMask>([&](auto x, auto bias) {
            splat(hidden, -kernels::kInfinity);
            multiply_add(x, bias, kSlope, x);
            is_equal(is_hidden, bias, hidden);
            replace_where(x, is_hidden, hidden);
        });
    }
    if (count < kLineFloats) {
        enable_lanes(0xffU << count & 0xff);
        splat(v<kLogits>, -kernels::kInfinity);
        enable_lanes(0xffffU << count >> 8 & 0xff);
        splat(v<kLogits + 1>, -kernels::kInfinity);
        enable_all_lanes();
    }
    pairwise<kLogits>([](auto x) { maximum(kGreatest, kGreatest, x); });
}

}  // namespace

void weigh_scores(const Tile& tile, Block block, uint32_t row) {
    constexpr auto constant = temporary<1>;
    constexpr auto earlier = v<kLogits>;
    constexpr auto decay = v<kLogits + 1>;
    const AttentionPlan& plan = tile.plan;
    const bool has_slopes = static_cast<int32_t>(bits_of(plan.logits.max_bias)) > 0;
    splat(kSlope, has_slopes ? kernels::alibi_slope(plan.logits.max_bias, tile.head(row), plan.heads) : 1.0F);
    splat(kScale, plan.logits.scale);
    splat(constant, kLog2E);
    multiply(kSlope, kSlope, constant);
    multiply(kScale, kScale, constant);

    const Address scores = tile.scores(row);
    const Address mask = plan.mask.present() ? tile.mask(row) + uint64_t{block.first} * 2 : 0;
    load<Scope::Shire>(kGreatest, tile.state(row) + kGreatestOffset);
    unroll<kLines>(NPU_STEP(Line) {
        if (constexpr uint32_t kFirst = Line * kLineFloats; kFirst < block.count) {
            load_logits(plan, scores + kFirst * 4ULL, mask + kFirst * 2ULL, block.count - kFirst);
            pairwise<2 * Line, kLogits>([](auto to, auto x) { copy(to, x); });
        }
    });
    if (plan.mask.present()) {
        evict(Level::L3, mask, uint64_t{block.count} * 2);
    }
    fold_lanes(kGreatest, maximum);
    load<Scope::Shire>(earlier, tile.state(row) + kGreatestOffset);
    load<Scope::Shire>(kTotal, tile.state(row) + kTotalOffset);
    // While every key is masked, subtracting minus infinity from itself would give a NaN.
    splat(constant, -0x1p127F);
    maximum(kGreatest, kGreatest, constant);
    store<Scope::Shire>(kGreatest, tile.state(row) + kGreatestOffset);
    subtract(decay, earlier, kGreatest);
    exp2(decay, decay);
    store_word(decay, tile.decays() + row * sizeof(float));
    multiply(kTotal, kTotal, decay);
    splat(constant, kWeightScale);
    unroll<kLines>(NPU_STEP(Line) {
        if (Line * kLineFloats < block.count) {
            pairwise<2 * Line>([](auto x) { subtract(x, x, kGreatest); });
            pairwise<2 * Line>([](auto x) { exp2(x, x); });
            pairwise<2 * Line>([&](auto x) { multiply(x, x, constant); });
            pairwise<2 * Line>([](auto x) { add(kTotal, kTotal, x); });
            if (plan.is_wide != 0) {
                store_line<2 * Line>(scores + uint64_t{Line} * kLineBytes);
            } else {
                narrow_pair<2 * Line>();
                store<Scope::Shire>(v<2 * Line>, scores + uint64_t{Line} * kVector);
            }
        }
    });
    store<Scope::Shire>(kTotal, tile.state(row) + kTotalOffset);
    publish(scores, divide_up(block.count, kLineFloats));
    wait(Event::CacheOperations);
}

}  // namespace npu::et
