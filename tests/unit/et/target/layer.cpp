// The steps.
#include "unit/et/target/layer.h"

#include <numeric>

namespace npu::test {
namespace {

Parameters norm_parameters(bool centred) {
    Parameters parameters = {};
    parameters.norm = {1e-5F, centred ? 1U : 0U};
    return parameters;
}

Parameters rope_parameters(RopeMode mode, uint32_t pairs) {
    Parameters parameters = {};
    parameters.rope = {mode, 0, pairs, {}, 0.83F, 0.25F, 1, 3, 0.1F, 1.1F};
    return parameters;
}

TensorId counting(Workbench& bench, uint32_t count, int32_t first) {
    std::vector<int32_t> values(count);
    std::iota(values.begin(), values.end(), first);
    return bench.integers({count}, values);
}

TensorId reshaped(Workbench& bench, TensorId tensor, Shape shape, bool swaps_rows = false) {
    View view = bench.view(tensor);
    std::ranges::transform(shape, view.shape, [](uint32_t extent) { return std::max(extent, 1U); });
    make_dense(view);
    if (swaps_rows) {
        std::swap(view.shape[1], view.shape[2]);
        std::swap(view.stride[1], view.stride[2]);
    }
    return bench.add_view(view);
}

}  // namespace

Build norm(Shape shape, bool centred) {
    return [=](Workbench& bench) {
        const TensorId x = bench.random(Type::F32, shape);
        bench.step(Op::Norm, x, {x, bench.random(Type::F32, {shape[0]}), bench.random(Type::F16, {shape[0]})},
                   norm_parameters(centred));
    };
}

Build gated(Shape shape, Activation which) {
    return [=](Workbench& bench) {
        const TensorId x = bench.random(Type::F32, shape);
        bench.step(Op::Scale, x, {x}, scaling(8, 0.5F));
        bench.step(Op::Glu, x, {x, bench.random(Type::F32, shape)}, activation(which));
    };
}

Build rope(RopeMode mode, Shape shape, uint32_t pairs, int32_t first_position, bool cache) {
    return [=](Workbench& bench) {
        std::vector<float> factors(pairs);
        std::iota(factors.begin(), factors.end(), 1.0F);
        const std::vector<TensorId> sources = {
            bench.random(Type::F32, shape), counting(bench, shape[2], first_position),
            bench.floats(Type::F32, {pairs}, factors), cache ? counting(bench, shape[2], 2) : kAbsent};
        bench.step(Op::Rope, cache ? bench.random(Type::F16, {shape[0] * shape[1], shape[2] + 3}) : sources[0], sources,
                   rope_parameters(mode, pairs));
    };
}

Build layer(Type type, uint32_t tokens) {
    return [=](Workbench& bench) {
        constexpr uint32_t kWidth = 256;
        constexpr uint32_t kHead = 64;
        constexpr uint32_t kHeads = 4;
        constexpr uint32_t kKeys = 64;
        const auto activations = [&] { return bench.random(Type::F32, {kWidth, tokens}); };
        const auto weights = [&] { return bench.weights(type, {kWidth, kWidth}); };
        const auto heads = [&](TensorId tensor, uint32_t rows, bool swaps_rows) {
            return reshaped(bench, tensor, {kHead, kHeads, rows}, swaps_rows);
        };
        const TensorId state = activations();
        const TensorId a = activations();
        const TensorId b = activations();
        const TensorId c = activations();
        const TensorId keys = bench.random(Type::F16, {kWidth, kKeys});
        const TensorId values = bench.random(Type::F16, {kWidth, kKeys});
        const TensorId places = counting(bench, tokens, 5);
        const Parameters turn = rope_parameters(RopeMode::Halves, kHead / 2);
        for (uint32_t repeat = 0; repeat < 2; ++repeat) {
            bench.step(Op::Norm, a, {state}, norm_parameters(false));
            bench.step(Op::MatMul, b, {weights(), a});
            bench.step(Op::MatMul, c, {weights(), a});
            bench.step(Op::Norm, c, {c}, norm_parameters(true));
            bench.step(Op::Unary, b, {b}, activation(Activation::Tanh));  // a portable kernel among the hot ones
            bench.step(Op::Rope, keys, {heads(b, tokens, false), places, kAbsent, places}, turn);
            bench.step(Op::SetRows, values, {c, places});
            bench.step(Op::Attention, heads(b, tokens, false),
                       {heads(a, tokens, true), heads(keys, kKeys, true), heads(values, kKeys, true),
                        bench.random(Type::F16, {kKeys, tokens})},
                       logits(0.125F));
            bench.step(Op::MatMul, a, {weights(), b, kAbsent, weights()}, activation(Activation::Sigmoid));
            bench.step(Op::MatMul, state, {weights(), a, kAbsent, kAbsent, kAbsent, state});
        }
    };
}

}  // namespace npu::test
