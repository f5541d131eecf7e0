// Adds the addends, applies the activation and stores: in vectors, or through the portable code.
#include "targets/hexagon/device/matmul/finish.h"

#include "kernels/ops/ops.h"
#include "targets/hexagon/device/hvx/exponential.h"
#include "targets/hexagon/device/matmul/layout.h"

namespace npu::hexagon {
namespace {

NPU_INLINE void store_results(float* out, const Both& results, uint32_t count) {
    if (count == kPanelRows) {
        store_vector(out, results.half[0]);
        store_vector(out + kWordLanes, results.half[1]);
        return;
    }
    store_bytes(out, results.half[0], lesser(count, kWordLanes) * sizeof(float));
    if (count > kWordLanes) {
        store_bytes(out + kWordLanes, results.half[1], (count - kWordLanes) * sizeof(float));
    }
}

NPU_INLINE Both bits_of(const Sums& sums, int32_t power) {
    return {sums.wide(0, power).bits(), sums.wide(1, power).bits()};
}

/// Stores each `result(index of the sums)`, plus the addends that `tensors` lists.
template <uint32_t Addends, class Result>
[[gnu::noinline, gnu::flatten]] void store_all(const Invocation& call, const Strip strip, const Tensor* const* tensors,
                                               Result result) {
#pragma nounroll
    for (uint32_t c = 0; c < strip.columns; ++c) {
        float* out = call.destination.floats(strip.places[c]) + strip.first;
        const float* addends[Addends + 1] = {};
        for (uint32_t i = 0; i < Addends; ++i) {
            addends[i] = reinterpret_cast<const float*>(tensors[i]->repeated_row(strip.places[c]).data) + strip.first;
        }
#pragma nounroll
        for (uint32_t panel = 0; panel < strip.panels; ++panel) {
            Both results = result(panel * strip.columns + c);
            for (uint32_t i = 0; i < Addends; ++i) {
                const float* values = addends[i] + panel * strip.step;
                results = {add(results.half[0], load_vector(values)),
                           add(results.half[1], load_vector(values + kWordLanes))};
            }
            store_results(out + panel * strip.step, results, strip.rows);
        }
    }
}

void finish_in_vectors(const Invocation& call, const Strip& strip) {
    const Sums* const products = strip.products;
    const int32_t power = strip.power;
    if (const Sums* const gates = strip.gates; gates != nullptr) {
        store_all<0>(call, strip, nullptr, [=](uint32_t i) {
            const auto gated = [&](uint32_t half) {
                return (silu(gates[i].wide(half, power).normalised()) * products[i].wide(half, power).normalised())
                    .bits();
            };
            return Both{gated(0), gated(1)};
        });
        return;
    }
    const auto product = [=](uint32_t i) { return bits_of(products[i], power); };
    const Tensor* const addends[] = {&call.source[matmul_slot::kBias], &call.source[matmul_slot::kResidual]};
    if (addends[0]->present() && addends[1]->present()) {
        store_all<2>(call, strip, addends, product);
    } else if (addends[0]->present() || addends[1]->present()) {
        store_all<1>(call, strip, addends[0]->present() ? addends : addends + 1, product);
    } else {
        store_all<0>(call, strip, nullptr, product);
    }
}

[[gnu::noinline]] void finish_portably(Team& team, const Invocation& call, const Strip& strip) {
    float* const products = team.scratch;
    float* const gates = products + kPanelRows;
    for (uint32_t panel = 0, i = 0; panel < strip.panels; ++panel) {
        for (uint32_t c = 0; c < strip.columns; ++c, ++i) {
            store_results(products, bits_of(strip.products[i], strip.power), kPanelRows);
            if (strip.gates != nullptr) {
                store_results(gates, bits_of(strip.gates[i], strip.power), kPanelRows);
            }
            kernels::finish_matmul(call, strip.places[c], strip.first + panel * strip.step, strip.rows, products, gates,
                                   gates + kPanelRows);
        }
    }
}

}  // namespace

void finish_strip(Team& team, const Invocation& call, const Task& task, const Strip& strip) {
    if ((task.flags & task_flag::kFinishesInVectors) != 0) {
        finish_in_vectors(call, strip);
    } else {
        finish_portably(team, call, strip);
    }
}

}  // namespace npu::hexagon
