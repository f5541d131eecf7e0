// The part of TensorFlow Lite's C interface that a delegate uses. Layouts are those of lite/core/c/common.h, from 2.14.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace npu::tflite::abi {

enum class Status : int32_t { Ok = 0, Error = 1 };  // NOLINT(performance-enum-size): a C enum

inline constexpr int32_t kCustomOperator = 32;
inline constexpr int32_t kDelegateOperator = 51;
/// The allocation of a constant, which lies in the model's file.
inline constexpr int32_t kReadOnlyMapping = 1;

/// A delegate's flag. Without it LiteRT prepares every node first, and stops at a custom one that it does not know.
inline constexpr int64_t kAllowsDynamicTensors = 1;

/// A count, which that many more follow.
using IntArray = int32_t;

inline std::span<int32_t> elements(IntArray* array) {
    return {array + 1, static_cast<size_t>(*array)};
}

struct Context;
struct Delegate;

struct Tensor {
    int32_t type;
    std::byte* data;
    IntArray* dimensions;
    float scale;
    int32_t zero_point;
    int32_t allocation_type;
    size_t bytes;
    const void* allocation;
    const char* name;
    Delegate* delegate;
    int32_t buffer_handle;
    bool is_stale;
    bool is_variable;
    int32_t quantization_type;
    void* quantization;
    void* sparsity;
    IntArray* signature;
};

struct Node {
    IntArray* inputs;
    IntArray* outputs;
    IntArray* intermediates;
    IntArray* temporaries;
    void* user_data;
    void* builtin_data;
    const void* custom_data;
    int32_t custom_data_size;
    Delegate* delegate;
    bool might_have_side_effect;
};

/// What `Registration::init` gets as its buffer, for one run of neighbouring nodes.
struct DelegateParameters {
    Delegate* delegate;
    IntArray* nodes;
    IntArray* inputs;
    IntArray* outputs;
};

struct Registration {
    void* (*init)(Context* context, const char* buffer, size_t length) = nullptr;
    void (*free)(Context* context, void* user_data) = nullptr;
    Status (*prepare)(Context* context, Node* node) = nullptr;
    Status (*invoke)(Context* context, Node* node) = nullptr;
    void* profiling_string = nullptr;
    int32_t builtin_code = 0;
    const char* custom_name = nullptr;
    int32_t version = 0;
    /// It is passed by value, and releases add fields here, for which zero means none.
    std::array<uint64_t, 8> later_fields = {};
};

struct Context {
    size_t tensor_count;
    Status (*get_execution_plan)(Context* context, IntArray** plan);
    Tensor* tensors;
    void* implementation;
    void* resize_tensor;
    void (*report_error)(Context* context, const char* format, ...);
    void* add_tensors;
    Status (*get_node)(Context* context, int32_t index, Node** node, Registration** registration);
    Status (*replace_nodes)(Context* context, Registration registration, const IntArray* nodes, Delegate* delegate);
    std::array<void*, 13> unused;  // from recommended_num_threads to GetEvalTensor
    Status (*get_metadata)(const Context* context, const char* name, const char** data, size_t* bytes);
    Status (*acquire_subgraph)(Context* context, int32_t index, Context** acquired);
    Status (*release_subgraph)(Context* context, int32_t index);
};

struct Delegate {
    void* data = nullptr;
    Status (*prepare)(Context* context, Delegate* delegate) = nullptr;
    std::array<void*, 3> buffer_handle_functions = {};
    int64_t flags = 0;
    void* opaque_builder = nullptr;
};

}  // namespace npu::tflite::abi
