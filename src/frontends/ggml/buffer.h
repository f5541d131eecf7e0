// ggml's buffer type and buffers for a device's memory.
#pragma once

#include <memory>
#include <string>

#include "frontends/ggml/abi/host.h"
#include "frontends/ggml/boundary.h"
#include "runtime/memory/buffer.h"

namespace npu::ggml {

struct BufferContext {
    const Host& host;
    std::shared_ptr<Buffer> buffer;
    uintptr_t base;  // made up: hosts compute with addresses, and never follow those of a device

    /// Throws if the tensor starts outside the buffer.
    [[nodiscard]] uint64_t offset_of(const Tensor& tensor) const;
};

void* buffer_object_of(const Tensor& tensor);

/// Null if the tensor's buffer is not the plugin's.
const BufferContext* find_context(const Tensor& tensor);

/// Throws if the tensor's buffer is not the plugin's.
const BufferContext& context_of(const Tensor& tensor);

/// Rows of bytes within a tensor, as ggml's 2-D transfers give them, and the buffer that they are in.
struct Location {
    Location(const Tensor& tensor, Region within);

    std::shared_ptr<Buffer> buffer;
    Region region;
};

class BufferType {
public:
    BufferType(const Host& host, std::shared_ptr<Device> device, void* device_handle);

    void* handle() { return object_.handle(); }

private:
    static void* allocate(void* handle, size_t size);
    static void* allocate_tensors(void* handle, Tensor** tensors, int32_t count);

    const Host& host_;
    std::shared_ptr<Device> device_;
    Object<BufferType> object_{this};
    Object<BufferType> divider_{this};  // lacks `allocate_tensors`, so ggml divides tensors among buffers by itself
};

}  // namespace npu::ggml
