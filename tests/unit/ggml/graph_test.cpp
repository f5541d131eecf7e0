// Graphs through ggml's public interface.
#include <ggml-impl.h>
#include <gmock/gmock.h>

#include "support/devices.h"
#include "unit/ggml/session.h"

namespace npu::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;
using testing::Pair;

class Graphs : public testing::Test, public Session {
protected:
    explicit Graphs(const Settings& settings = {}) : Session({best_device(settings)}) {}

    ggml_status compute(ggml_cgraph* graph) { return ggml_backend_graph_compute(backend(), graph); }
    bool supports(const ggml_tensor* node) { return ggml_backend_dev_supports_op(device(), node); }

    ggml_tensor* norm() { return ggml_rms_norm(context(), tensor({2, 2}), 0); }
};

TEST_F(Graphs, FuseAValueThatOnlyTheNextOpReads) {
    ggml_tensor* const scale = tensor({3, 5});
    ggml_tensor* const result = ggml_mul(context(), norm(), scale);
    ASSERT_EQ(compute(graph({result})), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(result), ElementsAre(3, 5));
    EXPECT_EQ(stats().commands, 1);
    EXPECT_THAT(stats().ops.snapshot(), ElementsAre(Pair("MUL", 1), Pair("RMS_NORM", 1)));
}

TEST_F(Graphs, KeepAValueThatIsAnOutput) {
    ggml_tensor* const kept = norm();
    ggml_set_output(kept);
    ASSERT_EQ(compute(graph({ggml_mul(context(), kept, tensor({3, 5}))})), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(kept), Each(1));
}

TEST_F(Graphs, KeepAValueThatALaterPartOfTheGraphReadsThroughAView) {
    ggml_tensor* const kept = norm();
    ggml_tensor* const scaled = ggml_mul(context(), kept, tensor({3, 5}));
    ggml_tensor* const result = ggml_add(context(), scaled, ggml_view_1d(context(), kept, 1, 0));
    ggml_cgraph* const whole = graph({result});
    ggml_cgraph first = *whole;
    first.n_nodes = 2;
    ASSERT_EQ(compute(&first), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(kept), Each(1));
    EXPECT_THAT(values_of(scaled), ElementsAre(3, 5));
}

TEST_F(Graphs, KeepAValueThatIsWrittenInPlace) {
    ggml_tensor* const state = tensor({2, 2});
    ggml_tensor* const scale = tensor({3, 5});
    ASSERT_EQ(compute(graph({ggml_mul(context(), ggml_rms_norm_inplace(context(), state, 0), scale)})),
              GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(state), Each(1));
}

TEST_F(Graphs, FuseARopeWithItsCacheWrite) {
    ggml_tensor* const cache = tensor({9, 9, 9, 9}, 2);
    ggml_tensor* const position = indices({1});
    ggml_tensor* const rotated = ggml_rope(context(), tensor({1, 0}), position, 2, 0);
    ggml_tensor* const rows = ggml_view_2d(context(), rotated, 2, 1, rotated->nb[2], 0);
    ASSERT_EQ(compute(graph({ggml_set_rows(context(), cache, rows, position)})), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(cache), ElementsAre(9, 9, FloatNear(0.5403023F, 1e-6F), FloatNear(0.841471F, 1e-6F)));
    EXPECT_EQ(stats().commands, 1);
}

TEST_F(Graphs, ArePatchedWhenOnlyAnOffsetMoves) {
    ggml_tensor* const values = tensor({1, 1, 1});
    for (size_t i = 0; i < 3; ++i) {
        ggml_tensor* const part = ggml_view_1d(context(), values, 3 - static_cast<int64_t>(i), i * sizeof(float));
        ASSERT_EQ(compute(graph({ggml_scale_inplace(context(), part, 2)})), GGML_STATUS_SUCCESS);
    }
    EXPECT_THAT(values_of(values), ElementsAre(2, 4, 8));
    EXPECT_EQ(stats().programs_built, 1);
    EXPECT_EQ(stats().programs_patched, 2);
}

TEST_F(Graphs, SkipNodesThatAreNotToBeComputed) {
    ggml_tensor* const value = tensor({1});
    ggml_tensor* const doubled = ggml_scale_inplace(context(), value, 2);
    ggml_cgraph* const whole = graph({doubled});
    doubled->flags &= ~GGML_TENSOR_FLAG_COMPUTE;
    ASSERT_EQ(compute(whole), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(value), ElementsAre(1));
}

TEST_F(Graphs, DeclineAnUnknownOpTypeParameterOrSource) {
    ggml_tensor* const x = ggml_new_tensor_1d(context(), GGML_TYPE_F32, 256);
    ggml_tensor* const scaled = ggml_scale(context(), x, 2);
    ASSERT_TRUE(supports(scaled));
    EXPECT_THAT(stats().refused_ops.snapshot(), IsEmpty());
    scaled->op_params[7] = 1;
    EXPECT_FALSE(supports(scaled));
    scaled->op_params[7] = 0;
    scaled->src[3] = x;
    EXPECT_FALSE(supports(scaled));
    EXPECT_FALSE(supports(ggml_mul_mat(context(), ggml_new_tensor_1d(context(), GGML_TYPE_Q8_K, 256), x)));
    EXPECT_FALSE(supports(ggml_acc(context(), x, x, 1024, 1024, 1024, 0)));
    EXPECT_THAT(stats().refused_ops.snapshot(), ElementsAre(Pair("ACC", 1), Pair("MUL_MAT", 1), Pair("SCALE", 2)));
}

TEST_F(Graphs, FallBackForAnOpThatIsHandedOverUnasked) {
    ggml_tensor* const doubled = ggml_scale(context(), tensor({1, 2, 3}), 2);
    ggml_tensor* const result = ggml_scale(context(), ggml_acc(context(), doubled, tensor({10}), 4, 4, 4, 4), -1);
    ASSERT_EQ(compute(graph({result})), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(result), ElementsAre(-2, -14, -6));
    EXPECT_THAT(stats().fallback_ops.snapshot(), ElementsAre(Pair("ACC", 1)));
    EXPECT_THAT(stats().ops.snapshot(), ElementsAre(Pair("SCALE", 2)));
}

TEST_F(Graphs, FailIfATensorLiesOutsideItsBuffer) {
    ggml_tensor* const input = tensor({1, 2});
    ggml_cgraph* const whole = graph({ggml_scale(context(), input, 2)});
    input->data = static_cast<char*>(input->data) + 124;
    testing::internal::CaptureStderr();
    EXPECT_EQ(compute(whole), GGML_STATUS_FAILED);
    EXPECT_EQ(testing::internal::GetCapturedStderr(),
              "ggml-npu: HOST0 cannot run SCALE: a tensor lies outside its buffer\n");
}

TEST_F(Graphs, GiveNanForAnIndexOutOfRangeAndFailTheNextComputeOnly) {
    ggml_tensor* const table = tensor({1, 2, 3, 4}, 2);
    ggml_tensor* const wrong = ggml_get_rows(context(), table, indices({0, 2}));
    ggml_tensor* const right = ggml_get_rows(context(), table, indices({1}));
    testing::internal::CaptureStderr();
    compute(graph({wrong}));
    EXPECT_THAT(values_of(wrong), Each(IsNan()));
    EXPECT_EQ(compute(graph({right})), GGML_STATUS_FAILED);
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("HOST0 in GET_ROWS: an index is out of range"));
    EXPECT_EQ(compute(graph({right})), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(right), ElementsAre(3, 4));
}

class SynchronousGraphs : public Graphs {
protected:
    SynchronousGraphs() : Graphs(parse_settings({"GGML_NPU_SYNC=1"})) {}
};

TEST_F(SynchronousGraphs, FailThemselvesAndLeaveTheRestOfACacheAlone) {
    ggml_tensor* const cache = tensor({1, 2, 3, 4}, 2);
    ggml_tensor* const row = tensor({7, 8});
    EXPECT_EQ(compute(graph({ggml_set_rows(context(), cache, row, indices({-1}))})), GGML_STATUS_FAILED);
    EXPECT_THAT(values_of(cache), ElementsAre(1, 2, 3, 4));
    EXPECT_EQ(compute(graph({ggml_set_rows(context(), cache, row, indices({1}))})), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(cache), ElementsAre(1, 2, 7, 8));
}

TEST_F(Graphs, GetNullForAnAllocationThatFails) {
    for (const size_t size : {size_t{1} << 50, SIZE_MAX}) {
        testing::internal::CaptureStderr();
        EXPECT_EQ(ggml_backend_alloc_buffer(backend(), size), nullptr);
        EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("HOST0 cannot allocate"));
    }
}

}  // namespace
}  // namespace npu::test
