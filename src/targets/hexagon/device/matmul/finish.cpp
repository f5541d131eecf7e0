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

[[gnu::flatten]] void finish_gated(const Invocation& call, const PanelSums& panel) {
    for (uint32_t c = 0; c < panel.columns; ++c) {
        const auto gated = [&](uint32_t half) {
            const Wide gate = silu(panel.gates[c].wide(half, panel.power).normalised());
            return (gate * panel.products[c].wide(half, panel.power).normalised()).bits();
        };
        store_results(call.destination.floats(panel.places[c]) + panel.first, {gated(0), gated(1)}, panel.count);
    }
}

void finish_plain(const Invocation& call, const PanelSums& panel) {
    for (uint32_t c = 0; c < panel.columns; ++c) {
        Both results = bits_of(panel.products[c], panel.power);
#pragma nounroll
        for (uint32_t slot = matmul_slot::kBias; slot <= matmul_slot::kResidual; ++slot) {
            if (const Tensor& addend = call.source[slot]; addend.present()) {
                const float* values = reinterpret_cast<const float*>(addend.repeated_row(panel.places[c]).data) + panel.first;
                results = {add(results.half[0], load_vector(values)), add(results.half[1], load_vector(values + kWordLanes))};
            }
        }
        store_results(call.destination.floats(panel.places[c]) + panel.first, results, panel.count);
    }
}

void finish_portably(Team& team, const Invocation& call, const PanelSums& panel) {
    float* const products = team.scratch;
    float* const gates = products + kPanelRows;
    for (uint32_t c = 0; c < panel.columns; ++c) {
        store_results(products, bits_of(panel.products[c], panel.power), kPanelRows);
        if (panel.gates != nullptr) {
            store_results(gates, bits_of(panel.gates[c], panel.power), kPanelRows);
        }
        kernels::finish_matmul(call, panel.places[c], panel.first, panel.count, products, gates, gates + kPanelRows);
    }
}

}  // namespace

void finish_panel(Team& team, const Invocation& call, const Task& task, const PanelSums& panel) {
    if ((task.flags & task_flag::kFinishesInVectors) == 0) {
        finish_portably(team, call, panel);
    } else if (panel.gates != nullptr) {
        finish_gated(call, panel);
    } else {
        finish_plain(call, panel);
    }
}

}  // namespace npu::hexagon
