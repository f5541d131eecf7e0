// Finds each device's part of an all-reduce.
#include "frontends/ggml/communicator.h"

#include "frontends/ggml/backend.h"
#include "frontends/ggml/buffer.h"
#include "frontends/ggml/graph/node.h"
#include "runtime/execution/all_reduce.h"

namespace npu::ggml {
namespace {

struct Communicator {
    const Host& host;
    size_t ranks;
    AllReduce all_reduce;
};

/// Zero unless the tensor is dense F32 that one view can hold.
uint32_t count_floats(const Host& host, const Tensor& tensor) {
    const std::optional<View> view = view_of(host.vocabulary, tensor);
    const uint64_t count = host.bytes_of(&tensor) / sizeof(float);
    return view && view->type == Type::F32 && is_dense(*view) && count <= kMaxExtent ? static_cast<uint32_t>(count) : 0;
}

}  // namespace

void* open_communicator(void** backends, size_t count) {
    Communicator* communicator = nullptr;
    guarded([&] {
        std::vector<Queue*> queues;
        const Host* host = nullptr;
        for (void* handle : std::span(backends, count)) {
            Backend* const backend = Backend::find(handle);
            if (backend == nullptr) {
                return;
            }
            host = &backend->host();
            queues.push_back(&backend->queue());
        }
        communicator = host != nullptr ? new Communicator{*host, count, AllReduce(queues)} : nullptr;
    });
    return communicator;
}

void close_communicator(void* communicator) {
    delete static_cast<Communicator*>(communicator);
}

bool all_reduce(void* communicator, Tensor** tensors) {
    Communicator& self = *static_cast<Communicator*>(communicator);
    bool is_queued = false;
    guarded([&] {
        const uint32_t elements = count_floats(self.host, *tensors[0]);
        std::vector<AllReduce::Part> parts;
        for (const Tensor* tensor : std::span(tensors, self.ranks)) {
            if (elements == 0 || count_floats(self.host, *tensor) != elements) {
                return;
            }
            const Location place(*tensor, {});
            // A device that got none of the heads computes nothing.
            parts.push_back({place.buffer, place.region.offset, (tensor->flags & tensor_flag::kCompute) != 0});
        }
        self.all_reduce.run(parts, elements);
        is_queued = true;
    });
    return is_queued;
}

}  // namespace npu::ggml
