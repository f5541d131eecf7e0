// The host's numbers for ops and types. Releases renumber ops, so they are matched by name.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "frontends/ggml/abi/library.h"
#include "frontends/ggml/abi/structs.h"
#include "program/parameters.h"
#include "program/type.h"

namespace npu::ggml {

/// The ggml ops that the plugin knows.
enum class NodeKind : uint8_t {
    Unknown,
    Leaf,
    View,  // any op that only changes strides
    Copy,  // DUP and CONT
    CopyInto,
    Add,
    Subtract,
    Multiply,
    Divide,
    Scale,
    Clamp,
    Unary,
    Glu,
    Norm,
    RmsNorm,
    SumRows,
    SoftMax,
    Rope,
    GetRows,
    SetRows,
    MatMul,
    MatMulId,
    Attention,
    Im2col,
    Argsort,
    TopK,
    Fill,
    Square,
    SquareRoot,
    Logarithm,
    Sum,
    Mean,
    CumulativeSum,
    L2Norm,
    GroupNorm,
    Concatenate,
    Repeat,
    Pad,
    Diagonal,
    Triangle,
    Set,
    SolveTriangular,
    Convolution,
    ShortConvolution,
    SelectiveScan,
    GatedDelta,
    Wkv6,
    Wkv7,
    InverseRope,
    Argmax,
    AddRows,
    Ramp,
    LeakyRelu,
    Roll,
    VolumeIm2col,
    DepthwiseConvolution,
    VolumeConvolution,
    PoolRows,
    PoolPlanes,
    Resample,
    ScoreKeys,
    SparseMask,
    MergeStreams,
    MixStreams,
    Sinkhorn,
    GatedLinear,
    OuterProduct,
    Sine,
    Cosine,
    Reflect,
    OverlapAdd,
    TransposedConvolution,
};

/// A kind of UNARY. XIELU has parameters, and so is no `Activation`.
struct Function {
    Activation activation;
    bool is_xielu = false;
};

/// A kind of GLU. All but the plain ones clamp both factors.
struct Gate {
    enum class Form : uint8_t { Plain, Clamped, OpenAi };

    Activation activation;
    Form form = Form::Plain;
};

class Vocabulary {
public:
    /// Throws if the host lacks an op that every release has, or has other blocks for a type.
    explicit Vocabulary(const Library& library);

    [[nodiscard]] NodeKind kind_of(const Tensor& node) const;
    [[nodiscard]] std::optional<Type> type_of(const Tensor& tensor) const;
    [[nodiscard]] std::optional<Function> function_of(const Tensor& unary) const;
    [[nodiscard]] std::optional<Gate> gate_of(const Tensor& glu) const;
    /// As ggml names it. The text lasts as long as the process.
    [[nodiscard]] const char* name_of(const Tensor& node) const;

    /// One of ggml's enumerations, up to the last name that the plugin knows.
    template <class Meaning>
    struct Enumeration {
        const char* (*host_name)(int32_t) = nullptr;
        std::vector<const char*> names = {};
        std::vector<std::optional<Meaning>> meanings = {};
    };

private:
    Enumeration<NodeKind> ops_;
    Enumeration<Function> unary_ops_;
    Enumeration<Gate> glu_ops_;
    std::array<std::optional<Type>, 64> types_ = {};
};

}  // namespace npu::ggml
