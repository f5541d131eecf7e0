// The bytes and the multiply-adds that a trace charges a command with, and the peaks that it holds them against.
#include "runtime/compiler/work.h"

#include <gmock/gmock.h>

#include "runtime/peaks.h"
#include "support/devices.h"
#include "support/samples.h"
#include "support/workbench.h"

namespace npu::test {
namespace {

class WorkOf : public testing::Test, public Workbench {
protected:
    WorkOf() : Workbench(best_device()) {}

    Work of(Op op, TensorId result, const std::vector<TensorId>& sources) {
        return work_of(step(op, result, sources).command, draft.views);
    }
    TensorId f32(Shape shape) { return empty(Type::F32, shape); }
};

TEST_F(WorkOf, AGatedProductCountsBothMatrices) {
    const TensorId matrix = empty(Type::Q8_0, {64, 10});
    const Work work = of(Op::MatMul, f32({10, 3}), {matrix, f32({64, 3}), kAbsent, matrix});
    EXPECT_EQ(work.multiply_adds, 2 * 64 * 10 * 3);
    EXPECT_EQ(work.bytes, 2 * 10 * 2 * 34 + 4 * (64 * 3 + 10 * 3));
    EXPECT_EQ(work.type, Type::Q8_0);
    EXPECT_FALSE(work.is_upper_bound);
}

TEST_F(WorkOf, AProductWithExpertsCountsOnlyThoseThatAreUsed) {
    const Work work = of(Op::MatMul, f32({10, 2}), {empty(Type::F16, {64, 10, 8}), f32({64}), empty(Type::I32, {2})});
    EXPECT_EQ(work.multiply_adds, 2 * 64 * 10);
    EXPECT_EQ(work.bytes, 2 * 64 * 10 * 2 + 4 * (20 + 64 + 2));
    EXPECT_TRUE(work.is_upper_bound);
}

TEST_F(WorkOf, AttentionCountsBothProductsOfEachHead) {
    const Work work = of(Op::Attention, f32({16, 4, 3}),
                         {f32({32, 3, 4}), empty(Type::F16, {32, 50, 2}), empty(Type::F16, {16, 50, 2}), f32({50, 3})});
    EXPECT_EQ(work.multiply_adds, 3 * 4 * 50 * (32 + 16));
    EXPECT_TRUE(work.is_upper_bound);
}

TEST_F(WorkOf, AConvolutionCountsAKernelForEachResult) {
    EXPECT_EQ(of(Op::Convolution, f32({6, 6, 5}), {f32({3, 3, 2, 5}), f32({8, 8, 2})}).multiply_adds, 6 * 6 * 5 * 18);
}

TEST_F(WorkOf, RowsThatArePickedCountAndTheRestOfTheTableDoesNot) {
    const TensorId table = empty(Type::F16, {8, 1000});
    const TensorId picks = empty(Type::I32, {2});
    EXPECT_EQ(of(Op::GetRows, f32({8, 2}), {table, picks}).bytes, 16 * (2 + 4) + 8);
    EXPECT_EQ(of(Op::SetRows, table, {f32({8, 2}), picks}).bytes, 16 * (2 + 4) + 8);
}

TEST(Work, EveryOpMovesSomeBytesAndNoMoreThanItsOperandsHold) {
    for (uint32_t op = 0; op < kOpCount; ++op) {
        Workbench bench(best_device());
        add_sample(bench, static_cast<Op>(op), 0);
        uint64_t held = 0;
        for (const auto& buffer : bench.draft.buffers) {
            held += buffer->size();
        }
        const Work work = work_of(bench.draft.steps[0].command, bench.draft.views);
        EXPECT_GT(work.bytes, 0) << op;
        EXPECT_LE(work.bytes, held) << op;
    }
}

TEST(Peaks, AreMeasuredOnEachThreadAndNarrowTypesAreNoSlower) {
    std::atomic<uint32_t> placed = 0;
    const Limits limits = measure_peaks(2, [&](uint32_t thread) { placed |= 1U << thread; });
    const auto rate = [&](Type type) { return limits.multiply_adds_per_second[static_cast<size_t>(type)]; };
    EXPECT_EQ(placed, 3);
    EXPECT_GT(limits.bytes_per_second, 0);
    EXPECT_GE(rate(Type::Q4_0), rate(Type::Q8_0));
    EXPECT_GE(rate(Type::Q8_0), rate(Type::F16));
    EXPECT_GE(rate(Type::F16), rate(Type::F32));
    EXPECT_THAT(limits.source, testing::HasSubstr("measured on this CPU"));
}

}  // namespace
}  // namespace npu::test
