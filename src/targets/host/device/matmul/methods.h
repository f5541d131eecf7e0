// The inner kernels for each type of weights, behind one set of function pointers.
#pragma once

#include "targets/host/device/float_tile.h"

namespace npu::kernels::inline NPU_ISA {

/// The most columns that a tile takes straight from a panel.
inline constexpr uint32_t kStreamingColumns = 4;

/// Multiplies a strip by as many staged columns as the kernel is for.
using TileKernel = void (*)(const uint8_t* strip, uint32_t depth, const uint8_t* const* columns, const Sums& sums);

/// 32 elements of a column, for quantised weights.
struct InputRun {
    int8_t codes[32];
    float scale;
    uint32_t start[2];  // of each group's integer sum
    float sum[2];       // of each group's values
};

enum class InputKind : uint8_t { Floats, Bf16, Runs };

struct Method {
    InputKind input;
    /// For a panel, by the number of columns less one.
    TileKernel streaming[kStreamingColumns];
    /// Rewrites part of a panel in the form that `expanded`, or the float products, read fastest.
    void (*expand)(const uint8_t* panel, uint32_t depth, uint8_t* strip);
    size_t expanded_run_bytes;

    // For InputKind::Runs.
    TileKernel expanded;  // takes kIntegerColumns
    uint32_t groups;
    uint32_t zero;
};

/// Whether a product's weights, and its gate if it has one, are in panels.
NPU_INLINE bool is_packed(const Invocation& call) {
    const Layout layout = call.source[matmul_slot::kWeights].layout;
    const Tensor& gate = call.source[matmul_slot::kGate];
    return layout != kPlain && (!gate.present() || gate.layout == layout);
}

/// A product that is not packed gets the method of F32, whose `streaming` and `expand` then don't apply.
const Method& method_for(const Invocation& call);

const Method& integer_method(Type type);

void quantise_runs(const float* values, uint32_t count, const Method& method, InputRun* runs);

}  // namespace npu::kernels::inline NPU_ISA
