// Builds a graph of one node over the host's copies of its operands.
#include "frontends/ggml/graph/fallback.h"

#include "frontends/ggml/graph/node.h"
#include "runtime/error.h"

namespace npu::ggml {
namespace {

/// A copy that points to nothing of the original's.
Tensor detach(Tensor tensor) {
    tensor.buffer = tensor.data = tensor.extra = nullptr;
    tensor.view_source = nullptr;
    tensor.view_offset = 0;
    return tensor;
}

/// Points the first tensor's sources at the others, in order.
void link(std::vector<Tensor>& tensors) {
    size_t next = 1;
    for (Tensor*& source : tensors.front().source) {
        source = source != nullptr ? &tensors[next++] : nullptr;
    }
}

}  // namespace

std::vector<const Tensor*> Fallback::operands_of(const Tensor& node) {
    std::vector<const Tensor*> operands = {&node};
    for (const Tensor* source : node.source) {
        if (source != nullptr && !is_empty(*source)) {
            operands.push_back(source);
        }
    }
    return operands;
}

void Fallback::open_backend(const char* name) {
    const Library& library = host_.library;
    const auto open = library.find<void*(int32_t, const char*)>("ggml_backend_init_by_type");
    backend_ = {open != nullptr ? open(kCpuDevice, nullptr) : nullptr, library.get<void(void*)>("ggml_backend_free")};
    if (backend_ == nullptr) {
        throw Error("the device cannot run this {}, and the host has no CPU back end to fall back on", name);
    }
    void* const device = library.call<void*>("ggml_backend_get_device", backend_.get());
    set_backend_threads_ = library.call<void (*)(void*, int32_t)>(
        "ggml_backend_reg_get_proc_address", library.call<void*>("ggml_backend_dev_backend_reg", device),
        "ggml_backend_set_n_threads");
}

std::function<void(std::span<std::byte* const>)> Fallback::prepare(const Tensor& node, const char* name) {
    if (backend_ == nullptr) {
        open_backend(name);
    }
    std::vector<Tensor> tensors = {detach(node)};
    for (const Tensor* source : node.source) {
        if (source != nullptr) {
            Tensor& copy = tensors.emplace_back(detach(*source));
            copy.op = 0;
            copy.source = {};
        }
    }
    link(tensors);
    // The CPU back end aborts on an op that it doesn't know.
    if (std::string_view(name) == "UNKNOWN" ||
        !host_.library.call<bool>("ggml_backend_supports_op", backend_.get(), tensors.data())) {
        throw Error("neither the device nor the host's CPU back end can run this {}", name);
    }
    return [self = shared_from_this(), tensors = std::move(tensors), name](std::span<std::byte* const> addresses) {
        self->compute(tensors, addresses, name);
    };
}

void Fallback::compute(std::vector<Tensor> tensors, std::span<std::byte* const> addresses, const char* name) const {
    link(tensors);
    size_t next = 0;
    for (Tensor& tensor : tensors) {
        tensor.data = is_empty(tensor) ? nullptr : addresses[next++];
    }
    Tensor* node = tensors.data();
    Graph graph = {};
    graph.node_count = 1;
    graph.nodes = &node;
    if (set_backend_threads_ != nullptr) {
        set_backend_threads_(backend_.get(), threads_);
    }
    if (host_.library.call<Status>("ggml_backend_graph_compute", backend_.get(), &graph) != Status::Success) {
        throw Error("the host's CPU back end failed to run {}", name);
    }
}

}  // namespace npu::ggml
