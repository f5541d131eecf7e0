// Lays out the trial's tensors, and lists its commands. Each family comes with whole vectors and with a tail.
#include "targets/hexagon/floats/trial.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>

#include "runtime/block_scales.h"
#include "runtime/compiler/barriers.h"
#include "runtime/compiler/validator.h"
#include "runtime/error.h"
#include "runtime/memory/range.h"

namespace npu::hexagon {
namespace {

using Shape = std::array<uint32_t, kDimensions>;

// HVX rounds its floats in its own way. Where a value is narrowed next, that can move it by a whole step.
constexpr float kOfFloats = 1e-4F;
constexpr float kOfHalves = 4e-3F;
constexpr float kOfBytes = 2e-2F;  // also of BF16, which has 8 bits

constexpr uint64_t kAlignment = 128;

class Builder {
public:
    uint32_t empty(Type type, Shape shape) {
        View view = {.type = type, .offset = (trial_.bytes.size() + kAlignment - 1) / kAlignment * kAlignment};
        std::ranges::transform(shape, view.shape, [](uint32_t extent) { return std::max(extent, 1U); });
        make_dense(view);
        trial_.bytes.resize(extent_of(view).end);
        trial_.views.push_back(view);
        return static_cast<uint32_t>(trial_.views.size() - 1);
    }

    /// `value(i)` gives element i, in the type's own bits.
    template <class Value>
    uint32_t tensor(Type type, Shape shape, Value value) {
        const uint32_t view = empty(type, shape);
        uint32_t index = 0;
        for (uint64_t at = trial_.views[view].offset; at < trial_.bytes.size(); at += sizeof(value(0))) {
            const auto element = value(index++);
            std::memcpy(&trial_.bytes[at], &element, sizeof(element));
        }
        return view;
    }

    uint32_t floats(Shape shape, float low = -1, float high = 1) {
        return tensor(Type::F32, shape, [&](uint32_t) { return low + (high - low) * uniform(); });
    }

    /// Each block of 32 rounds to bytes with no loss, so that a product's result shows its arithmetic alone.
    uint32_t inputs(Shape shape) {
        return tensor(Type::F32, shape, [&](uint32_t i) {
            return i % 32 == 5 ? 1 : (static_cast<float>(generator_() % 255) - 127) / 127;
        });
    }

    /// Of either sign, and below 1. One in 15 is subnormal.
    uint32_t halves(Shape shape) {
        return tensor(Type::F16, shape, [&](uint32_t) { return half(static_cast<uint32_t>(generator_() % 15)); });
    }

    /// Row r lets its first `open` + r columns through, and has -infinity in the others.
    uint32_t mask(uint32_t columns, uint32_t rows, uint32_t open) {
        constexpr uint16_t kMinusInfinity = 0xfc00;
        return tensor(Type::F16, {columns, rows},
                      [&](uint32_t i) { return i % columns < open + i / columns ? uint16_t{0} : kMinusInfinity; });
    }

    uint32_t indices(uint32_t count, uint32_t modulus) {
        return tensor(Type::I32, {count}, [&](uint32_t i) { return (3 * i + 1) % modulus; });
    }

    /// Any codes. Wherever a format keeps its scales, they are finite and alike.
    uint32_t weights(Type type, Shape shape) {
        constexpr uint32_t kSmallExponent = 8;  // a half of about 0.01
        constexpr uint8_t kMxScale = 122;       // 2^-5
        const uint32_t view = type == Type::F32 ? floats(shape) : tensor(type, shape, [&](uint32_t) { return byte(); });
        const uint32_t block = traits(type).bytes;
        for (uint64_t at = trial_.views[view].offset; at < trial_.bytes.size(); at += block) {
            for (const size_t offset : places_of_halves(type)) {
                const uint16_t scale = half(kSmallExponent);
                std::memcpy(&trial_.bytes[at + offset], &scale, sizeof(scale));
            }
            if (type == Type::MXFP4) {
                trial_.bytes[at] = std::byte{kMxScale};
            }
        }
        trial_.views[view].constant = 1;
        return view;
    }

    /// Returns the destination. One that is not F32 is widened for the comparison.
    uint32_t add(const std::string& name, Op op, Type type, Shape shape, const std::vector<uint32_t>& sources,
                 const Parameters& parameters = {}, float tolerance = kOfFloats) {
        const uint32_t destination = add_command(op, empty(type, shape), sources, parameters);
        const uint32_t widened =
            type == Type::F32 ? destination : add_command(Op::Copy, empty(Type::F32, shape), {destination}, {});
        const float of_type = type == Type::F16 ? kOfHalves : kOfBytes;
        trial_.results.push_back({name, widened, type == Type::F32 ? tolerance : of_type});
        return destination;
    }

    Trial finish() {
        const std::array<uint64_t, 1> sizes = {trial_.bytes.size()};
        for (size_t i = 0; i < trial_.commands.size(); ++i) {
            const char* refusal = check_command(trial_.commands[i], trial_.views);
            refusal = refusal != nullptr ? refusal : check_bounds(trial_.commands[i], trial_.views, sizes);
            if (refusal != nullptr) {
                throw Error("command {} of the check is invalid: {}", i, refusal);
            }
        }
        place_barriers(trial_.commands, trial_.views);
        return std::move(trial_);
    }

private:
    uint32_t add_command(Op op, uint32_t destination, const std::vector<uint32_t>& sources,
                         const Parameters& parameters) {
        Command command = {.op = op, .destination = destination, .parameters = parameters};
        std::ranges::copy(sources, command.source);
        trial_.commands.push_back(command);
        return destination;
    }

    float uniform() { return static_cast<float>(generator_() >> 8) * 0x1p-24F; }
    uint8_t byte() { return static_cast<uint8_t>(generator_()); }
    uint16_t half(uint32_t exponent) { return static_cast<uint16_t>((generator_() & 0x83ff) | exponent << 10); }

    Trial trial_;
    std::mt19937 generator_{1};  // NOLINT(cert-msc51-cpp): the same data for both libraries
};

void add_rows(Builder& to, uint32_t length) {
    const Shape shape = {length, 3};
    const uint32_t x = to.floats(shape, -4, 4);
    const uint32_t positive = to.floats(shape, 0.01F, 4);
    const uint32_t row = to.floats({length});
    const auto add = [&](const char* name, Op op, const std::vector<uint32_t>& sources, const Parameters& parameters) {
        to.add(name, op, Type::F32, shape, sources, parameters);
    };
    for (const Arithmetic which : {Arithmetic::Add, Arithmetic::Subtract, Arithmetic::Multiply, Arithmetic::Divide}) {
        add(which == Arithmetic::Divide ? "a division" : "arithmetic", Op::Binary, {x, positive},
            {.arithmetic = which});
    }
    for (uint32_t number = 0; number < kActivationCount; ++number) {
        const auto which = static_cast<Activation>(number);
        const bool needs_positive = which == Activation::SquareRoot || which == Activation::Logarithm;
        add("an activation", Op::Unary, {needs_positive ? positive : x}, {.activation = which});
    }
    add("scaling", Op::Scale, {x}, {.scale = {-0.3F, 0.25F}});
    add("an activation", Op::LeakyRelu, {x}, {.slope = 0.1F});
    add("an activation", Op::Xielu, {x}, {.xielu = {0.8F, 0.7F, 0.5F, -0.1F}});
    add("a ramp", Op::Ramp, {}, {.scale = {0.3F, -2}});
    add("adding rows", Op::AddRows, {x, positive, to.indices(3, 3)}, {});
    add("clamping", Op::Clamp, {x}, {.clamp = {-1, 2}});
    add("a GLU", Op::Glu, {x, positive}, {.activation = Activation::Silu});
    add("a GLU", Op::Glu, {x, positive}, {.activation = Activation::Gelu});
    add("a GLU", Op::ClampedGlu, {x, positive}, {.clamped_glu = {1.702F, 3, 1}});
    add("a norm", Op::Norm, {x, row}, {.norm = {1e-5F, 0}});
    add("a norm", Op::Norm, {x, row, row}, {.norm = {1e-5F, 1}});
    add("a norm", Op::L2Norm, {x}, {.epsilon = 1e-6F});
    add("a norm", Op::GroupNorm, {x}, {.group_norm = {1e-5F, 1}});
    add("a sum", Op::CumulativeSum, {x}, {});
    to.add("a sum", Op::SumRows, Type::F32, {1, 3}, {positive});
    to.add("a sum", Op::Mean, Type::F32, {1, 3}, {positive});
    to.add("sorting", Op::Argsort, Type::I32, shape, {x});
    to.add("sorting", Op::TopK, Type::I32, {1, 3}, {x});
    to.add("sorting", Op::Argmax, Type::I32, {1, 3}, {x});

    const uint32_t mask = to.mask(length, 3, 20);
    add("a masked softmax", Op::SoftMax, {x, mask}, {.logits = {0.5F, 0, 0}});
    const uint32_t infinities = to.add("widening -infinity", Op::Copy, Type::F32, shape, {mask});
    const uint32_t masked = to.add("adding -infinity", Op::Binary, Type::F32, shape, {x, infinities});
    add("e to the -infinity", Op::Unary, {masked}, {.activation = Activation::Exponential});
    to.add("narrowing -infinity", Op::Copy, Type::F16, shape, {masked});

    add("widening halves", Op::Copy, {to.halves(shape)}, {});
    to.add("narrowing to halves", Op::Copy, Type::F16, shape, {x});
    to.add("narrowing to subnormal halves", Op::Copy, Type::F16, shape, {to.floats(shape, -6e-5F, 6e-5F)});
    to.add("narrowing to BF16", Op::Copy, Type::BF16, shape, {x});
}

void add_products(Builder& to, Type type) {
    constexpr uint32_t kDepth = 256;
    constexpr uint32_t kRows = 64;
    const std::string name = fmt::format("a product in {}", traits(type).name);
    const uint32_t weights = to.weights(type, {kDepth, kRows});
    for (const uint32_t columns : {1U, 9U}) {
        to.add(name, Op::MatMul, Type::F32, {kRows, columns}, {weights, to.inputs({kDepth, columns})}, {}, kOfHalves);
    }
    to.add(fmt::format("rows of {}", traits(type).name), Op::GetRows, Type::F32, {kDepth, 2},
           {weights, to.indices(2, kRows)});
    if (type == Type::Q4_0 || type == Type::F16) {
        constexpr uint32_t kOddRows = 21;
        to.add(name, Op::MatMul, Type::F32, {kOddRows, 2},
               {to.weights(type, {kDepth, kOddRows}), to.inputs({kDepth, 2}), kAbsent,
                to.weights(type, {kDepth, kOddRows})},
               {.matmul = {Activation::Silu, 0}}, kOfHalves);
        to.add(name, Op::MatMul, Type::F32, {kRows},
               {weights, to.inputs({kDepth}), kAbsent, kAbsent, to.floats({kRows}), to.floats({kRows})}, {}, kOfHalves);
    }
}

void add_attention(Builder& to, uint32_t head, uint32_t context) {
    constexpr uint32_t kHeads = 4;
    for (const RopeMode mode : {RopeMode::Adjacent, RopeMode::Halves}) {
        for (const Op op : {Op::Rope, Op::InverseRope}) {
            to.add("RoPE", op, Type::F32, {head, kHeads, 3}, {to.floats({head, kHeads, 3}), to.indices(3, 50)},
                   {.rope = {mode, 0, head / 2, {}, 0.75F, 1, 0, 0, 0, 1}});
        }
    }
    const uint32_t keys = to.halves({head, context, 2});
    const uint32_t values = to.halves({head, context, 2});
    for (const uint32_t tokens : {1U, 5U}) {
        to.add("masked attention", Op::Attention, Type::F32, {head, kHeads, tokens},
               {to.floats({head, tokens, kHeads}, -4, 4), keys, values, to.mask(context, tokens, context - 40)},
               {.logits = {0.25F, 0, 0}}, kOfBytes);
    }
}

void add_images(Builder& to) {
    const uint32_t image = to.floats({39, 3, 2});
    const ConvolutionParameters plain = {{1, 1}, {0, 0}, {1, 1}};
    const uint32_t kernels = to.floats({3, 2, 2, 2});
    to.add("a convolution", Op::Convolution, Type::F32, {37, 2, 2}, {kernels, image}, {.convolution = plain});
    to.add("a convolution", Op::DepthwiseConvolution, Type::F32, {37, 2, 2}, {to.floats({3, 2, 1, 2}), image},
           {.convolution = plain});
    to.add("a convolution", Op::VolumeConvolution, Type::F32, {37, 2, 1, 2}, {kernels, image},
           {.volume = {plain, 1, 0, 1, 1}});
    to.add("a convolution", Op::ShortConvolution, Type::F32, {37, 3}, {to.floats({6, 37}), to.floats({4, 37})});
    for (const Pooling kind : {Pooling::Maximum, Pooling::Mean}) {
        to.add("pooling", Op::Pool, Type::F32, {37, 2, 2}, {image}, {.pool = {kind, {3, 2}, {1, 1}, {0, 0}}});
    }
    to.add("resampling", Op::Resample, Type::F32, {78, 3, 2}, {image},
           {.resample = {Filter::Cubic, {2, 1, 1, 1}, 0.5F}});
}

void add_streams(Builder& to) {
    const uint32_t streams = to.floats({45, 3, 2});
    to.add("merging streams", Op::MergeStreams, Type::F32, {45, 2}, {streams, streams}, {.merge = {0.5F, 1}});
    to.add("mixing streams", Op::MixStreams, Type::F32, {45, 3, 2},
           {to.floats({45, 2}), streams, to.floats({3, 2}), to.floats({3, 3, 2})});
    to.add("Sinkhorn's iteration", Op::Sinkhorn, Type::F32, {3, 3, 2},
           {to.floats({9, 2}), to.floats({1}), to.floats({9})}, {.sinkhorn = {1e-6F, 3}});
}

void add_others(Builder& to) {
    for (const Type type : {Type::F16, Type::Q8_0}) {
        to.add(fmt::format("setting rows of {}", traits(type).name), Op::SetRows, type, {128, 5},
               {to.floats({128, 5}), to.indices(5, 5)});
    }
    const uint32_t mask = to.mask(37, 2, 20);
    to.add("scoring keys", Op::ScoreKeys, Type::F32, {37, 2},
           {to.floats({40, 3, 2}), to.halves({40, 1, 37}), to.floats({3, 2}), mask});
    to.add("a sparse mask", Op::SparseMask, Type::F16, {37, 2},
           {mask, to.tensor(Type::I32, {4, 2}, [](uint32_t i) { return 3 * i; })});
    to.add("a triangular system", Op::SolveTriangular, Type::F32, {37, 4},
           {to.floats({4, 4}, 0.5F, 1), to.floats({37, 4})});

    constexpr uint32_t kSize = 40;
    constexpr uint32_t kTokens = 2;
    const uint32_t state = to.floats({kSize, kSize});
    const uint32_t x = to.floats({kSize, 1, kTokens});
    const uint32_t y = to.floats({kSize, 1, kTokens});
    const auto add = [&](Op op, const std::vector<uint32_t>& own) {
        std::vector<uint32_t> sources = {state, x, y, x};
        sources.insert(sources.end(), own.begin(), own.end());
        to.add("a recurrence", op, Type::F32, {kSize, kTokens + kSize}, sources, {.recurrence = {1, 0, 0.25F}});
    };
    add(Op::SelectiveScan, {to.floats({kSize}), to.floats({1, kTokens}), to.indices(1, 1)});
    add(Op::GatedDelta, {y, to.floats({1, 1, kTokens})});
    add(Op::Wkv6, {y, to.floats({kSize})});
    add(Op::Wkv7, {y, x, y});
}

}  // namespace

Trial make_trial() {
    Builder builder;
    add_rows(builder, 64);
    add_rows(builder, 45);
    for (uint32_t type = 0; is_real(static_cast<Type>(type)); ++type) {
        add_products(builder, static_cast<Type>(type));
    }
    add_attention(builder, 64, 70);
    add_attention(builder, 40, 70);
    add_attention(builder, 32, 1100);  // which the workers divide among them
    add_images(builder);
    add_streams(builder);
    add_others(builder);
    return builder.finish();
}

}  // namespace npu::hexagon
