// The parameters of each op. Whatever needs a logarithm or a power is worked out before it gets here.
#pragma once

#include <stdint.h>

namespace npu {

enum class Arithmetic : uint32_t { Add, Subtract, Multiply, Divide };

/// Any function of one element that has no parameter.
enum class Activation : uint32_t {
    None,
    Relu,
    Sigmoid,
    Tanh,
    Silu,
    Gelu,
    GeluErf,
    GeluQuick,
    Elu,
    HardSigmoid,
    HardSwish,
    Softplus,
    Step,
    Sign,
    Absolute,
    Negate,
    Square,
    SquareRoot,
    Exponential,
    ExponentialMinusOne,
    Logarithm,
    Floor,
    Ceiling,
    Round,  // halves go away from zero
    Truncate,
};
inline constexpr uint32_t kActivationCount = static_cast<uint32_t>(Activation::Truncate) + 1;

/// With g = min(gate, limit): g * sigmoid(sharpness * g) * (clamp(up, -limit, limit) + bias).
struct ClampedGluParameters {
    float sharpness;
    float limit;
    float bias;
};

/// slope * x, plus above * x^2 for a positive x, and else below * (e^min(x, limit) - 1 - x).
struct XieluParameters {
    float below;
    float above;
    float slope;
    float limit;
};

struct ScaleParameters {
    float factor;
    float bias;
};

struct ClampParameters {
    float low;
    float high;
};

struct NormParameters {
    float epsilon;
    uint32_t centred;  // 1 subtracts the mean first; 0 is the RMS norm
};

struct GroupNormParameters {
    float epsilon;
    uint32_t channels;  // in a group, along dimension 2. The last group may have fewer.
};

struct PadParameters {
    uint32_t before[4];  // where the source starts in the destination
    uint32_t repeats;
};

/// An element is kept if its column less its row is from `lowest` to `highest`.
struct BandParameters {
    int32_t lowest;
    int32_t highest;
};

/// Where the patch's rows go, in elements.
struct OverlayParameters {
    uint32_t offset;
    uint32_t stride[3];  // of dimensions 1 to 3
};

/// For SoftMax and Attention: logit = softcap(scale * score) + slope(head) * mask.
struct LogitParameters {
    float scale;
    float max_bias;  // ALiBi; at 0 every slope is 1
    float softcap;   // 0 for none
};

struct MatMulParameters {
    Activation activation;  // of the gate's product if there is a gate, else of the result
    uint32_t exact_input;   // 1 forbids rounding the input to a narrower type
};

enum class RopeMode : uint32_t {
    Adjacent,     // rotates elements 2i and 2i + 1
    Halves,       // rotates elements i and i + pairs
    Sections,     // Halves, with four positions a token that take turns by section
    Interleaved,  // Halves, with four positions a token that take turns by pair
    Vision,       // Sections, where each section starts again at the highest frequency
};

struct RopeParameters {
    RopeMode mode;
    uint32_t first;  // the first element that is rotated
    uint32_t pairs;
    uint32_t sections[4];
    float frequency_ratio;  // from one pair to the next
    float frequency_scale;
    float extrapolation;  // YaRN: the share of the unscaled angle, for pairs up to `ramp_start`
    float ramp_start;
    float ramp_slope;  // how fast that share falls, a pair
    float magnitude;
};

/// The axes are the width, the height and the depth. After its axes the image has channels and batches, and the result
/// batches. With three axes, those share dimension 3 with what comes before them.
struct Im2colParameters {
    int32_t stride[3];
    int32_t padding[3];
    int32_t dilation[3];
    uint32_t kernel[3];  // 1 beyond the axes
    uint32_t axes;
};

/// Index 0 is along the width and 1 along the height.
struct ConvolutionParameters {
    uint32_t stride[2];
    uint32_t padding[2];
    uint32_t dilation[2];
};

/// The kernels are (width, height, depth, channel and output channel), the image is (width, height, depth, channel and
/// batch), and the result (width, height, depth, output channel and batch).
struct VolumeParameters {
    ConvolutionParameters plane;
    uint32_t stride, padding, dilation;  // along the depth
    uint32_t channels;
};

enum class Pooling : uint32_t {
    Maximum,
    Mean,        // the padding counts as zeros
    MeanInside,  // the padding does not count
};

/// Index 0 is along the width and 1 along the height.
struct PoolParameters {
    Pooling kind;
    uint32_t size[2];
    uint32_t stride[2];
    uint32_t padding[2];
};

enum class Filter : uint32_t {
    Nearest,  // ignores the offset, and rounds down
    Linear,
    Cubic,
    Antialiased,  // Linear, widened to a pixel of the result where that is larger
};

/// Result i lies at pixel (i + offset) / scale - offset of the image.
struct ResampleParameters {
    Filter filter;  // of dimensions 0 and 1; the others take the nearest
    float scale[4];
    float offset;
};

/// scale * the sum of the streams, each times its weight. The weights are (stream, token). If `gated`, they have the
/// streams' shape, and go through a sigmoid.
struct MergeParameters {
    float scale;
    uint32_t gated;
};

/// Makes a matrix whose rows and columns add up to 1: the softmax of each row of scale * logits + bias, plus epsilon,
/// with its columns normalised. Each further round normalises the rows and then the columns.
struct SinkhornParameters {
    float epsilon;  // also added to each sum
    uint32_t rounds;
};

/// The snapshots are the states after each of the last tokens. Those for which there is no token are not written.
struct RecurrenceParameters {
    uint32_t snapshots;
    uint32_t oldest_first;  // 0 puts the final state first
    float scale;            // GatedDelta, GatedLinear
};

/// Frame i starts at sample i * stride - cropped of the result.
struct FrameParameters {
    uint32_t stride;
    uint32_t cropped;
};

union Parameters {
    uint32_t words[14];     // `{}` zeroes them all, but `{.rope = ...}` may leave the rest undefined
    Arithmetic arithmetic;  // Binary
    Activation activation;  // Unary, Glu
    uint32_t descending;    // Argsort
    uint32_t is_cosine;     // Sinusoid
    float value;            // Fill
    float epsilon;          // L2Norm: the least length that a row is divided by
    uint32_t dimension;     // Concatenate
    float slope;            // LeakyRelu: below zero
    ScaleParameters scale;  // Scale, Ramp
    ClampParameters clamp;
    NormParameters norm;
    LogitParameters logits;
    MatMulParameters matmul;
    RopeParameters rope;
    Im2colParameters im2col;
    ClampedGluParameters clamped_glu;
    GroupNormParameters group_norm;
    PadParameters pad;
    BandParameters band;
    OverlayParameters overlay;
    ConvolutionParameters convolution;
    RecurrenceParameters recurrence;
    XieluParameters xielu;
    VolumeParameters volume;
    PoolParameters pool;
    ResampleParameters resample;
    MergeParameters merge;
    SinkhornParameters sinkhorn;
    FrameParameters frames;
};
static_assert(sizeof(Parameters) == sizeof(Parameters::words));

}  // namespace npu
