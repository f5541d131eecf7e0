// Forms of ops that test-backend-ops lacks, or that differ between releases, against this ggml's CPU back end.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "support/devices.h"
#include "support/workbench.h"
#include "unit/ggml/session.h"

namespace npu::test {
namespace {

using testing::IsEmpty;

class Ops : public testing::Test, public Session {
protected:
    Ops() : Session({best_device()}) {}

    ggml_tensor* random(int64_t a, int64_t b = 1, int64_t c = 1, int64_t d = 1) {
        std::vector<float> values(static_cast<size_t>(a * b * c * d));
        std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>(-1, 1)(generator_); });
        return ggml_reshape_4d(context(), tensor(values), a, b, c, d);
    }

    /// Runs the graph whole on both, and on the device with no fallback.
    void expect_as_on_the_cpu(ggml_tensor* result) {
        ggml_cgraph* const whole = graph({result});
        if (result->view_src == nullptr) {
            ggml_backend_tensor_memset(result, 0, 0, ggml_nbytes(result));  // an op may leave some of it unwritten
        }
        const ggml_backend_ptr cpu(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
        double error = 1;
        const auto compare = [](int, ggml_tensor* ours, ggml_tensor* theirs, void* out) {
            *static_cast<double*>(out) = normalised_error(values_of(ours), values_of(theirs));
            return true;
        };
        ASSERT_TRUE(ggml_backend_compare_graph_backend(backend(), cpu.get(), whole, compare, &error, &result, 1));
        EXPECT_LT(error, 1e-10) << ggml_op_desc(result);
        EXPECT_THAT(stats().fallback_ops.snapshot(), IsEmpty());
    }

    /// `build` is a template's parameter so that only this release's signature is compiled.
    template <class Build>
    ggml_tensor* gated_delta(Build build, int64_t tokens, int64_t snapshots) {
        ggml_tensor* const query = random(8, 2, tokens, 2);
        ggml_tensor* const key = random(8, 2, tokens, 2);
        ggml_tensor* const value = random(8, 4, tokens, 2);
        ggml_tensor* const decay = random(1, 4, tokens, 2);
        ggml_tensor* const rate = random(1, 4, tokens, 2);
        if constexpr (requires { build(context(), query, key, value, decay, rate, rate, snapshots); }) {
            return build(context(), query, key, value, decay, rate, random(8, 8, 4, 2), snapshots);
        } else {
            return build(context(), query, key, value, decay, rate, random(256, snapshots, 2));
        }
    }

    /// Two sequences start from the last of three states and from the first.
    template <class Build>
    ggml_tensor* selective_scan(Build build) {
        const auto with = [&](auto... more) {
            return build(context(), random(7, 5, 4, 3), random(5, 4, 3, 2), random(4, 3, 2), random(1, 4),
                         random(7, 2, 3, 2), random(7, 2, 3, 2), indices({2, 0}), more...);
        };
        if constexpr (requires(ggml_tensor* x) { build(context(), x, x, x, x, x, x, x, 2); }) {
            return with(2);
        } else {
            return with();
        }
    }

private:
    std::mt19937 generator_{1};  // NOLINT(cert-msc51-cpp): the same numbers each time
};

TEST_F(Ops, TheGatedDeltaRuleOrdersItsSnapshotsAsThisReleaseDoes) {
    expect_as_on_the_cpu(gated_delta(ggml_gated_delta_net, 3, 1));
    expect_as_on_the_cpu(gated_delta(ggml_gated_delta_net, 3, 3));
    expect_as_on_the_cpu(gated_delta(ggml_gated_delta_net, 2, 4));
}

TEST_F(Ops, TheGatedDeltaRuleIsDeclinedInAFormOfNoKnownRelease) {
    ggml_tensor* const node = gated_delta(ggml_gated_delta_net, 3, 1);
    ASSERT_TRUE(ggml_backend_dev_supports_op(device(), node));
    node->op_params[0] = 0;
    node->src[5] = ggml_new_tensor_4d(context(), GGML_TYPE_F32, 8, 8, 4, 2);
    EXPECT_FALSE(ggml_backend_dev_supports_op(device(), node));
}

TEST_F(Ops, AScanStartsFromTheStatesThatItsIdsName) {
    expect_as_on_the_cpu(selective_scan(ggml_ssm_scan));
}

TEST_F(Ops, Wkv6TakesHeadsOfAnySize) {
    const auto input = [&] { return random(21, 3, 4); };
    expect_as_on_the_cpu(ggml_rwkv_wkv6(context(), input(), input(), input(), random(21, 3), input(), random(1323, 2)));
}

TEST_F(Ops, SetPlacesRowsWithGapsBetweenThemInPlaceOrNot) {
    for (const auto set : {ggml_set, ggml_set_inplace}) {
        expect_as_on_the_cpu(set(context(), random(100, 90), random(37, 9, 3, 2), 404, 4000, 16'000, 2000));
    }
}

TEST_F(Ops, SetIsDeclinedIfThePatchLeavesTheBase) {
    for (const auto set : {ggml_set_1d, ggml_set_1d_inplace}) {
        ggml_tensor* const base = ggml_new_tensor_1d(context(), GGML_TYPE_F32, 8);
        ggml_tensor* const patch = ggml_new_tensor_1d(context(), GGML_TYPE_F32, 4);
        EXPECT_TRUE(ggml_backend_dev_supports_op(device(), set(context(), base, patch, 16)));
        EXPECT_FALSE(ggml_backend_dev_supports_op(device(), set(context(), base, patch, 20)));
    }
}

TEST_F(Ops, RepeatFillsLongRowsFromShortOnes) {
    expect_as_on_the_cpu(ggml_repeat_4d(context(), random(1, 2), 2500, 4, 1, 1));
    expect_as_on_the_cpu(ggml_repeat_4d(context(), random(7, 2), 2100, 2, 3, 1));
}

TEST_F(Ops, GroupNormTakesAShortLastGroupInPlace) {
    expect_as_on_the_cpu(ggml_group_norm_inplace(context(), random(5, 3, 10, 2), 4, 1e-5F));
}

TEST_F(Ops, ArgmaxGivesTheLastOfEqualElements) {
    ggml_tensor* const index = ggml_argmax(context(), tensor({1, 3, 2, 3, 0}));
    ASSERT_EQ(ggml_backend_graph_compute(backend(), graph({index})), GGML_STATUS_SUCCESS);
    int32_t value = 0;
    ggml_backend_tensor_get(index, &value, 0, sizeof(value));
    EXPECT_EQ(value, 3);
    EXPECT_THAT(stats().fallback_ops.snapshot(), IsEmpty());
}

TEST_F(Ops, PoolingTakesWindowsThatStraddleTheChunksOfALongRow) {
    for (const ggml_op_pool kind : {GGML_OP_POOL_AVG, GGML_OP_POOL_MAX}) {
        expect_as_on_the_cpu(ggml_pool_2d(context(), random(3500, 4), kind, 7, 2, 3, 2, 2, 1));
        expect_as_on_the_cpu(ggml_pool_1d(context(), random(3500, 2), kind, 1500, 700, 100));
    }
}

TEST_F(Ops, ResamplingTakesRowsOfSeveralSpans) {
    constexpr uint32_t kAntialiased = uint32_t{GGML_SCALE_MODE_BILINEAR} | GGML_SCALE_FLAG_ANTIALIAS;
    for (const uint32_t mode : {uint32_t{GGML_SCALE_MODE_NEAREST}, uint32_t{GGML_SCALE_MODE_BICUBIC}, kAntialiased}) {
        expect_as_on_the_cpu(ggml_interpolate(context(), random(900, 7, 2), 2100, 3, 3, 2, mode));
    }
}

TEST_F(Ops, AProductAbsorbsAnyActivation) {
    for (const ggml_unary_op op : {GGML_UNARY_OP_SOFTPLUS, GGML_UNARY_OP_EXP, GGML_UNARY_OP_NEG, GGML_UNARY_OP_ELU}) {
        expect_as_on_the_cpu(ggml_unary(context(), ggml_mul_mat(context(), random(16, 37), random(16, 3)), op));
    }
    EXPECT_EQ(stats().commands, 4);
}

TEST_F(Ops, TwoProductsKeepTheClampsOfTheirGate) {
    ggml_tensor* const input = random(16, 3);
    const auto product = [&] { return ggml_mul_mat(context(), random(16, 37), input); };
    expect_as_on_the_cpu(ggml_swiglu_oai(context(), product(), product(), 1.702F, 0.5F));
}

}  // namespace
}  // namespace npu::test
