// Adds the addends, applies the activation and stores: in vectors, or through the portable code.
#include "targets/hexagon/device/matmul/finish.h"

#include "kernels/ops/ops.h"
#include "targets/hexagon/device/hvx/exponential.h"
#include "targets/hexagon/device/matmul/layout.h"

namespace npu::hexagon {
namespace {

NPU_INLINE void store_results(float* out, const Both& results) {
    store_vector(out, results.half[0]);
    store_vector(out + kWordLanes, results.half[1]);
}

/// Finds the rows of a tensor that has the destination's extent in each dimension, or 1.
class Rows {
public:
    NPU_INLINE explicit Rows(const Tensor& tensor) : data_(tensor.data) {
        for (uint32_t d = 1; d < kDimensions; ++d) {
            stride_[d - 1] = tensor.shape[d] == 1 ? 0 : tensor.stride[d];
        }
    }

    NPU_INLINE float* operator[](const RowIndex& at) const {
        return reinterpret_cast<float*>(data_ + at.i1 * stride_[0] + at.i2 * stride_[1] + at.i3 * stride_[2]);
    }

private:
    uint8_t* data_;
    size_t stride_[kDimensions - 1];
};

NPU_INLINE Both bits_of(const Totals& totals) {
    return {totals.half[0].bits(), totals.half[1].bits()};
}

/// Stores each `result(index of the sums)`, plus the addends.
template <class Result, class... Addends>
[[gnu::noinline, gnu::flatten]] void store_all(const Invocation& call, const Strip& strip, Result result,
                                               const Addends... addends) {
    const Rows destination(call.destination);
    const RowIndex* const places = strip.places;
    const RowIndex* const last = places + strip.columns - 1;
    const uint32_t count = strip.panels * strip.columns;
    const uint32_t step = strip.step;
    const RowIndex* place = places;
    uint32_t first = strip.first;
    // One loop with no branch, so that the compiler overlaps its rounds.
#pragma nounroll
    for (uint32_t i = 0; i < count; ++i) {
        Both results = result(i);
        [[maybe_unused]] const auto add_to_results = [&](const float* values) {
            results = {add(results.half[0], load_vector(values)),
                       add(results.half[1], load_vector(values + kWordLanes))};
        };
        (add_to_results(addends[*place] + first), ...);
        store_results(destination[*place] + first, results);
        first += place == last ? step : 0;
        place = place == last ? places : place + 1;
    }
}

void finish_in_vectors(const Invocation& call, const Strip& strip) {
    const Totals* const products = strip.products;
    if (const Totals* const gates = strip.gates; gates != nullptr) {
        store_all(call, strip, [=](uint32_t i) {
            const auto gated = [&](uint32_t half) {
                return (silu(gates[i].half[half].normalised()) * products[i].half[half].normalised()).bits();
            };
            return Both{gated(0), gated(1)};
        });
        return;
    }
    const auto product = [=](uint32_t i) { return bits_of(products[i]); };
    const Tensor& bias = call.source[matmul_slot::kBias];
    const Tensor& residual = call.source[matmul_slot::kResidual];
    if (bias.present() && residual.present()) {
        store_all(call, strip, product, Rows(bias), Rows(residual));
    } else if (bias.present() || residual.present()) {
        store_all(call, strip, product, Rows(bias.present() ? bias : residual));
    } else {
        store_all(call, strip, product);
    }
}

[[gnu::noinline]] void finish_portably(Team& team, const Invocation& call, const Strip& strip) {
    float* const products = team.scratch;
    float* const gates = products + kPanelRows;
    for (uint32_t panel = 0, i = 0; panel < strip.panels; ++panel) {
        for (uint32_t c = 0; c < strip.columns; ++c, ++i) {
            store_results(products, bits_of(strip.products[i]));
            if (strip.gates != nullptr) {
                store_results(gates, bits_of(strip.gates[i]));
            }
            kernels::finish_matmul(call, strip.places[c], strip.first + panel * strip.step, strip.rows, products, gates,
                                   gates + kPanelRows);
        }
    }
}

}  // namespace

void finish_strip(Team& team, const Invocation& call, const Task& task, const Strip& strip) {
    if ((task.flags & task_flag::kFinishesInVectors) != 0 && strip.rows == kPanelRows) {
        finish_in_vectors(call, strip);
    } else {
        finish_portably(team, call, strip);
    }
}

}  // namespace npu::hexagon
