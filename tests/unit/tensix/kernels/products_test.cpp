// Products and attention: each way of dividing them, each form of their operands, and their edges.
#include <algorithm>

#include "support/devices.h"
#include "targets/tensix/device/matmul/plan.h"
#include "targets/tensix/planner/planner.h"
#include "unit/tensix/kernels/rig.h"

namespace npu::test::tensix {
namespace {

using npu::tensix::device::MatMulPlan;
using Way = MatMulPlan::Way;

/// activation(weights * input + bias + residual), as the fuser makes it.
Build finished_product(Type type, uint32_t depth, uint32_t columns, uint32_t rows) {
    return [=](Workbench& bench) {
        Parameters parameters = {};
        parameters.matmul.activation = Activation::Gelu;
        const std::vector<TensorId> sources = {
            bench.weights(type, {depth, columns}), bench.random(Type::F32, {depth, rows}),  kAbsent, kAbsent,
            bench.random(Type::F32, {columns}),    bench.random(Type::F32, {columns, rows})};
        bench.step(Op::MatMul, bench.empty(Type::F32, {columns, rows}), sources, parameters);
    };
}

Build gated_product(Type type, uint32_t depth, uint32_t columns, uint32_t rows, bool is_gate_constant = true) {
    return [=](Workbench& bench) {
        Parameters parameters = {};
        parameters.matmul.activation = Activation::Silu;
        const std::vector<TensorId> sources = {
            bench.weights(type, {depth, columns}), bench.random(Type::F32, {depth, rows}), kAbsent,
            is_gate_constant ? bench.weights(type, {depth, columns}) : bench.random(type, {depth, columns})};
        bench.step(Op::MatMul, bench.empty(Type::F32, {columns, rows}), sources, parameters);
    };
}

/// The first step sums to -2^-19, all of it from the fourth phase. That is the last place of the second step, whose
/// terms are 16 and -16, so with four phases a Wormhole gives -255 and not 1.
Build cancelling_product(uint32_t rows) {
    return [=](Workbench& bench) {
        constexpr uint32_t kDepth = 64;
        const auto repeated = [&](Type type, uint32_t count, const std::vector<float>& pairs) {
            std::vector<float> values(size_t{count} * kDepth);
            for (size_t row = 0; row < count; ++row) {
                for (size_t i = 0; i < pairs.size(); ++i) {
                    values[row * kDepth + i / 2 * npu::tensix::kFaceSide + i % 2] = pairs[i];
                }
            }
            return bench.floats(type, {kDepth, count}, values);
        };
        const TensorId weights = repeated(Type::F16, 16, {-1 - 0x1p-9F, 1, 4, -4, 1});
        bench.view(weights).constant = 1;
        const TensorId inputs = repeated(Type::F32, rows, {1 + 0x1p-10F, 1 + 0x1p-9F + 0x1p-10F, 4, 4, 1});
        bench.step(Op::MatMul, bench.empty(Type::F32, {16, rows}), {weights, inputs});
    };
}

struct ProductCase {
    Case of;
    Way way;
    bool has_long_chunks = false;
};

std::vector<ProductCase> product_cases() {
    return {
        {{"one_input", product(Type::F16, {1344, 112}, {1344, 1}), kMultiplied}, Way::Broadcast},
        {{"a_few_inputs_and_a_plain_tail", product(Type::F16, {320, 217}, {320, 5}), kMultiplied}, Way::Broadcast},
        {{"one_input_of_block_floats", product(Type::Q8_0, {608, 100}, {608, 1}), kBlockFloats}, Way::Broadcast},
        {{"one_input_and_more_bands_than_dst_holds", product(Type::Q8_0, {96, 6200}, {96, 1}), kBlockFloats},
         Way::Broadcast},
        {{"an_odd_depth", product(Type::F32, {77, 19}, {77, 11}), kMultiplied}, Way::Apart},
        {{"batches", product(Type::BF16, {64, 20, 2, 2}, {64, 9, 4, 2}), kMultiplied}, Way::Apart},
        {{"tiled_batches", product(Type::F16, {64, 32, 3}, {64, 3, 6}), kMultiplied}, Way::Apart},
        {{"halves_as_in_a_convolution", product(Type::F16, {240, 70}, {240, 20}, false, Type::F16), kMultiplied},
         Way::Apart},
        {{"blocks_that_are_not_packed", product(Type::Q4_K, {256, 17}, {256, 2}, false), kMultiplied}, Way::Apart},
        {{"finished_for_one_input", finished_product(Type::F16, 288, 96, 1), 2 * kMultiplied}, Way::Broadcast},
        {{"gated_for_two_inputs", gated_product(Type::F16, 288, 96, 2), 4 * kMultiplied}, Way::Broadcast},
        {{"a_gate_that_is_not_packed", gated_product(Type::Q4_0, 64, 16, 2, false), kBlockFloats}, Way::Apart},
        {{"many_inputs", product(Type::F16, {416, 272}, {416, 150}), kMultiplied}, Way::Together},
        {{"many_inputs_of_block_floats", product(Type::Q4_0, {416, 260}, {416, 140}), kBlockFloats}, Way::Together},
        {{"many_inputs_of_plain_rows", product(Type::BF16, {416, 188}, {416, 123}, false), kMultiplied}, Way::Together},
        {{"finished_for_many_inputs", finished_product(Type::F16, 416, 272, 130), 2 * kMultiplied}, Way::Together},
        {{"weights_that_stay_for_the_next_pass", product(Type::F16, {832, 256}, {832, 400}), kMultiplied},
         Way::Together},
        {{"weights_too_deep_to_stay", product(Type::F16, {4128, 256}, {4128, 130}), kMultiplied}, Way::Together, true},
        {{"gated_for_many_inputs", gated_product(Type::F16, 288, 272, 130), 4 * kMultiplied}, Way::Together},
    };
}

Build attention(const AttentionProblem& problem) {
    return [=](Workbench& bench) { add_attention(bench, problem); };
}

/// The heads of a key are neighbours, as in a host's cache.
void attend_to_a_cache(Workbench& bench) {
    constexpr uint32_t kSize = 64;
    constexpr uint32_t kKeys = 96;
    constexpr uint32_t kHeads = 2;
    constexpr uint32_t kTokens = 3;
    const auto cache = [&] {
        View view = bench.view(bench.random(Type::F16, {kSize, kHeads, 2 * kKeys}));
        std::swap(view.stride[1], view.stride[2]);
        view.shape[1] = kKeys;
        view.shape[2] = kHeads;
        return bench.add_view(view);
    };
    const std::vector<TensorId> sources = {bench.random(Type::F32, {kSize, kTokens, 2 * kHeads}), cache(), cache(),
                                           bench.random(Type::F32, {kKeys, kTokens}),
                                           bench.random(Type::F32, {2 * kHeads})};
    bench.step(Op::Attention, bench.empty(Type::F32, {kSize, 2 * kHeads, kTokens}), sources, logits(0.25F, 8, 5));
}

std::vector<Case> all_cases() {
    // An error in a logit grows with the logit, and adds to that of the second product.
    constexpr double kAttended = 4 * kMultiplied;
    std::vector<Case> cases = {
        {"one_input_whose_sums_cancel", cancelling_product(1), kMultiplied},
        {"inputs_whose_sums_cancel", cancelling_product(20), kMultiplied},
        {"attention_of_one_token",
         attention({.tokens = 1, .keys = 1120, .heads = 2, .key_heads = 1, .unused_keys = 20}), kAttended},
        {"attention_of_many_tokens",
         attention({.tokens = 37, .keys = 530, .heads = 1, .key_heads = 1, .is_causal = false}), kAttended},
        {"attention_of_odd_heads", attention({.tokens = 9, .keys = 23, .heads = 2, .key_size = 40, .value_size = 72}),
         kAttended},
        {"attention_to_floats", attention({.tokens = 2, .keys = 70, .heads = 2, .type = Type::F32, .unused_keys = 3}),
         kAttended},
        {"attention_to_blocks", attention({.tokens = 2, .keys = 19, .heads = 2, .type = Type::Q8_0}), kAttended},
        {"attention_to_a_cache_with_slopes_and_sinks", attend_to_a_cache, kAttended},
    };
    for (const ProductCase& each : product_cases()) {
        cases.push_back(each.of);
    }
    return cases;
}

NPU_TENSIX_CASES(Products, all_cases());

/// Of the first task, with the weights as a card would hold them.
MatMulPlan plan_of(const Build& build) {
    Workbench bench(reference_device());
    build(bench);
    std::vector<npu::tensix::Operand> operands;
    for (const View& view : bench.draft.views) {
        npu::tensix::Operand operand = {.type = view.type, .constant = view.constant};
        std::ranges::copy(view.shape, operand.shape);
        std::ranges::copy(view.stride, operand.stride);
        if (view.constant != 0 && is_quantised(view.type)) {
            operand.layout = npu::tensix::kBlockFloatFaces;
        } else if (view.constant != 0 && view.type == Type::F16) {
            operand.tiling = {0, static_cast<uint32_t>(view.stride[1]), operand.rows() / npu::tensix::kFaceSide};
        }
        operands.push_back(operand);
    }
    const auto tasks = npu::tensix::plan_program({&bench.draft.steps.back().command, 1}, operands, kSmallGrid, 0).tasks;
    return tasks.front().get_plan<MatMulPlan>();
}

TEST(TensixProducts, TakeTheWaysThatTheirCasesAreFor) {
    for (const ProductCase& each : product_cases()) {
        const MatMulPlan plan = plan_of(each.of.build);
        EXPECT_EQ(plan.way, each.way) << each.of.name;
        EXPECT_EQ(plan.way == Way::Together && plan.depth > kLargestBlock, each.has_long_chunks) << each.of.name;
    }
}

}  // namespace
}  // namespace npu::test::tensix
