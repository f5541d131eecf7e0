// What we need to know of a TensorFlow Lite model, and the reader of its file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/error.h"
#include "runtime/target.h"

namespace npu::tflite {

/// No tensor is larger, and so no region.
inline constexpr uint64_t kLargestTensor = uint64_t{1} << 30;  // bytes
/// In place of an input that an operator does without.
inline constexpr int32_t kNoTensor = -1;

/// The custom operator that holds a command stream, and the metadata that places tensors in the arena.
inline constexpr std::string_view kVelaOperator = "ethos-u";
inline constexpr const char* kMemoryPlan = "OfflineMemoryAllocation";

/// Those that an Ethos-U reads or writes, numbered as in TensorFlow Lite's schema.fbs. A tensor may have another.
enum class ElementType : uint8_t { Int32 = 2, Uint8 = 3, Int64 = 4, Bool = 6, Int16 = 7, Int8 = 9 };

struct Tensor {
    std::string name;
    ElementType type = ElementType::Uint8;
    std::vector<int32_t> shape;
    uint64_t bytes = 0;  // 0 if its type is none of those named
    ConstBytes data;     // of a constant
    float scale = 0;     // 0 if it is not quantised
    int64_t zero_point = 0;
    bool is_variable = false;  // state that lasts from one run to the next
};

struct Operator {
    std::string name;  // a built-in one's, such as CONV_2D, or a custom one's own
    std::vector<int32_t> inputs;
    std::vector<int32_t> outputs;
};

/// The first subgraph. Every index in it is that of a tensor, or `kNoTensor` among an operator's own.
struct Model {
    std::vector<Tensor> tensors;
    std::vector<Operator> operators;
    std::vector<int32_t> inputs;
    std::vector<int32_t> outputs;
    ConstBytes memory_plan;

    [[nodiscard]] const Tensor& tensor(int32_t index) const { return tensors.at(static_cast<size_t>(index)); }
};

/// The model points into `file`, which is aligned to 8 bytes.
Model read_model(ConstBytes file);

/// As in "'input' (int8, 1x96x96x1)".
std::string describe(const Tensor& tensor);

std::string builtin_operator_name(int32_t code);

template <class... Arguments>
[[noreturn]] void fail_as_corrupt(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw Error("the model is cut short or corrupt: {}. Copy or compile it again",
                fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace npu::tflite
