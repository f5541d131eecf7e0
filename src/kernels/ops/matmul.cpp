// Matrix products in floats, as plain dot products: the reference for every target's own.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Results in a span: one line of floats.
constexpr uint32_t kSpan = kLineFloats;

/// Adds to each of `count` sums the product of one row of `matrix`, from `at` on, with a chunk of the input.
void add_products(const Tensor& matrix, RowIndex at, uint32_t count, const float* input, uint32_t first, uint32_t depth,
                  float* sums, float* buffer) {
    for (uint32_t i = 0; i < count; ++i, ++at.i1) {
        sums[i] += dot(read_floats(matrix.row(at), first, depth, buffer), input, depth);
    }
}

}  // namespace

void finish_matmul(const Invocation& call, RowIndex at, uint32_t first, uint32_t count, float* products, float* gates,
                   float* buffer) {
    for (uint32_t slot = matmul_slot::kBias; slot <= matmul_slot::kResidual; ++slot) {
        const Tensor& addend = call.source[slot];
        if (addend.present()) {
            const float* y = read_repeating(addend.repeated_row(at), addend.shape[0], first, count, buffer);
            for_each_vector(count, [&](auto lanes) { lanes.put(products, lanes.get(products) + lanes.get(y)); });
        }
    }
    const Row row = call.destination.row(at);
    float* out = place_for(row, first, products);
    const bool gated = call.source[matmul_slot::kGate].present();
    activate(call.parameters().matmul.activation, gated ? gates : products, gated ? products : nullptr, out, count);
    write_floats(out, row, first, count);
}

void matmul(Team& team, const Invocation& call) {
    const Tensor& weights = call.source[matmul_slot::kWeights];
    const Tensor& input = call.source[matmul_slot::kInput];
    const Tensor& experts = call.source[matmul_slot::kExperts];
    const Tensor& gate = call.source[matmul_slot::kGate];
    float* const input_buffer = team.scratch;
    float* const weight_buffer = input_buffer + kChunk;
    float* const products = weight_buffer + kChunk;
    float* const gates = products + kSpan;
    for_each_span(team, call.destination, kSpan, [&](RowIndex at, uint32_t first, uint32_t count) {
        __builtin_memset(products, 0, sizeof(float) * 2 * kSpan);
        RowIndex rows = {first, 0, 0};
        if (experts.present()) {
            const int64_t expert = experts.integer(at.i1, at.i2);
            if (expert == -1 || !check_index(team, expert, weights.shape[2])) {
                finish_matmul(call, at, first, count, products, gates, input_buffer);
                return;
            }
            rows.i2 = static_cast<uint32_t>(expert);
        } else {
            rows.i2 = at.i2 / (input.shape[2] / weights.shape[2]);
            rows.i3 = at.i3 / (input.shape[3] / weights.shape[3]);
        }
        for_each_chunk(weights.shape[0], [&](uint32_t start, uint32_t depth) {
            const float* x = read_floats(input.repeated_row(at), start, depth, input_buffer);
            add_products(weights, rows, count, x, start, depth, products, weight_buffer);
            if (gate.present()) {
                add_products(gate, rows, count, x, start, depth, gates, weight_buffer);
            }
        });
        finish_matmul(call, at, first, count, products, gates, input_buffer);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
