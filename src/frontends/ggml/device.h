// A device as ggml sees it.
#pragma once

#include <memory>
#include <string>

#include "frontends/ggml/abi/host.h"
#include "frontends/ggml/boundary.h"
#include "frontends/ggml/buffer.h"
#include "frontends/ggml/pinned_buffer.h"

namespace npu::ggml {

class DeviceObject {
public:
    DeviceObject(const Host& host, std::shared_ptr<Device> device, void* registry_handle);

    void* handle() { return object_.handle(); }

private:
    static void get_memory(void* handle, size_t* free, size_t* total);
    static void get_properties(void* handle, DeviceProperties* properties);
    static void* open_backend(void* handle, const char* parameters);
    static bool supports_op(void* handle, const Tensor* node);

    const Host& host_;
    std::shared_ptr<Device> device_;
    std::string id_;
    Object<DeviceObject> object_{this};
    BufferType buffer_type_;
    PinnedBufferType pinned_type_;
};

}  // namespace npu::ggml
