// The problems.
#include "support/problems.h"

#include <cmath>

namespace npu::test {

std::vector<float> run_and_read(const std::shared_ptr<Device>& device, const Build& build) {
    Workbench bench(device);
    build(bench);
    EXPECT_EQ(bench.run(), FenceState::Done);
    return bench.read(bench.draft.steps.back().command.destination);
}

Build product(Type type, Shape weights, Shape input, bool constant, Type input_type) {
    return [=](Workbench& bench) {
        const TensorId matrix = constant ? bench.weights(type, weights) : bench.random(type, weights);
        const TensorId columns = bench.random(input_type, input);
        bench.step(Op::MatMul, bench.empty(Type::F32, {weights[1], input[1], input[2], input[3]}), {matrix, columns});
    };
}

void add_attention(Workbench& bench, const AttentionProblem& of) {
    constexpr uint32_t kBatches = 2;
    const uint32_t used = of.keys - of.unused_keys;
    std::vector<float> mask;
    for (uint32_t token = 0; token < of.tokens; ++token) {
        for (uint32_t key = 0; key < of.keys; ++key) {
            mask.push_back(key + of.tokens > used + token ? -INFINITY : 0);
        }
    }
    std::vector<int32_t> rows;
    rows.reserve(size_t{kBatches} * of.keys);
    for (uint32_t i = 0; i < kBatches * of.keys; ++i) {
        rows.push_back(i % 7 == 3 ? -1 : static_cast<int32_t>(i * 5 % used));
    }
    const std::vector<TensorId> sources = {bench.random(Type::F32, {of.key_size, of.tokens, of.heads, kBatches}),
                                           bench.random(of.type, {of.key_size, of.keys, of.key_heads, kBatches}),
                                           bench.random(of.type, {of.value_size, of.keys, of.key_heads, kBatches}),
                                           of.is_causal ? bench.floats(Type::F16, {of.keys, of.tokens}, mask) : kAbsent,
                                           kAbsent,
                                           of.has_rows ? bench.integers({of.keys, kBatches}, rows) : kAbsent};
    for (const TensorId cache : {sources[1], sources[2]}) {
        const View& view = bench.view(cache);
        bench.buffer_of(cache)->fill(
            {used * view.stride[1], of.unused_keys * view.stride[1], uint64_t{of.key_heads} * kBatches, view.stride[2]},
            kPoison);
    }
    bench.step(Op::Attention, bench.empty(Type::F32, {of.value_size, of.heads, of.tokens, kBatches}), sources,
               logits(0.5F));
}

}  // namespace npu::test
