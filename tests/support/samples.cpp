// The samples.
#include "support/samples.h"

namespace npu::test {
namespace {

constexpr Shape kOdd = {37, 5, 3, 2};

std::vector<int32_t> counting(size_t count, int32_t modulus) {
    std::vector<int32_t> values(count);
    for (size_t i = 0; i < count; ++i) {
        values[i] = static_cast<int32_t>(i * 3 + 1) % modulus;
    }
    return values;
}

Type real_type(uint32_t variant) {
    return static_cast<Type>(variant % (static_cast<uint32_t>(Type::MXFP4) + 1));
}

void add_rope(Workbench& bench, uint32_t variant) {
    Parameters parameters = {};
    parameters.rope = {static_cast<RopeMode>(variant % 5), 2, 12, {3, 3, 4, 2}, 0.7F, 1, 0.5F, 1, 0.2F, 1};
    std::vector<TensorId> sources = {bench.random(Type::F32, {32, 3, 5}), bench.integers({20}, counting(20, 50)),
                                     bench.floats(Type::F32, {12}, std::vector<float>(12, 2))};
    if (variant % 2 == 0) {
        bench.step(Op::Rope, bench.empty(Type::F16, {32, 3, 5}), sources, parameters);
    } else {
        sources.push_back(bench.integers({5}, counting(5, 7)));
        bench.step(Op::Rope, bench.empty(Type::Q8_0, {96, 7}), sources, parameters);
    }
}

void add_matmul(Workbench& bench, uint32_t variant) {
    const Type type = real_type(variant / 4);
    const bool has_experts = variant % 2 == 0;
    const uint32_t columns = variant % 4 < 2 ? 3 : 20;
    const TensorId weights = bench.weights(type, {256, 21, 2});
    const TensorId gate = bench.weights(type, {256, 21, 2});
    const TensorId input = bench.random(Type::F32, {256, has_experts ? 1 : columns, 4});
    const TensorId experts = has_experts ? bench.integers({columns, 4}, counting(size_t{4} * columns, 2)) : kAbsent;
    const TensorId bias = bench.random(Type::F32, {21});
    const TensorId residual = bench.random(Type::F32, {21, columns, 4});
    bench.step(Op::MatMul, bench.empty(Type::F32, {21, columns, 4}), {weights, input, experts, gate, bias, residual},
               activation(Activation::Silu));
}

void add_attention(Workbench& bench, uint32_t variant) {
    const uint32_t tokens = variant % 2 == 0 ? 1 : 15;
    const Type type = variant % 4 < 2 ? Type::F16 : Type::Q4_0;
    std::vector<TensorId> sources = {bench.random(Type::F32, {32, tokens, 4}), bench.random(type, {32, 11, 2}),
                                     bench.random(type, {32, 11, 2}), bench.random(Type::F16, {11, tokens}),
                                     bench.random(Type::F32, {4})};
    if (variant % 3 > 0) {
        sources.push_back(bench.integers({9}, counting(9, 11)));
    }
    if (variant % 3 > 1) {
        sources.push_back(bench.random(Type::F32, {5, 4, tokens}));
        sources.push_back(bench.integers({9, tokens}, counting(size_t{9} * tokens, 5)));
    }
    bench.step(Op::Attention, bench.empty(Type::F32, {32, 4, tokens}), sources, logits(0.2F, 4, 10));
}

void add_im2col(Workbench& bench, uint32_t variant) {
    Parameters parameters = {};
    const bool planar = variant % 2 == 0;
    parameters.im2col = {{2, 1}, {1, 1}, {1, 2}, {3, planar ? 2U : 1U}, planar ? 1U : 0U};
    const TensorId image = bench.random(Type::F32, planar ? Shape{9, 6, 3, 2} : Shape{9, 3, 2});
    bench.step(Op::Im2col, bench.empty(Type::F16, planar ? Shape{18, 5, 6, 2} : Shape{9, 5, 2}), {image}, parameters);
}

}  // namespace

void add_sample(Workbench& bench, Op op, uint32_t variant) {
    const auto floats = static_cast<Type>(variant % 3);
    const auto add = [&](Type type, Shape shape, const std::vector<TensorId>& sources,
                         const Parameters& parameters = {}) {
        bench.step(op, bench.empty(type, shape), sources, parameters);
    };
    const auto odd = [&] { return bench.random(floats, kOdd); };
    switch (op) {
    case Op::Copy: add(floats, {512, 3}, {bench.random(real_type(variant), {256, 2, 3})}); break;
    case Op::Binary:
        add(floats, kOdd, {odd(), bench.random(Type::F32, {37, 1, 3})},
            arithmetic(static_cast<Arithmetic>(variant % 4)));
        break;
    case Op::Unary: add(floats, kOdd, {odd()}, activation(static_cast<Activation>(variant % 8))); break;
    case Op::Scale:
    case Op::Clamp: add(floats, kOdd, {odd()}, scaling(-0.5F, 0.25F)); break;
    case Op::Fill: add(floats, kOdd, {}, scaling(3)); break;
    case Op::Glu: add(floats, kOdd, {odd(), odd()}, activation(Activation::Gelu)); break;
    case Op::Norm:
        add(floats, kOdd, {odd(), bench.random(Type::F32, {37}), bench.random(Type::F32, {37, 5})}, scaling(1e-5F));
        break;
    case Op::SumRows: add(floats, {1, 5, 3, 2}, {odd()}); break;
    case Op::SoftMax:
        add(Type::F32, kOdd, {odd(), bench.random(Type::F16, {37, 5}), bench.random(Type::F32, {3})}, logits(1, 8));
        break;
    case Op::Rope: add_rope(bench, variant); break;
    case Op::GetRows:
        add(floats, {256, 5, 2},
            {bench.weights(real_type(variant), {256, 17, 2}), bench.integers({5, 2}, counting(10, 17))});
        break;
    case Op::SetRows:
        add(variant % 2 == 0 ? Type::F16 : Type::Q4_0, {64, 7, 2},
            {bench.random(floats, {64, 5, 2}), bench.integers({5}, counting(5, 7))});
        break;
    case Op::MatMul: add_matmul(bench, variant); break;
    case Op::Attention: add_attention(bench, variant); break;
    case Op::Im2col: add_im2col(bench, variant); break;
    case Op::Argsort: add(Type::I32, kOdd, {bench.random(Type::F32, kOdd)}); break;
    case Op::TopK: add(Type::I32, {7, 5, 3, 2}, {bench.random(Type::F32, kOdd)}); break;
    }
}

}  // namespace npu::test
