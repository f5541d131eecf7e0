// Reads the host's tables of names.
#include "frontends/ggml/abi/vocabulary.h"

#include <dlfcn.h>

#include <map>
#include <string_view>

#include "frontends/ggml/abi/codebooks.h"
#include "runtime/error.h"

namespace npu::ggml {
namespace {

/// GGUF files hold these numbers, so they never change. In the order of `Type`.
constexpr std::array<int32_t, kTypeCount> kTypeNumbers = {0,  1,  30, 2,  3,  6,  7,  8,  10, 11, 12,
                                                          13, 14, 20, 23, 39, 24, 25, 26, 27, 19, 29,
                                                          16, 17, 22, 18, 21, 34, 35, 41, 42, 40, 43};

/// ggml neither says how many names there are nor checks the index. A name is a pointer into a loaded library.
const char* checked_name(const char* (*host_name)(int32_t), int32_t number) {
    constexpr int32_t kMostNames = 192;
    if (number < 0 || number >= kMostNames) {
        return nullptr;
    }
    const char* const name = host_name(number);
    Dl_info place;
    if (name == nullptr || dladdr(name, &place) == 0) {
        return nullptr;
    }
    const std::string_view text = name;
    return !text.empty() && text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos
               ? name
               : nullptr;
}

/// A host that lacks one of `wanted` is no ggml that the plugin knows. It may lack any of `optional`.
template <class Meaning>
Vocabulary::Enumeration<Meaning> enumerate(const Library& library, const char* function,
                                           std::map<std::string_view, Meaning> wanted,
                                           std::map<std::string_view, Meaning> optional) {
    Vocabulary::Enumeration<Meaning> result = {library.get<const char*(int32_t)>(function)};
    while (!wanted.empty() || !optional.empty()) {
        const char* const name = checked_name(result.host_name, static_cast<int32_t>(result.names.size()));
        if (name == nullptr && wanted.empty()) {
            break;
        }
        if (name == nullptr) {
            throw Error("it has no op named {}", wanted.begin()->first);
        }
        const auto found = wanted.contains(name) ? wanted.extract(name) : optional.extract(name);
        result.names.push_back(name);
        result.meanings.push_back(found ? std::optional(found.mapped()) : std::nullopt);
    }
    return result;
}

template <class Meaning>
std::optional<Meaning> meaning_in(const Vocabulary::Enumeration<Meaning>& enumeration, int32_t number) {
    const auto index = static_cast<size_t>(number);
    return index < enumeration.meanings.size() ? enumeration.meanings[index] : std::nullopt;
}

template <class Meaning>
const char* name_in(const Vocabulary::Enumeration<Meaning>& enumeration, int32_t number) {
    const auto index = static_cast<size_t>(number);
    const char* const name =
        index < enumeration.names.size() ? enumeration.names[index] : checked_name(enumeration.host_name, number);
    return name != nullptr ? name : "UNKNOWN";
}

bool is_as_defined(const Library& library, int32_t number, const TypeTraits& ours) {
    const auto* const name = library.call<const char*>("ggml_type_name", number);
    return name != nullptr && std::string_view(name) == ours.name &&
           library.call<int64_t>("ggml_blck_size", number) == ours.elements &&
           library.call<size_t>("ggml_type_size", number) == ours.bytes;
}

}  // namespace

Vocabulary::Vocabulary(const Library& library)
    : ops_(enumerate<NodeKind>(library, "ggml_op_name",
                               {{"NONE", NodeKind::Leaf},
                                {"VIEW", NodeKind::View},
                                {"RESHAPE", NodeKind::View},
                                {"PERMUTE", NodeKind::View},
                                {"TRANSPOSE", NodeKind::View},
                                {"DUP", NodeKind::Copy},
                                {"CONT", NodeKind::Copy},
                                {"CPY", NodeKind::CopyInto},
                                {"ADD", NodeKind::Add},
                                {"SUB", NodeKind::Subtract},
                                {"MUL", NodeKind::Multiply},
                                {"DIV", NodeKind::Divide},
                                {"SCALE", NodeKind::Scale},
                                {"CLAMP", NodeKind::Clamp},
                                {"UNARY", NodeKind::Unary},
                                {"GLU", NodeKind::Glu},
                                {"NORM", NodeKind::Norm},
                                {"RMS_NORM", NodeKind::RmsNorm},
                                {"SUM_ROWS", NodeKind::SumRows},
                                {"SOFT_MAX", NodeKind::SoftMax},
                                {"ROPE", NodeKind::Rope},
                                {"GET_ROWS", NodeKind::GetRows},
                                {"SET_ROWS", NodeKind::SetRows},
                                {"MUL_MAT", NodeKind::MatMul},
                                {"MUL_MAT_ID", NodeKind::MatMulId},
                                {"FLASH_ATTN_EXT", NodeKind::Attention},
                                {"IM2COL", NodeKind::Im2col},
                                {"ARGSORT", NodeKind::Argsort},
                                {"TOP_K", NodeKind::TopK},
                                {"FILL", NodeKind::Fill}},
                               {{"SQR", NodeKind::Square},
                                {"SQRT", NodeKind::SquareRoot},
                                {"LOG", NodeKind::Logarithm},
                                {"SUM", NodeKind::Sum},
                                {"MEAN", NodeKind::Mean},
                                {"CUMSUM", NodeKind::CumulativeSum},
                                {"L2_NORM", NodeKind::L2Norm},
                                {"GROUP_NORM", NodeKind::GroupNorm},
                                {"CONCAT", NodeKind::Concatenate},
                                {"REPEAT", NodeKind::Repeat},
                                {"PAD", NodeKind::Pad},
                                {"DIAG", NodeKind::Diagonal},
                                {"TRI", NodeKind::Triangle},
                                {"SET", NodeKind::Set},
                                {"SOLVE_TRI", NodeKind::SolveTriangular},
                                {"CONV_2D", NodeKind::Convolution},
                                {"SSM_CONV", NodeKind::ShortConvolution},
                                {"SSM_SCAN", NodeKind::SelectiveScan},
                                {"GATED_DELTA_NET", NodeKind::GatedDelta},
                                {"RWKV_WKV6", NodeKind::Wkv6},
                                {"RWKV_WKV7", NodeKind::Wkv7},
                                {"ROPE_BACK", NodeKind::InverseRope},
                                {"ARGMAX", NodeKind::Argmax},
                                {"ADD_ID", NodeKind::AddRows},
                                {"ARANGE", NodeKind::Ramp},
                                {"LEAKY_RELU", NodeKind::LeakyRelu},
                                {"ROLL", NodeKind::Roll},
                                {"IM2COL_3D", NodeKind::VolumeIm2col},
                                {"CONV_2D_DW", NodeKind::DepthwiseConvolution},
                                {"CONV_3D", NodeKind::VolumeConvolution},
                                {"POOL_1D", NodeKind::PoolRows},
                                {"POOL_2D", NodeKind::PoolPlanes},
                                {"UPSCALE", NodeKind::Resample},
                                {"LIGHTNING_INDEXER", NodeKind::ScoreKeys},
                                {"TOP_K_MASK", NodeKind::SparseMask},
                                {"DSV4_HC_PRE", NodeKind::MergeStreams},
                                {"DSV4_HC_POST", NodeKind::MixStreams},
                                {"DSV4_HC_COMB", NodeKind::Sinkhorn},
                                {"GATED_LINEAR_ATTN", NodeKind::GatedLinear},
                                {"OUT_PROD", NodeKind::OuterProduct},
                                {"SIN", NodeKind::Sine},
                                {"COS", NodeKind::Cosine},
                                {"PAD_REFLECT_1D", NodeKind::Reflect},
                                {"COL2IM_1D", NodeKind::OverlapAdd},
                                {"CONV_TRANSPOSE_1D", NodeKind::TransposedConvolution}})),
      unary_ops_(enumerate<Function>(library, "ggml_unary_op_name",
                                     {{"RELU", {Activation::Relu}},
                                      {"SIGMOID", {Activation::Sigmoid}},
                                      {"TANH", {Activation::Tanh}},
                                      {"SILU", {Activation::Silu}},
                                      {"GELU", {Activation::Gelu}},
                                      {"GELU_ERF", {Activation::GeluErf}},
                                      {"GELU_QUICK", {Activation::GeluQuick}}},
                                     {{"ELU", {Activation::Elu}},
                                      {"HARDSIGMOID", {Activation::HardSigmoid}},
                                      {"HARDSWISH", {Activation::HardSwish}},
                                      {"SOFTPLUS", {Activation::Softplus}},
                                      {"STEP", {Activation::Step}},
                                      {"SGN", {Activation::Sign}},
                                      {"ABS", {Activation::Absolute}},
                                      {"NEG", {Activation::Negate}},
                                      {"EXP", {Activation::Exponential}},
                                      {"EXPM1", {Activation::ExponentialMinusOne}},
                                      {"FLOOR", {Activation::Floor}},
                                      {"CEIL", {Activation::Ceiling}},
                                      {"ROUND", {Activation::Round}},
                                      {"TRUNC", {Activation::Truncate}},
                                      {"XIELU", {Activation::None, true}}})),
      glu_ops_(enumerate<Gate>(library, "ggml_glu_op_name",
                               {{"REGLU", {Activation::Relu}},
                                {"SWIGLU", {Activation::Silu}},
                                {"GEGLU", {Activation::Gelu}},
                                {"GEGLU_ERF", {Activation::GeluErf}},
                                {"GEGLU_QUICK", {Activation::GeluQuick}}},
                               {{"SWIGLU_OAI", {Activation::Silu, Gate::Form::OpenAi}},
                                {"SWIGLU_CLAMP", {Activation::Silu, Gate::Form::Clamped}}})) {
    const bool has_codebooks = learn_codebooks(library);
    for (uint32_t i = 0; i < kTypeCount; ++i) {
        const auto type = static_cast<Type>(i);
        const int32_t number = kTypeNumbers[i];
        if (!is_host_only(type) && !is_as_defined(library, number, traits(type))) {
            throw Error("its type {} is not {} as GGUF defines it", number, traits(type).name);
        }
        // Older hosts lack some of the others, and must not be asked about a number beyond their tables.
        if (!is_host_only(type) ||
            (library.has(fmt::format("dequantize_row_{}", traits(type).name).c_str()) &&
             is_as_defined(library, number, traits(type)) && (has_codebooks || !needs_codebook(type)))) {
            types_[static_cast<size_t>(number)] = type;
        }
    }
}

NodeKind Vocabulary::kind_of(const Tensor& node) const {
    return meaning_in(ops_, node.op).value_or(NodeKind::Unknown);
}

std::optional<Type> Vocabulary::type_of(const Tensor& tensor) const {
    const auto index = static_cast<size_t>(tensor.type);
    return index < types_.size() ? types_[index] : std::nullopt;
}

std::optional<Function> Vocabulary::function_of(const Tensor& unary) const {
    return meaning_in(unary_ops_, unary.parameters[0]);
}

std::optional<Gate> Vocabulary::gate_of(const Tensor& glu) const {
    return meaning_in(glu_ops_, glu.parameters[0]);
}

const char* Vocabulary::name_of(const Tensor& node) const {
    switch (kind_of(node)) {
    case NodeKind::Unary: return name_in(unary_ops_, node.parameters[0]);
    case NodeKind::Glu: return name_in(glu_ops_, node.parameters[0]);
    default: return name_in(ops_, node.op);
    }
}

}  // namespace npu::ggml
