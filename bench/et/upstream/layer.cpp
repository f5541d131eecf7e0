// One layer of Qwen3-0.6B in Q8_0, as llama.cpp builds it and upstream's back end fuses it, for upstream's uberkernel.
#include <ggml-et-uberkernel-common.h>
#include <ggml-et-uberkernel-kernel-map.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "bench/et/upstream/card.h"

namespace npu::bench::upstream {

namespace {

constexpr uint64_t width = 1024;
constexpr uint64_t feed_forward = 3072;
constexpr uint64_t head = 128;
constexpr uint64_t query_heads = 16;
constexpr uint64_t key_heads = 8;
constexpr uint64_t context_padding = 256;  ///< llama.cpp attends over a multiple of this.

uint32_t bits(float value) {
    return std::bit_cast<uint32_t>(value);
}

ggml_tensor with_heads_last(ggml_tensor tensor) {
    std::swap(tensor.ne[1], tensor.ne[2]);
    std::swap(tensor.nb[1], tensor.nb[2]);
    return tensor;
}

class Layer {
public:
    /// The matmuls take only the first `columns` tokens. The other ops find random numbers for the rest.
    Layer(uint64_t tokens, uint64_t columns, uint64_t position) : tokens_(tokens), columns_(columns) {
        std::vector<int64_t> positions(tokens);
        std::iota(positions.begin(), positions.end(), static_cast<int64_t>(position - tokens));
        rows_ = indices(positions, GGML_TYPE_I64);
        positions_ = indices(std::vector<int32_t>(positions.begin(), positions.end()), GGML_TYPE_I32);
        context_ = (position + context_padding - 1) / context_padding * context_padding;

        const Matrix input = activations(width);
        const Matrix normal = norm(input, width);
        const Matrix query = rope(norm(matmul(normal, query_heads * head), head));
        const Matrix value = matmul(normal, key_heads * head);
        const Matrix key = rope(norm(matmul(normal, key_heads * head), head));
        const ggml_tensor keys = cache(key);
        const ggml_tensor values = cache(value);
        const Matrix middle = matmul(attend(query, keys, values, positions), width, &input);
        const Matrix second_normal = norm(middle, width);
        const Matrix gate = matmul(second_normal, feed_forward);
        const Matrix up = matmul(second_normal, feed_forward);
        const Matrix gated = activations(feed_forward);
        add(GGML_ET_UBERKERNEL_KERNEL_GLU_F32, {gate.tensor(), up.tensor(), gated.tensor()},
            {GGML_GLU_OP_SWIGLU, 0, 0, 0});
        matmul(gated, width, &middle);
    }

    uint64_t cycles(bool only_matmuls) {
        std::erase_if(ops_, [&](const ggml_et_uberkernel_inst& op) {
            return only_matmuls && op.kernel_id != GGML_ET_UBERKERNEL_KERNEL_MUL_MAT_Q8_0;
        });
        const ggml_et_uberkernel_params list{static_cast<uint32_t>(ops_.size()), sizeof(ggml_et_uberkernel_inst),
                                             card_.upload(std::as_bytes(std::span(ops_))), card_.upload(parameters_)};
        const sim::et::LaunchResult result =
            card_.launch(uberkernel_image(), card_.upload(std::as_bytes(std::span(&list, 1))),
                         {.timing = true, .coherent_memory = true});
        if (result.kind != sim::et::LaunchResult::Kind::Done) {
            throw std::runtime_error("upstream's uberkernel failed: " + result.message);
        }
        return result.cycles;
    }

private:
    /// Each kernel's parameters are its tensors, and then some words.
    void add(ggml_et_uberkernel_kernel_id kernel, std::initializer_list<ggml_tensor> tensors,
             std::initializer_list<uint32_t> words = {}) {
        const auto offset = static_cast<uint32_t>(parameters_.size());
        for (const std::span<const std::byte> part :
             {std::as_bytes(std::span(tensors)), std::as_bytes(std::span(words))}) {
            parameters_.insert(parameters_.end(), part.begin(), part.end());
        }
        ops_.push_back({static_cast<uint16_t>(kernel), 0, offset, static_cast<uint32_t>(parameters_.size() - offset)});
        parameters_.resize((parameters_.size() + 63) / 64 * 64);
    }

    template <class T>
    ggml_tensor indices(const std::vector<T>& values, ggml_type type) {
        return tensor_at(card_.upload(std::as_bytes(std::span(values))), type, sizeof(T), sizeof(T) * tokens_,
                         {tokens_, 1, 1});
    }

    Matrix activations(uint64_t columns) { return card_.matrix(Type::F32, columns, tokens_, Start::InL3); }

    [[nodiscard]] ggml_tensor in_rows_of(const Matrix& matrix, uint64_t length) const {
        return length == matrix.columns ? matrix.tensor() : matrix.view({length, matrix.columns / length, tokens_});
    }

    Matrix norm(const Matrix& input, uint64_t length) {
        const Matrix result = activations(input.columns);
        add(GGML_ET_UBERKERNEL_KERNEL_RMS_NORM_MUL_F32,
            {in_rows_of(input, length), card_.matrix(Type::F32, length, 1, Start::InDram).tensor(),
             in_rows_of(result, length)},
            {bits(1e-6F)});
        return result;
    }

    Matrix matmul(const Matrix& input, uint64_t rows, const Matrix* residual = nullptr) {
        const Matrix result = activations(rows);
        add(GGML_ET_UBERKERNEL_KERNEL_MUL_MAT_Q8_0,
            {card_.matrix(Type::Q8_0, input.columns, rows, Start::InDram).tensor(),
             input.view({input.columns, columns_, 1}), result.view({rows, columns_, 1}),
             residual != nullptr ? residual->view({rows, columns_, 1}) : ggml_tensor{}});
        return result;
    }

    /// The words are ggml's parameters of the op: the dimensions, the mode, the trained context, and the frequencies.
    Matrix rope(const Matrix& input) {
        const Matrix result = activations(input.columns);
        add(GGML_ET_UBERKERNEL_KERNEL_ROPE_F32, {in_rows_of(input, head), positions_, {}, in_rows_of(result, head)},
            {0, head, GGML_ROPE_TYPE_NEOX, 0, 40960, bits(1e6F), bits(1), 0, bits(1), bits(32), bits(1), 0, 0, 0, 0});
        return result;
    }

    ggml_tensor cache(const Matrix& input) {
        const Matrix cache = card_.matrix(Type::F16, input.columns, context_, Start::InDram);
        add(GGML_ET_UBERKERNEL_KERNEL_SET_ROWS_F32, {input.tensor(), rows_, cache.tensor()});
        return with_heads_last(cache.view({head, key_heads, context_}));
    }

    Matrix attend(const Matrix& query, const ggml_tensor& keys, const ggml_tensor& values,
                  const std::vector<int64_t>& positions) {
        constexpr uint16_t minus_infinity = 0xfc00;
        std::vector<uint16_t> mask;
        for (const int64_t position : positions) {
            mask.insert(mask.end(), position + 1, 0);
            mask.insert(mask.end(), context_ - position - 1, minus_infinity);
        }
        const Matrix result = activations(query.columns);
        add(GGML_ET_UBERKERNEL_KERNEL_FLASH_ATTN_EXT_F16_ME,
            {with_heads_last(in_rows_of(query, head)), keys, values,
             tensor_at(card_.upload(std::as_bytes(std::span(mask))), GGML_TYPE_F16, 2, 2 * context_,
                       {context_, tokens_, 1}),
             in_rows_of(result, head)},
            {bits(1 / std::sqrt(float{head})), 1});
        return result;
    }

    Card card_;
    uint64_t tokens_, columns_, context_;
    ggml_tensor rows_, positions_;
    std::vector<ggml_et_uberkernel_inst> ops_;
    std::vector<std::byte> parameters_;
};

}  // namespace

uint64_t qwen_layer_cycles(uint64_t tokens, uint64_t position) {
    // The Q8_0 kernel takes a column at a time, so each further one costs what the third and the fourth do.
    constexpr uint64_t simulated_columns = 2;
    if (tokens <= simulated_columns) {
        return Layer(tokens, tokens, position).cycles(false);
    }
    const uint64_t two_more = Layer(4, 4, 4).cycles(true) - Layer(2, 2, 2).cycles(true);
    return Layer(tokens, simulated_columns, position).cycles(false) + (tokens - simulated_columns) * two_more / 2;
}

}  // namespace npu::bench::upstream
