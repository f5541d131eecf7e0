// The inner kernels for each type of weights, behind one set of function pointers.
#pragma once

#include "targets/host/device/float_tile.h"
#include "targets/host/device/interface.h"

namespace npu::kernels::inline NPU_ISA {

/// The most columns that a tile takes straight from a panel.
inline constexpr uint32_t kStreamingColumns = kIntegerColumns;

/// A tile over expanded runs finds so many more columns after the first kIntegerColumns, and only prefetches them.
inline constexpr uint32_t kColumnsAhead = 2;

/// Multiplies a strip by as many staged columns as the kernel is for.
using TileKernel = void (*)(const uint8_t* strip, uint32_t depth, const uint8_t* const* columns, const Sums& sums,
                            Lookahead ahead);

/// 32 elements of a column, for quantised weights.
struct InputRun {
    int8_t codes[32];
    float scale;
    uint32_t start[2];  // of each group's integer sum
    float sum[2];       // of each group's values, or of its codes where runs share a scale
};

enum class InputKind : uint8_t { Floats, Bf16, Runs, ShortRuns };

using Expander = void (*)(const uint8_t* panel, uint32_t depth, uint8_t* strip);

/// By the number of columns less one.
struct StreamingKernels {
    TileKernel of[kStreamingColumns];

    /// `Tiles::multiply<N>` is the kernel for N columns.
    template <class Tiles, uint32_t... kLess>
    static constexpr StreamingKernels from() {
        if constexpr (sizeof...(kLess) < kStreamingColumns) {
            return from<Tiles, kLess..., sizeof...(kLess)>();
        } else {
            return {{Tiles::template multiply<kLess + 1>...}};
        }
    }
};

struct Method {
    InputKind input = InputKind::Floats;
    /// For a panel.
    StreamingKernels streaming = {};
    /// Rewrites part of a panel in the form that `expanded`, or the float products, read fastest.
    Expander expand = nullptr;
    size_t expanded_run_bytes = 0;
    /// Likewise as floats, for a type whose many columns are better multiplied in 16 bits. Else null.
    Expander expand_for_shorts = nullptr;

    // For InputKind::Runs.
    StreamingKernels expanded = {};
    TileKernel grid = nullptr;  // in place of those, with kHasGrid
    uint32_t groups = 0;
    uint32_t zero = 0;
    bool shares_scale = false;
};

/// Whether a product's weights, and its gate if it has one, are in panels.
NPU_INLINE bool is_packed(const Invocation& call) {
    const Layout layout = call.source[matmul_slot::kWeights].layout;
    const Tensor& gate = call.source[matmul_slot::kGate];
    return layout != kPlain && (!gate.present() || gate.layout == layout);
}

/// A product that is not packed gets the method of F32, whose `streaming` and `expand` then don't apply.
const Method& method_for(const Invocation& call);

/// What the method reads, or ShortRuns if the product has columns enough for those.
InputKind input_kind_for(const Invocation& call, const Method& method, const host::Tuning& tuning);

const Method& integer_method(Type type);

void quantise_runs(const float* values, uint32_t count, const Method& method, InputRun* runs);

/// With kHasGrid, so many columns of InputRuns are laid out together; see grid.h. A run of them takes at most so much.
inline constexpr uint32_t kGridColumns = 4;
inline constexpr size_t kGatheredRunBytes = 224;

void gather_columns(const uint8_t* const* columns, uint32_t depth, const Method& method, uint8_t* gathered);

}  // namespace npu::kernels::inline NPU_ISA
