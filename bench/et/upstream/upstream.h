// The matmul kernels of ggml's own ET back end, on our simulator with 32 shires. docs/et-simulator.md has the method.
#pragma once

#include <compare>
#include <cstdint>

#include "sim/et/chip/chip.h"

namespace npu::bench::upstream {

enum class Type : uint8_t { F32, F16, Q8_0, Q4_0 };

/// Weights of `m` rows of `k`, times `n` columns.
struct Matmul {
    Type weight;
    Type input;
    uint64_t m, k, n;

    auto operator<=>(const Matmul&) const = default;
};

/// Upstream has a vector kernel for each type of weight, and one for the matrix engine for all but Q8_0.
enum class Engine : uint8_t { Vector, Matrix };

/// As upstream's host code chooses.
[[nodiscard]] Engine engine_for(const Matmul& matmul);

[[nodiscard]] const char* name_of(Type type);
[[nodiscard]] uint64_t row_bytes(Type type, uint64_t k);

struct Outcome {
    sim::et::LaunchResult launch;
    /// The largest error of the results, each as a share of the sum of its terms' magnitudes. It is infinite if any
    /// result is missing or not finite. Of a large product, some 4,000 results are compared.
    double error = 0;

    /// Whether the launch ended well, with no more error than summing `k` terms in F32 can give.
    [[nodiscard]] bool is_right(uint64_t k) const;
};

/// One launch on seeded operands. Throws std::invalid_argument if upstream has no such kernel.
[[nodiscard]] Outcome run(const Matmul& matmul, Engine engine, const sim::et::ChipOptions& options);

/// The modelled cycles of one whole launch, without the cost of launching. The weights start in DRAM, and the other
/// operands and the stacks in the L3. Throws std::runtime_error unless the results are right. Launches are remembered,
/// so only one thread may call these.
[[nodiscard]] uint64_t simulated_cycles(const Matmul& matmul, Engine engine);
/// Whether `matmul_cycles` extrapolates, from smaller launches of the same kernel.
[[nodiscard]] bool is_too_large(const Matmul& matmul);
[[nodiscard]] uint64_t matmul_cycles(const Matmul& matmul);

/// Modelled cycles for one layer of Qwen3-0.6B in Q8_0: all 17 of its ops, walked by upstream's uberkernel. The batch
/// ends at `position`. Only the time of these launches is used: their results are not compared.
[[nodiscard]] uint64_t qwen_layer_cycles(uint64_t tokens, uint64_t position);

}  // namespace npu::bench::upstream
