// The parts of ggml's ABI that are the same in every release that the plugin loads in. `confirm_structs` checks them
// against the running host, and the tests check them against real headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace npu::ggml {

inline constexpr size_t kTensorSources = 10;

struct Tensor {
    int32_t type;
    void* buffer;
    std::array<int64_t, 4> shape;
    std::array<size_t, 4> stride;
    int32_t op;
    std::array<int32_t, 16> parameters;
    int32_t flags;
    std::array<Tensor*, kTensorSources> source;
    Tensor* view_source;
    size_t view_offset;
    void* data;
    std::array<char, 64> name;
    void* extra;
    std::array<char, 8> padding;
};

namespace tensor_flag {
inline constexpr int32_t kInput = 1, kOutput = 2, kCompute = 16;
}

struct Graph {
    int32_t capacity;
    int32_t node_count;
    int32_t leaf_count;
    Tensor** nodes;
    Tensor** gradients;
    Tensor** gradient_accumulators;
    Tensor** leaves;
    int32_t* use_counts;  // by slot of the hash set
    size_t slot_count;
    uint32_t* used_slots;  // a bit each
    Tensor** keys;
    int32_t order;
    uint64_t uid;  // only where Structs::graphs_have_uid
};

struct DeviceProperties {
    const char* name;
    const char* description;
    size_t free_memory;
    size_t total_memory;
    int32_t type;
    const char* id;
    bool asynchronous;
    bool host_buffer;
    bool buffer_from_host_pointer;
    bool events;
    // Older hosts have padding here.
    bool mmap;
    bool fast_asynchronous_host_input;
};

struct Event {
    void* device;
    void* context;
};

enum class Status : int32_t { AllocationFailed = -2, Failed = -1, Success = 0 };

inline constexpr int32_t kCpuDevice = 0, kGpuDevice = 1;
inline constexpr int32_t kComputeUsage = 2;

/// What differs from host to host.
struct Structs {
    bool graphs_have_uid = false;
    bool flags_nodes_to_compute = false;
};

class Library;

/// Has the host build a small graph, and throws if that does not look as declared above.
Structs confirm_structs(const Library& library);

inline constexpr int32_t kUnknownUses = -1;

/// How many nodes read the tensor, in the whole graph of which this may be a part.
int32_t count_uses(const Graph& graph, const Tensor* tensor);

}  // namespace npu::ggml
