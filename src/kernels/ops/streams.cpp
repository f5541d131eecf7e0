// Hyper-connections, in which each token has several residual streams: merging them, mixing them, and the matrix that
// mixes them.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Short, so that one token keeps many workers busy.
constexpr uint32_t kSpan = 16 * kLineFloats;

/// sums += weight * x. Out of line, so that its vectors and an activation's are not on the stack at once.
[[gnu::noinline]] void add_scaled(float weight, const float* x, float* sums, uint32_t count) {
    for_each_vector(count, [&](auto at) { at.put(sums, at.get(sums) + weight * at.get(x)); });
}

/// Divides each line of a square matrix by its sum plus `epsilon`. Lines are `across` elements apart, and a line's
/// elements `along`.
void normalise_lines(float* matrix, size_t size, size_t across, size_t along, float epsilon) {
    for (size_t line = 0; line < size; ++line) {
        float* const elements = matrix + line * across;
        float sum = epsilon;
        for (size_t i = 0; i < size; ++i) {
            sum += elements[i * along];
        }
        const float inverse = divide(1.0F, sum);
        for (size_t i = 0; i < size; ++i) {
            elements[i * along] *= inverse;
        }
    }
}

/// The numerators of a softmax.
void exponentiate(float* logits, uint32_t count) {
    float greatest = -kInfinity;
    for (uint32_t i = 0; i < count; ++i) {
        greatest = greater(logits[i], greatest);
    }
    for (uint32_t i = 0; i < count; ++i) {
        logits[i] = exponential(logits[i] - greatest);
    }
}

}  // namespace

void merge_streams(Team& team, const Invocation& call) {
    const MergeParameters with = call.parameters().merge;
    const Tensor& streams = call.source[0];
    const Tensor& weights = call.source[1];
    float* const sums = team.scratch;
    float* const buffer = sums + kSpan;
    float* const gated = buffer + kSpan;
    for_each_span(team, call.destination, kSpan, [&](RowIndex at, uint32_t first, uint32_t count) {
        fill_floats(sums, count, 0);
        for (RowIndex stream = {0, at.i1, 0}; stream.i1 < streams.shape[1]; ++stream.i1) {
            const float* const x = read_floats(streams.row(stream), first, count, buffer);
            if (with.gated != 0) {
                activate(Activation::Sigmoid, read_floats(weights.row(stream), first, count, gated), x, gated, count);
                add_scaled(with.scale, gated, sums, count);
            } else {
                add_scaled(with.scale * weights.real(stream.i1, at.i1), x, sums, count);
            }
        }
        encode(sums, call.destination.row(at), first, count);
    });
}

void mix_streams(Team& team, const Invocation& call) {
    using namespace mix_slot;
    const Tensor& streams = call.source[kStreams];
    const Tensor& mixing = call.source[kMixing];
    float* const sums = team.scratch;
    float* const buffer = sums + kSpan;
    for_each_span(team, call.destination, kSpan, [&](RowIndex at, uint32_t first, uint32_t count) {
        const auto add = [&](float weight, Row row) {
            add_scaled(weight, read_floats(row, first, count, buffer), sums, count);
        };
        fill_floats(sums, count, 0);
        add(call.source[kShares].real(at.i1, at.i2), call.source[kUpdate].row({at.i2, 0, 0}));
        if (mixing.present()) {
            for (uint32_t stream = 0; stream < streams.shape[1]; ++stream) {
                add(mixing.real(at.i1, stream, at.i2), streams.row({stream, at.i2, 0}));
            }
        } else {
            add(1, streams.row(at));
        }
        encode(sums, call.destination.row(at), first, count);
    });
}

void sinkhorn(Team& team, const Invocation& call) {
    static_assert(kMaxStreams * kMaxStreams <= kScratchFloats);
    const SinkhornParameters with = call.parameters().sinkhorn;
    const uint32_t size = call.destination.shape[0];
    float* const matrix = team.scratch;
    const Range tokens = share_of_slabs(team, call.destination, 1);
    for (uint32_t token = tokens.begin; token < tokens.end; ++token) {
        for (uint32_t i = 0; i < size * size; ++i) {
            matrix[i] = call.source[0].real(i, token) * call.source[1].real(0) + call.source[2].real(i);
        }
        for (size_t row = 0; row < size; ++row) {
            exponentiate(matrix + row * size, size);
        }
        normalise_lines(matrix, size, size, 1, 0);
        for (uint32_t i = 0; i < size * size; ++i) {
            matrix[i] += with.epsilon;
        }
        normalise_lines(matrix, size, 1, size, with.epsilon);
        for (uint32_t round = 1; round < with.rounds; ++round) {
            normalise_lines(matrix, size, size, 1, with.epsilon);
            normalise_lines(matrix, size, 1, size, with.epsilon);
        }
        for (uint32_t row = 0; row < size; ++row) {
            encode(matrix + size_t{row} * size, call.destination.row({row, token, 0}), 0, size);
        }
    }
}

}  // namespace npu::kernels::inline NPU_ISA
