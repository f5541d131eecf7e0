// The parameters of each op. Whatever needs a logarithm or a power is worked out before it gets here.
#pragma once

#include <stdint.h>

namespace npu {

enum class Arithmetic : uint32_t { Add, Subtract, Multiply, Divide };

enum class Activation : uint32_t { None, Relu, Sigmoid, Tanh, Silu, Gelu, GeluErf, GeluQuick };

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

/// Index 0 is along the width and 1 along the height.
struct Im2colParameters {
    int32_t stride[2];
    int32_t padding[2];
    int32_t dilation[2];
    uint32_t kernel[2];
    uint32_t two_dimensional;
};

union Parameters {
    uint32_t words[14];
    Arithmetic arithmetic;  // Binary
    Activation activation;  // Unary, Glu
    uint32_t descending;    // Argsort
    float value;            // Fill
    ScaleParameters scale;
    ClampParameters clamp;
    NormParameters norm;
    LogitParameters logits;
    MatMulParameters matmul;
    RopeParameters rope;
    Im2colParameters im2col;
};
static_assert(sizeof(Parameters) == sizeof(Parameters::words));

}  // namespace npu
