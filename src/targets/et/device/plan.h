// A program as the host plans it for a card: tasks, in stages with a barrier of the whole chip between them.
//
// No cache of the chip is coherent. All kernels keep one rule instead: when a stage ends, no cache holds a line that
// a program can write. Hot kernels go past the caches, or evict what they read. Portable ones evict everything.
#pragma once

#include <stdint.h>

#include "program/command.h"
#include "program/type.h"
#include "targets/et/device/hardware.h"
#include "targets/et/device/matmul/panel.h"

namespace npu::et {

/// A tensor of F32 or F16. Along a dimension that repeats, its stride is 0.
struct Operand {
    Address address;  // 0 if there is none
    uint64_t stride[3];
    uint32_t step;  // bytes from element to element
    uint32_t is_half;

    [[nodiscard]] NPU_INLINE bool present() const { return address != 0; }
    [[nodiscard]] NPU_INLINE Address row(uint64_t i1, uint64_t i2, uint64_t i3) const {
        return address + i1 * stride[0] + i2 * stride[1] + i3 * stride[2];
    }
};

/// A matrix of indices that arrive as data.
struct Indices {
    Address address;  // 0 if there are none
    uint64_t stride[2];
    uint32_t is_64_bit;
    uint32_t limit;
};

/// The operands that the harts of a task divide row by row.
struct Rows {
    uint32_t count;
    uint32_t shape[2];  // dimensions 1 and 2
    uint32_t length;
};

struct PortablePlan {
    Command command;
    uint32_t slices;  // workers that each hart plays in turn, telling the watchdog of each
};

struct MapPlan {
    enum class Kind : uint32_t { Copy, Gather, Scatter, Add, Subtract, Multiply, Scale, Activate };
    Kind kind;
    Activation activation;
    ScaleParameters scale;
    Rows rows;
    uint32_t span;  // elements that a hart takes at a time
    Operand output, x, y;
    Indices indices;  // of the rows of `x` to gather, or of `output` to scatter to
};

struct NormPlan {
    Rows rows;
    uint32_t parts;  // harts that share a row. If more than one, no hart has a second row.
    uint32_t span;   // elements of a part
    uint32_t centred;
    float epsilon;
    float inverse_length;
    Operand output, x, scale, bias;
};
inline constexpr uint32_t kMostNormParts = kLineFloats;

struct RopePlan {
    RopeParameters rope;
    uint32_t size, heads, tokens, batches;
    uint32_t head_run;  // heads that a hart turns with one set of angles
    Operand output, x;
    Address factors;
    Indices positions, cache_rows;

    /// The elements that are turned, without those that the Halves mode takes along as their partners.
    [[nodiscard]] NPU_INLINE uint32_t leading_elements() const {
        return rope.mode == RopeMode::Adjacent ? 2 * rope.pairs : rope.pairs;
    }
    /// A head's pieces of 16 elements: the leading ones, and those that stay as they are.
    [[nodiscard]] NPU_INLINE uint32_t pieces() const {
        return (leading_elements() + 15) / 16 + (size - 2 * rope.pairs + 15) / 16;
    }
};

/// A convolution is a product whose weights have the patch of one pixel in each row. Index 0 is along the width.
struct Patches {
    ConvolutionParameters window;
    uint32_t kernel[2];  // 0 in any other product
    uint32_t image[2];
    uint32_t width;      // of the result
    uint32_t stride[3];  // of the image
};

/// A job is a range of panels times a block of columns, and belongs to one shire. It takes the panels in rounds. A
/// unit, which is one split of one panel's depth, belongs to one hart or, on the engine, to one minion.
struct MatMulPlan {
    PanelFormat format;
    uint32_t on_engine;
    Activation activation;
    uint32_t rows, depth, columns;
    uint32_t panels, tiles, tile_bytes, jobs;  // follow from the rest, and spare 2,048 harts the arithmetic
    uint32_t batches[2];
    uint32_t repeats[2];  // batches that share a matrix
    uint32_t block_columns, blocks;
    uint32_t range_panels, ranges;
    uint32_t round_panels;
    uint32_t split_tiles, splits;
    uint32_t matrices;    // 2 with a gate
    Address weights[2];   // the gate comes second
    uint64_t row_stride;  // of plain weights. In packed ones, a panel takes sixteen of these.
    uint64_t matrix_stride[2];
    Operand input, output, addends[2];
    Indices experts;
    /// If 0, each batch names its expert. Else each expert is a batch, with the columns that name it among so many
    /// slots of so many tokens. One more batch has those that name none.
    uint32_t expert_slots, tokens;
    Patches patches;
};

/// A job is up to `tile_rows` of the queries that share a key, and one split of the keys. It belongs to one minion.
struct AttentionPlan {
    /// Keys or values of any type.
    struct Cache {
        Address address;
        uint64_t stride[3];
        uint32_t size;     // of a head
        uint32_t repeats;  // batches that share one
        Type type;
        bool loads_directly;  // it has the engine's type, in whole lines
    };
    LogitParameters logits;
    uint32_t is_wide;  // the engine works in F32, not in F16
    uint32_t tokens, heads, batches, keys;
    uint32_t group;  // heads that share a key
    uint32_t tile_rows, tiles;
    uint32_t split_keys, splits;  // if more than one, no minion has a second job
    uint32_t mask_shape[2];       // dimensions 2 and 3, which repeat
    Cache key, value;
    Operand queries, mask, sinks, output;
};
inline constexpr uint32_t kAttentionBlock = 128;  // keys
inline constexpr uint32_t kAttentionPiece = 32;   // elements of a head, and keys, that are fetched together

/// How a minion's part of the scratchpad is laid out for attention, in bytes from its start.
struct AttentionLayout {
    static constexpr uint32_t kMinionBytes = kScratchpadBytes / kMinions;
    static constexpr uint32_t kPieceStride = kAttentionPiece * 4;
    static constexpr uint32_t kScoreStride = kAttentionBlock * 4;
    static constexpr uint32_t kPiece = 0;
    static constexpr uint32_t kScores = kPiece + kAttentionBlock * kPieceStride;
    static constexpr uint32_t kStates = kScores + kMostLines * kScoreStride;  // a line a row
    static constexpr uint32_t kDecays = kStates + kMostLines * kLineBytes;
    static constexpr uint32_t kRows = kDecays + kLineBytes;  // each has its query, and then its sums

    static constexpr uint32_t head_bytes(uint32_t size) { return (size + 31) / 32 * kPieceStride; }
};

enum class Kernel : uint8_t { Portable, Map, Norm, Rope, MatMul, Attention };

/// The first `harts` harts of each of the launch's first `shires` shires. The first 32 are on different minions.
struct Crew {
    uint8_t shires;
    uint8_t harts;
};

struct alignas(kLineBytes) Task {
    Kernel kernel;
    Crew crew;
    bool waits_for_scratchpad = false;  // an earlier task of the stage used it
    uint32_t command = 0;
    union {
        PortablePlan portable;
        MapPlan map;
        NormPlan norm;
        RopePlan rope;
        MatMulPlan matmul;
        AttentionPlan attention;
    };
};

/// Harts outside a stage's crew sleep through it. One with no task ends the list.
struct Stage {
    Crew crew;
    uint8_t tasks = 0;
    bool evicts = false;  // it has a portable task
};

/// What the harts tell each other and the host. The host zeroes it before the first launch, and before one that follows
/// a failure.
struct Status {
    alignas(kLineBytes) uint32_t arrivals;  // shires at the barrier
    alignas(kLineBytes) uint32_t progress;  // counts up, from launch to launch
    uint32_t stage;                         // the one that runs
    uint32_t bad_index;                     // the complement of the first command that met one
    uint32_t engine_errors;                 // the bits of the tensor_error registers
    uint32_t engine_hart;                   // one that had such bits
};

/// A launch's arguments.
struct Arguments {
    Address stages, tasks;
    Address views, buffers;  // for portable tasks
    Address scratch;         // theirs too: kScratchFloats a hart
    Address status;
    uint8_t shires[kShires];  // the chip's number of each shire that works, in order
    uint8_t places[kShires];  // the reverse of that
};

}  // namespace npu::et
