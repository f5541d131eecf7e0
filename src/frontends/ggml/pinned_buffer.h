// ggml's host buffer type for a device: memory that the host uses directly, and transfers need not copy first.
#pragma once

#include <string>

#include "frontends/ggml/abi/host.h"
#include "frontends/ggml/boundary.h"

namespace npu::ggml {

class PinnedBufferType {
public:
    PinnedBufferType(const Host& host, const std::string& device_name, void* device_handle);

    void* handle() { return object_.handle(); }

private:
    static void* allocate(void* handle, size_t size);

    const Host& host_;
    std::string name_;
    Object<PinnedBufferType> object_{this};
};

}  // namespace npu::ggml
