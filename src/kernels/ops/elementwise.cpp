// The ops whose every result depends on one element of each source.
#include "kernels/formats/rows.h"
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Calls `compute(x, y, out, count)` on chunks of floats. `y` is the second source, repeated, or null if there is none.
template <class Compute>
[[gnu::noinline]] void map_chunks(Team& team, const Invocation& call, Compute compute) {
    const Tensor& second = call.source[1];
    float* const x_buffer = team.scratch;
    float* const y_buffer = x_buffer + kChunk;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const float* x = read_floats(call.source[0].row(at), first, count, x_buffer);
        const float* y = second.present()
                             ? read_repeating(second.repeated_row(at), second.shape[0], first, count, y_buffer)
                             : nullptr;
        const Row row = call.destination.row(at);
        float* out = place_for(row, first, x_buffer);
        compute(x, y, out, count);
        write_floats(out, row, first, count);
    });
}

template <class Function>
void map_one(Team& team, const Invocation& call, Function function) {
    map_chunks(team, call, [&](const float* x, const float*, float* out, uint32_t count) {
        for_each_vector(count, [&](auto at) { at.put(out, function(at.get(x))); });
    });
}

template <class Function>
void map_two(Team& team, const Invocation& call, Function function) {
    map_chunks(team, call, [&](const float* x, const float* y, float* out, uint32_t count) {
        for_each_vector(count, [&](auto at) { at.put(out, function(at.get(x), at.get(y, 1))); });
    });
}

}  // namespace

void binary(Team& team, const Invocation& call) {
    switch (call.parameters().arithmetic) {
    case Arithmetic::Add: map_two(team, call, [](Floats x, Floats y) { return x + y; }); break;
    case Arithmetic::Subtract: map_two(team, call, [](Floats x, Floats y) { return x - y; }); break;
    case Arithmetic::Multiply: map_two(team, call, [](Floats x, Floats y) { return x * y; }); break;
    case Arithmetic::Divide: map_two(team, call, [](Floats x, Floats y) { return divide(x, y); }); break;
    }
}

void glu(Team& team, const Invocation& call) {
    map_chunks(team, call, [&](const float* gate, const float* up, float* out, uint32_t count) {
        activate(call.parameters().activation, gate, up, out, count);
    });
}

void clamped_glu(Team& team, const Invocation& call) {
    const ClampedGluParameters with = call.parameters().clamped_glu;
    float* const arguments = team.scratch + size_t{2} * kChunk;
    float* const factors = arguments + kChunk;
    map_chunks(team, call, [&](const float* gate, const float* up, float* out, uint32_t count) {
        for (uint32_t i = 0; i < count; ++i) {
            const float x = lesser(with.limit, gate[i]);
            arguments[i] = with.sharpness * x;
            factors[i] = x * (greater(-with.limit, lesser(with.limit, up[i])) + with.bias);
        }
        activate(Activation::Sigmoid, arguments, factors, out, count);
    });
}

void unary(Team& team, const Invocation& call) {
    glu(team, call);  // with no second source, nothing is multiplied
}

void scale(Team& team, const Invocation& call) {
    const ScaleParameters by = call.parameters().scale;
    map_one(team, call, [by](Floats x) { return x * by.factor + by.bias; });
}

void fill(Team& team, const Invocation& call) {
    uint32_t ready = 0;  // so that a worker with no share does nothing
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        if (ready < count) {
            fill_floats(team.scratch, count, call.parameters().value);
            ready = count;
        }
        encode(team.scratch, call.destination.row(at), first, count);
    });
}

void ramp(Team& team, const Invocation& call) {
    const ScaleParameters by = call.parameters().scale;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        for (uint32_t i = 0; i < count; ++i) {
            team.scratch[i] = static_cast<float>(static_cast<int32_t>(first + i)) * by.factor + by.bias;
        }
        encode(team.scratch, call.destination.row(at), first, count);
    });
}

void leaky_relu(Team& team, const Invocation& call) {
    const float slope = call.parameters().slope;
    map_one(team, call, [slope](Floats x) { return x > 0.0F ? x : x * slope; });
}

void xielu(Team& team, const Invocation& call) {
    const XieluParameters with = call.parameters().xielu;
    float* const curve = team.scratch + size_t{2} * kChunk;
    map_chunks(team, call, [&](const float* in, const float*, float* out, uint32_t count) {
        for_each_vector(count, [&](auto at) { at.put(curve, lesser(at.get(in), splat(with.limit))); });
        activate(Activation::ExponentialMinusOne, curve, nullptr, curve, count);
        for_each_vector(count, [&](auto at) {
            const Floats x = at.get(in);
            at.put(out, with.slope * x + (x > 0.0F ? with.above * x * x : with.below * (at.get(curve) - x)));
        });
    });
}

void clamp(Team& team, const Invocation& call) {
    const ClampParameters to = call.parameters().clamp;
    map_one(team, call, [to](Floats x) { return greater(splat(to.low), lesser(splat(to.high), x)); });
}

}  // namespace npu::kernels::inline NPU_ISA
