// Rounds an input to bytes, with a scale for each 32 or 256.
#include "targets/host/device/matmul/methods.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// If `greatest` is a NaN, that reaches the result through the scale.
void quantise_run(const float* values, float greatest, const Method& method, InputRun& run) {
    constexpr float kNegligible = 1e-36F;  // 127 over anything less would overflow
    CodeSums halves[2];
    round_to_bytes(values, greatest > kNegligible ? 127 / greatest : 0, run.codes, halves);
    run.scale = greatest * (1.0F / 127);

    const auto put = [&](uint32_t group, CodeSums sums) {
        run.start[group] = ByteDot<Codes::Narrow>::start(sums.even, sums.odd, static_cast<int32_t>(method.zero));
        run.sum[group] = (method.shares_scale ? 1 : run.scale) * static_cast<float>(sums.even + sums.odd);
    };
    if (method.groups == 1) {
        put(0, {halves[0].even + halves[1].even, halves[0].odd + halves[1].odd});
    } else {
        put(0, halves[0]);
        put(1, halves[1]);
    }
}

}  // namespace

void quantise_runs(const float* values, uint32_t count, const Method& method, InputRun* runs) {
    const size_t span = method.shares_scale ? kLargestBlock : 32;
    for (size_t first = 0; first < count; first += span) {
        const float greatest = greatest_magnitude(values + first, span);
        for (size_t i = first; i < first + span; i += 32) {
            quantise_run(values + i, greatest, method, runs[i / 32]);
        }
    }
}

}  // namespace npu::kernels::inline NPU_ISA
