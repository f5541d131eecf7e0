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

void add_rope(Workbench& bench, Op op, uint32_t variant) {
    Parameters parameters = {};
    parameters.rope = {static_cast<RopeMode>(variant % 5), 2, 12, {3, 3, 4, 2}, 0.7F, 1, 0.5F, 1, 0.2F, 1};
    std::vector<TensorId> sources = {bench.random(Type::F32, {32, 3, 5}), bench.integers({20}, counting(20, 50)),
                                     bench.floats(Type::F32, {12}, std::vector<float>(12, 2))};
    if (variant % 2 == 0 || op == Op::InverseRope) {
        bench.step(op, bench.empty(Type::F16, {32, 3, 5}), sources, parameters);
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
    constexpr std::array<Shape, 3> kImages = {{{9, 3, 2}, {9, 6, 3, 2}, {9, 6, 4, 6}}};
    constexpr std::array<Shape, 3> kResults = {{{9, 5, 2}, {18, 5, 6, 2}, {36, 5, 6, 6}}};
    const uint32_t axes = 1 + variant % 3;
    bench.step(Op::Im2col, bench.empty(Type::F16, kResults.at(axes - 1)),
               {bench.random(Type::F32, kImages.at(axes - 1))},
               {.im2col = {{2, 1, 2}, {1, 1, 1}, {1, 2, 1}, {3, axes > 1 ? 2U : 1U, axes > 2 ? 2U : 1U}, axes}});
}

void add_resample(Workbench& bench, uint32_t variant) {
    const bool grows = variant % 3 != 0;
    const Shape shape = grows ? Shape{50, 7, 4, 2} : Shape{17, 3, 3, 1};
    Parameters parameters = {.resample = {static_cast<Filter>(variant % 4), {}, variant % 8 < 4 ? 0.5F : 0}};
    for (uint32_t d = 0; d < kDimensions; ++d) {
        parameters.resample.scale[d] = static_cast<float>(shape[d]) / static_cast<float>(kOdd[d]);
    }
    bench.step(Op::Resample, bench.empty(Type::F32, shape), {bench.random(Type::F32, kOdd)}, parameters);
}

/// Some indices of each kind are out of range. The result has infinities, which no other sample's has.
void add_sparse_mask(Workbench& bench, uint32_t variant) {
    const auto type = static_cast<Type>(variant % 3);
    const TensorId mask = bench.random(type, {37, 5});
    const TensorId picks = bench.integers({4, 5, 3, 2}, counting(120, 11));
    const TensorId scores = variant % 2 == 0 ? bench.random(Type::F32, {9, 5, 3, 2}) : kAbsent;
    const TensorId blocks = variant % 4 < 2 ? bench.integers({3, 9}, counting(27, 41)) : kAbsent;
    const TensorId extras = variant % 8 < 4 ? bench.integers({2, 5, 3, 2}, counting(60, 41)) : kAbsent;
    bench.step(Op::SparseMask, bench.empty(type, kOdd), {mask, picks, scores, blocks, extras});
}

void add_streams(Workbench& bench, Op op, uint32_t variant) {
    const auto type = static_cast<Type>(variant % 3);
    const uint32_t form = variant % 2;
    const auto random = [&](Shape shape) { return bench.random(Type::F32, shape); };
    if (op == Op::MergeStreams) {
        bench.step(op, bench.empty(type, {300, 5}),
                   {bench.random(type, {300, 3, 5}), random(form == 1 ? Shape{300, 3, 5} : Shape{3, 5})},
                   {.merge = {0.5F, form}});
    } else if (op == Op::MixStreams) {
        bench.step(op, bench.empty(type, {300, 3, 5}),
                   {random({300, 5}), bench.random(type, {300, 3, 5}), random({3, 5}),
                    form == 1 ? random({3, 3, 5}) : kAbsent});
    } else {
        const uint32_t size = 3 + form;
        bench.step(op, bench.empty(type, {size, size, 21}),
                   {random({size * size, 21}), random({1}), random({size * size})},
                   {.sinkhorn = {1e-6F, 1 + variant % 4}});
    }
}

/// From `low` to `high`, in no order.
TensorId spread(Workbench& bench, Type type, Shape shape, float low, float high) {
    const TensorId tensor = bench.empty(type, shape);
    const uint32_t* const extents = bench.view(tensor).shape;
    std::vector<float> values(size_t{extents[0]} * extents[1] * extents[2] * extents[3]);
    for (float& value : values) {
        value = low + (high - low) * static_cast<float>(bench.generator() >> 8) * 0x1p-24F;
    }
    bench.write(tensor, values);
    return tensor;
}

void add_unary(Workbench& bench, uint32_t variant) {
    const auto type = static_cast<Type>(variant % 3);
    const auto which = static_cast<Activation>(variant % kActivationCount);
    const float low = which == Activation::SquareRoot || which == Activation::Logarithm ? 0.01F : -4;
    const TensorId input = spread(bench, type, kOdd, low, 4);
    bench.step(Op::Unary, bench.empty(type, kOdd), {input}, activation(which));
}

void add_concatenate(Workbench& bench, uint32_t variant) {
    Parameters parameters = {};
    parameters.dimension = variant % kDimensions;
    const bool has_blocks = variant % 5 == 4;
    const Type type = has_blocks ? Type::Q8_0 : static_cast<Type>(variant % 3);
    const Shape front = has_blocks ? Shape{64, 5, 3, 2} : kOdd;
    Shape back = front;
    Shape both = front;
    back[parameters.dimension] *= 2;
    both[parameters.dimension] *= 3;
    bench.step(Op::Concatenate, bench.empty(type, both), {bench.random(type, front), bench.random(type, back)},
               parameters);
}

void add_pad(Workbench& bench, uint32_t variant) {
    const auto type = static_cast<Type>(variant % 3);
    Parameters parameters = {};
    parameters.pad = {{3, 1, 0, 1}, variant % 2};
    const Shape padded = variant % 4 < 2 ? Shape{45, 7, 4, 3} : Shape{1101, 2, 1, 2};
    bench.step(Op::Pad, bench.empty(type, padded), {bench.random(type, kOdd)}, parameters);
}

void add_solve(Workbench& bench, uint32_t variant) {
    const Shape shape = {variant % 2 == 0 ? 48U : 21U, 6, 5, 2};
    bench.step(Op::SolveTriangular, bench.empty(Type::F32, shape),
               {spread(bench, Type::F32, {6, 6, 5, 2}, 0.5F, 1), bench.random(Type::F32, shape)});
}

void add_convolution(Workbench& bench, uint32_t variant) {
    const uint32_t stride = 1 + variant % 2;
    Parameters parameters = {};
    parameters.convolution = {{stride, 2}, {2, 1}, {2, 1}};
    bench.step(Op::Convolution, bench.empty(Type::F32, {36 / stride + 1, 3, 4, 2}),
               {bench.random(static_cast<Type>(variant % 3), {3, 2, 3, 4}), bench.random(Type::F32, kOdd)}, parameters);
}

/// Heads that are whole lines, that share lines among them, and that end inside one.
void add_recurrence(Workbench& bench, Op op, uint32_t variant) {
    constexpr uint32_t kHeads = 4;
    constexpr uint32_t kTokens = 3;
    constexpr uint32_t kSequences = 2;
    const uint32_t size = std::array{32U, 12U, 5U}[variant % 3];
    const uint32_t key = op == Op::SelectiveScan ? 19 : size;
    const uint32_t decays = variant % 2 == 0 ? 1 : key;
    const bool is_wkv = op == Op::Wkv6 || op == Op::Wkv7 || op == Op::GatedLinear;
    const auto for_each_token = [&](uint32_t elements, uint32_t heads) {
        return bench.random(Type::F32, {elements, heads, kTokens, kSequences});
    };
    std::vector<TensorId> sources = {bench.random(Type::F32, {key, size, kHeads, kSequences}),
                                     for_each_token(size, kHeads), for_each_token(key, is_wkv ? kHeads : 2),
                                     for_each_token(key, is_wkv ? kHeads : 2)};
    if (op == Op::SelectiveScan) {
        sources.insert(sources.end(),
                       {bench.random(Type::F32, {decays, kHeads}),
                        bench.random(Type::F32, {kHeads, kTokens, kSequences}), bench.integers({kSequences}, {1, 0})});
    } else if (op == Op::GatedDelta) {
        sources.insert(sources.end(), {for_each_token(decays, kHeads), for_each_token(1, kHeads)});
    } else if (op == Op::GatedLinear) {
        sources.push_back(for_each_token(key, kHeads));
    } else if (op == Op::Wkv6) {
        sources.insert(sources.end(), {for_each_token(key, kHeads), bench.random(Type::F32, {key, kHeads})});
    } else {
        sources.insert(sources.end(),
                       {for_each_token(key, kHeads), for_each_token(key, kHeads), for_each_token(key, kHeads)});
    }
    Parameters parameters = {};
    parameters.recurrence = {is_wkv ? 1 : 1 + variant % 4, variant / 2 % 2, 0.25F};
    const uint32_t rows = (kTokens + parameters.recurrence.snapshots * key) * kSequences;
    bench.step(op, bench.empty(Type::F32, {size * kHeads, rows}), sources, parameters);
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
    case Op::Unary: add_unary(bench, variant); break;
    case Op::Scale:
    case Op::LeakyRelu:
    case Op::Clamp: add(floats, kOdd, {odd()}, scaling(-0.5F, 0.25F)); break;
    case Op::Ramp:
    case Op::Fill: add(floats, kOdd, {}, scaling(3)); break;
    case Op::Glu: add(floats, kOdd, {odd(), odd()}, activation(Activation::Gelu)); break;
    case Op::Norm:
        add(floats, kOdd, {odd(), bench.random(Type::F32, {37}), bench.random(Type::F32, {37, 5})}, scaling(1e-5F));
        break;
    case Op::Mean:
    case Op::SumRows: add(floats, {1, 5, 3, 2}, {odd()}); break;
    case Op::SoftMax:
        add(Type::F32, kOdd, {odd(), bench.random(Type::F16, {37, 5}), bench.random(Type::F32, {3})}, logits(1, 8));
        break;
    case Op::InverseRope:
    case Op::Rope: add_rope(bench, op, variant); break;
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
    case Op::ClampedGlu: add(floats, kOdd, {odd(), odd()}, {.clamped_glu = {1.702F, 0.5F, 1}}); break;
    case Op::CumulativeSum: add(floats, kOdd, {odd()}); break;
    case Op::L2Norm: add(floats, kOdd, {odd()}, {.epsilon = 1e-6F}); break;
    case Op::GroupNorm:
        add(floats, {12, 2, 11, 2}, {bench.random(floats, {12, 2, 11, 2})}, {.group_norm = {1e-5F, 2 + variant % 2}});
        break;
    case Op::Concatenate: add_concatenate(bench, variant); break;
    case Op::Pad: add_pad(bench, variant); break;
    case Op::Band: add(floats, kOdd, {odd()}, {.band = {-1, static_cast<int32_t>(variant)}}); break;
    case Op::Overlay:
        add(floats, {3001}, {bench.random(floats, {3001}), odd()}, {.overlay = {810, {41, 301, 1003}}});
        break;
    case Op::SolveTriangular: add_solve(bench, variant); break;
    case Op::Convolution: add_convolution(bench, variant); break;
    case Op::ShortConvolution:
        add(Type::F32, {85, 5, 2}, {bench.random(Type::F32, {8, 85, 2}), bench.random(Type::F32, {4, 85})});
        break;
    case Op::SelectiveScan:
    case Op::GatedDelta:
    case Op::GatedLinear:
    case Op::Wkv6:
    case Op::Wkv7: add_recurrence(bench, op, variant); break;
    case Op::Argmax: add(Type::I32, {1, 21, 3}, {bench.random(Type::F32, {37, 21, 3})}); break;
    case Op::AddRows:
        add(floats, kOdd, {odd(), bench.random(floats, {37, 7}), bench.integers({5, 3}, counting(15, 7))});
        break;
    case Op::Xielu: add(floats, kOdd, {odd()}, {.xielu = {0.8F, 0.7F, 0.5F, -0.1F}}); break;
    case Op::DepthwiseConvolution:
        add(Type::F32, {19, 3, 3, 2}, {bench.random(floats, {3, 2, 1, 3}), bench.random(Type::F32, kOdd)},
            {.convolution = {{1 + variant % 2, 2}, {2, 1}, {2, 1}}});
        break;
    case Op::VolumeConvolution:
        add(Type::F32, {19, 3, 3, 6}, {bench.random(floats, {3, 2, 2, 6}), bench.random(Type::F32, {37, 5, 3, 4})},
            {.volume = {{{1 + variant % 2, 2}, {2, 1}, {2, 1}}, 2, 1, 1, 2}});
        break;
    case Op::Pool:
        add(floats, {19, 3, 3, 2}, {odd()}, {.pool = {static_cast<Pooling>(variant / 2 % 3), {3, 2}, {2, 2}, {1, 1}}});
        break;
    case Op::Resample: add_resample(bench, variant); break;
    case Op::ScoreKeys:
        add(floats, {37, 5, 1, 2},
            {bench.random(Type::F32, {256, 3, 5, 2}), bench.random(real_type(variant), {256, 1, 37, 2}),
             bench.random(Type::F32, {3, 5, 1, 2}), bench.random(Type::F16, {37, 5})});
        break;
    case Op::SparseMask: add_sparse_mask(bench, variant); break;
    case Op::MergeStreams:
    case Op::MixStreams:
    case Op::Sinkhorn: add_streams(bench, op, variant); break;
    case Op::OuterProduct:
        add(floats, {256, 7, 4}, {bench.random(real_type(variant), {256, 5, 2}), bench.random(Type::F32, {7, 5, 4})});
        break;
    case Op::Sinusoid: add(floats, kOdd, {odd()}, {.is_cosine = variant % 2}); break;
    case Op::Reflect: add(floats, {76, 5, 3}, {bench.random(floats, {37, 5, 3})}, {.pad = {{3}, 0}}); break;
    case Op::OverlapAdd: add(floats, {1100, 3}, {bench.random(floats, {21, 370})}, {.frames = {3, variant}}); break;
    case Op::TransposedConvolution:
        add(floats, {1114, 3}, {bench.random(floats, {7, 3, 5}), bench.random(Type::F32, {370, 5})},
            {.frames = {1 + variant % 4, 0}});
        break;
    }
}

}  // namespace npu::test
