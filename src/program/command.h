// One step of a program. A command names its operands by their index in a table of views, so the offsets and lengths
// that change from run to run stay apart from it.
#pragma once

#include <stdint.h>

#include "program/inline.h"
#include "program/parameters.h"

namespace npu {

/// Sources are listed in slot order, the optional ones in brackets.
enum class Op : uint16_t {
    Copy,       // x. Converts, and keeps the order of the elements where the shapes differ.
    Binary,     // x, y. y repeats along every dimension.
    Unary,      // x
    Scale,      // x
    Clamp,      // x
    Glu,        // gate, up
    Norm,       // see norm_slot
    SumRows,    // x
    SoftMax,    // x, [mask], [sinks]
    Rope,       // see rope_slot
    GetRows,    // table, indices
    SetRows,    // rows, indices. Leaves the rest of the destination as it is.
    MatMul,     // see matmul_slot
    Attention,  // see attention_slot
    Im2col,     // image
    Argsort,    // x
    TopK,       // x
    Fill,
    ClampedGlu,            // gate, up
    Mean,                  // x. Of each row.
    CumulativeSum,         // x. Along each row.
    L2Norm,                // x
    GroupNorm,             // x
    Concatenate,           // x, y
    Pad,                   // x. Surrounds it with zeros, or with itself repeated.
    Band,                  // x. Keeps some diagonals of each matrix, and gives zeros elsewhere.
    Overlay,               // base, patch. The base is a vector, of which the patch replaces some elements.
    SolveTriangular,       // a, b. Gives the x for which lower_triangle(a) * x = b.
    Convolution,           // kernels (width, height, channel, output channel), image (width, height, channel, batch)
    ShortConvolution,      // x (time, channel, sequence), taps (time, channel). Gives (channel, time, sequence).
    SelectiveScan,         // see scan_slot
    GatedDelta,            // see delta_slot
    Wkv6,                  // see wkv_slot
    Wkv7,                  // see wkv_slot
    InverseRope,           // x, positions, [factors]. Turns the other way.
    Argmax,                // x. Of each row; the last one if there are several.
    AddRows,               // x, table, indices. Adds to each row the table's row of its index, or nothing for -1.
    Ramp,                  // Each row is its columns' numbers, scaled.
    LeakyRelu,             // x
    Xielu,                 // x
    DepthwiseConvolution,  // kernels (width, height, 1, channel), image (width, height, channel, batch)
    VolumeConvolution,     // kernels, image. See VolumeParameters.
    Pool,                  // image
    Resample,              // image
    ScoreKeys,             // see score_slot
    SparseMask,            // see sparse_mask_slot
    MergeStreams,          // streams (element, stream, token), weights. See MergeParameters.
    MixStreams,            // see mix_slot
    Sinkhorn,              // logits (element of a matrix, token), scale, bias. See SinkhornParameters.
    // Only the CPU runs the rest.
    GatedLinear,            // see wkv_slot
    OuterProduct,           // a (row, depth), b (column, depth). Neighbouring matrices of b share one of a.
    Sinusoid,               // x
    Reflect,                // x. Pads each row with its mirror images, in which its ends do not repeat.
    OverlapAdd,             // frames (sample and channel, frame). Gives (time, channel).
    TransposedConvolution,  // kernels (sample, output channel, channel), signal (frame, channel)
};
inline constexpr uint32_t kChipOpCount = static_cast<uint32_t>(Op::GatedLinear);
inline constexpr uint32_t kOpCount = static_cast<uint32_t>(Op::TransposedConvolution) + 1;

NPU_INLINE constexpr bool is_host_only(Op op) {
    return static_cast<uint32_t>(op) >= kChipOpCount;
}

/// normalise(x) * [scale] + [bias]
namespace norm_slot {
inline constexpr uint32_t kInput = 0, kScale = 1, kBias = 2;
}

/// With `kRows`, the destination is a cache, and all heads of token t go to its row rows[t].
namespace rope_slot {
inline constexpr uint32_t kInput = 0, kPositions = 1, kFactors = 2, kRows = 3;
}

/// activation(weights * input + [bias] + [residual]), or with a gate, activation(gate * input) * (weights * input).
/// With `kExperts`, each column names the matrix that it is multiplied by, or -1 for a column of zeros.
namespace matmul_slot {
inline constexpr uint32_t kWeights = 0, kInput = 1, kExperts = 2, kGate = 3, kBias = 4, kResidual = 5;
}

/// `kRows` maps a column of the mask to a row of the keys and values; a negative one is padding.
/// `kBiasBins` picks, for each query and column, the entry of `kBiasTable` that is added to the mask.
namespace attention_slot {
inline constexpr uint32_t kQueries = 0, kKeys = 1, kValues = 2, kMask = 3, kSinks = 4, kRows = 5, kBiasTable = 6,
                          kBiasBins = 7;
}

/// A recurrence keeps a matrix of state for each head of each sequence. It is (key size, value size, head, sequence),
/// and whatever comes with a token is (element, head, token, sequence). The destination is dense: first the outputs, in
/// the shape of the values, and then one or more snapshots of all the states.
namespace recurrence_slot {
inline constexpr uint32_t kState = 0, kValues = 1, kKeys = 2, kQueries = 3, kDecay = 4;
}

/// Mamba. With step = softplus(kSteps): state = state * e^(step * decay) + step * value * key; output = state . query.
/// Neighbouring heads share keys and queries. The decay is (1 or key size, head), and the steps are (head, token,
/// sequence). Sequence s starts from state kStateIds[s].
namespace scan_slot {
inline constexpr uint32_t kSteps = 5, kStateIds = 6;
}

/// state *= e^decay; state += rate * (value - state . key) * key; output = scale * state . query.
/// The keys and queries repeat over the heads. A decay has one element, or as many as a key.
namespace delta_slot {
inline constexpr uint32_t kRates = 5;
}

/// Wkv6 has its state transposed, and a bonus of (element, head):
///     output = (state + bonus * value * key) . query; state = state * decay + value * key.
/// GatedLinear has no bonus, and its output is scale * the new state . query.
/// Wkv7: state = state * decay + (state . probe) * update + value * key; output = state . query.
namespace wkv_slot {
inline constexpr uint32_t kBonus = 5, kProbes = 5, kUpdates = 6;
}

/// score = mask + the sum over heads of weight * relu(query . key). The queries are (element, head, token, batch), the
/// keys (element, 1, key, batch), the weights (head, token, 1, batch), and the mask and the scores (key, token, 1,
/// batch).
namespace score_slot {
inline constexpr uint32_t kQueries = 0, kKeys = 1, kWeights = 2, kMask = 3;
}

/// Each row keeps the mask's columns that its picks and [extras] name, and is -infinity elsewhere. With [blocks], a
/// pick names a row of those, which lists columns. With [scores], a pick counts only if its score is above -infinity.
/// An index that is out of range is padding.
namespace sparse_mask_slot {
inline constexpr uint32_t kMask = 0, kPicks = 1, kScores = 2, kBlocks = 3, kExtras = 4;
}

/// stream[i] = shares[i] * update + the sum over j of mixing[i, j] * stream[j], for each token. The streams are
/// (element, stream, token). Without [mixing], each stream keeps to itself.
namespace mix_slot {
inline constexpr uint32_t kUpdate = 0, kStreams = 1, kShares = 2, kMixing = 3;
}

inline constexpr uint32_t kMaxSources = 8;
inline constexpr uint32_t kAbsent = 0xffffffff;

/// Rope, Attention, ScoreKeys and the recurrences keep a head in scratch memory.
inline constexpr uint32_t kMaxHeadSize = 2048;

/// Sinkhorn keeps a square matrix there.
inline constexpr uint32_t kMaxStreams = 64;

namespace command_flag {
/// Every worker finishes all earlier commands before any starts this one.
inline constexpr uint16_t kBarrier = 1;
/// A MatMul's destination overlaps its input, so all of the input must be read before anything is written.
inline constexpr uint16_t kOverwritesInput = 2;
}  // namespace command_flag

/// No more commands than this stand between two barriers.
inline constexpr uint32_t kLongestStretch = 64;

struct Command {
    Op op = Op::Copy;
    uint16_t flags = 0;
    uint32_t destination = kAbsent;
    uint32_t source[kMaxSources] = {kAbsent, kAbsent, kAbsent, kAbsent, kAbsent, kAbsent, kAbsent, kAbsent};
    Parameters parameters = {};
};
static_assert(sizeof(Command) == 96, "32-bit devices read the same bytes");

/// Whether the optional source in `slot` is there.
NPU_INLINE constexpr bool has(const Command& command, uint32_t slot) {
    return command.source[slot] != kAbsent;
}

/// What only a device can find wrong, since it depends on data.
enum class Fault : uint32_t { None, IndexOutOfRange };

}  // namespace npu
