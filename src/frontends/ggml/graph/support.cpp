// What the device can run, adjusted for what the host's scheduler can cope with.
#include "frontends/ggml/graph/support.h"

#include "frontends/ggml/buffer.h"
#include "frontends/ggml/graph/node.h"

namespace npu::ggml {
namespace {

bool is_on_a_device(const Host& host, void* buffer) {
    return buffer != nullptr && !host.is_in_host_memory(buffer);
}

/// Nothing in a question says that it comes from a tensor split. But a scheduler asks about the nodes that have weights
/// first, so the last weights that this thread asked about tell.
bool is_in_tensor_split(const Host& host, const Tensor& node) {
    thread_local bool is_split = false;
    for (const Tensor* source : node.source) {
        void* const buffer = source != nullptr ? buffer_object_of(*source) : nullptr;
        if (host.is_split_type != nullptr && is_on_a_device(host, buffer)) {
            is_split = host.is_split_type(host.type_of(buffer));
        }
    }
    return is_split;
}

}  // namespace

bool accepts(const Host& host, const Device& device, const Tensor& node) {
    // The host aborts if it has to take back part of a tensor split, or an op that writes into a device's cache or
    // state. Such ops are accepted, and fall back if need be.
    if (is_in_tensor_split(host, node) || is_on_a_device(host, buffer_object_of(node)) ||
        !is_work(host.vocabulary, node)) {
        return true;
    }
    LoweredNode lowered;
    const auto runs = [&](const Tensor& tensor) { return lower_node(host, device, tensor, lowered); };
    // An op that works in place on the result of a declined one would be handed the CPU's memory.
    const Tensor* const root = node.view_source;
    return runs(node) && (root == nullptr || !is_work(host.vocabulary, *root) || runs(*root));
}

}  // namespace npu::ggml
