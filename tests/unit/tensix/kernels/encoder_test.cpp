// A whole layer of Whisper's encoder, as one program, with the steps that whisper.cpp's graph has after fusion.
#include <cmath>

#include "unit/tensix/kernels/rig.h"

namespace npu::test::tensix {
namespace {

constexpr uint32_t kHeadSize = 64;

class EncoderLayer {
public:
    EncoderLayer(Workbench& bench, uint32_t frames, uint32_t heads)
        : bench_(bench), frames_(frames), heads_(heads), width_(heads * kHeadSize) {}

    void add() {
        const TensorId input = bench_.random(Type::F32, {width_, frames_});
        const TensorId normed = norm(input);
        const std::vector<TensorId> sources = {by_head(product(normed, width_)), cache(product(normed, width_)),
                                               cache(product(normed, width_))};
        const TensorId attended = bench_.empty(Type::F32, {kHeadSize, heads_, frames_});
        bench_.step(Op::Attention, attended, sources, logits(0.125F));
        View joined = bench_.view(input);
        joined.buffer = bench_.view(attended).buffer;
        const TensorId middle = product(bench_.add_view(joined), width_, input);
        product(product(norm(middle), 4 * width_, kAbsent, Activation::Gelu), width_, middle);
    }

private:
    TensorId norm(TensorId input) {
        Parameters parameters = {};
        parameters.norm = {.epsilon = 1e-5F, .centred = 1};
        const std::vector<TensorId> sources = {input, bench_.random(Type::F32, {width_}),
                                               bench_.random(Type::F32, {width_})};
        const TensorId result = bench_.empty(Type::F32, {width_, frames_});
        bench_.step(Op::Norm, result, sources, parameters);
        return result;
    }

    TensorId product(TensorId input, uint32_t columns, TensorId residual = kAbsent,
                     Activation activation = Activation::None) {
        const uint32_t depth = bench_.view(input).shape[0];
        std::normal_distribution<float> spread(0, 1 / std::sqrt(static_cast<float>(depth)));
        std::vector<float> values(size_t{depth} * columns);
        std::ranges::generate(values, [&] { return spread(bench_.generator); });
        const TensorId weights = bench_.floats(Type::F16, {depth, columns}, values);
        bench_.view(weights).constant = 1;
        const TensorId bias = bench_.random(Type::F32, {columns});
        const TensorId result = bench_.empty(Type::F32, {columns, frames_});
        Parameters parameters = {};
        parameters.matmul.activation = activation;
        bench_.step(Op::MatMul, result, {weights, input, kAbsent, kAbsent, bias, residual}, parameters);
        return result;
    }

    TensorId by_head(TensorId rows) {
        View view = bench_.view(rows);
        view.shape[0] = kHeadSize;
        view.shape[2] = heads_;
        view.stride[2] = kHeadSize * view.stride[0];
        return bench_.add_view(view);
    }

    /// whisper.cpp pads it to a multiple of 256 frames.
    TensorId cache(TensorId rows) {
        const TensorId padded = bench_.empty(Type::F16, {width_, round_up(frames_, 256U)});
        View used = bench_.view(padded);
        used.shape[1] = frames_;
        bench_.step(Op::Copy, bench_.add_view(used), {rows});
        return by_head(padded);
    }

    Workbench& bench_;
    uint32_t frames_, heads_, width_;
};

Build encoder_layer(uint32_t frames, uint32_t heads) {
    return [=](Workbench& bench) { EncoderLayer(bench, frames, heads).add(); };
}

NPU_TENSIX_CASES(Encoder, (std::vector<Case>{{"a_small_layer", encoder_layer(20, 1), kMultiplied}}));

class WhisperTiny : public testing::TestWithParam<Card> {};

TEST_P(WhisperTiny, SlowlyRunsAnEncoderLayerAsOnTheVendorsSimulator) {
    expect_vendors_result({"", encoder_layer(1500, 6), kMultiplied}, GetParam());
}

INSTANTIATE_TEST_SUITE_P(Chips, WhisperTiny, testing::Values(Card::P150, Card::N150));

}  // namespace
}  // namespace npu::test::tensix
