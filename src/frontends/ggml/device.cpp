// Describes a device, and opens back ends on it.
#include "frontends/ggml/device.h"

#include "frontends/ggml/asynchrony.h"
#include "frontends/ggml/backend.h"
#include "frontends/ggml/graph/refusal.h"
#include "frontends/ggml/graph/support.h"

namespace npu::ggml {
namespace {

DeviceObject& self(void* handle) {
    return Object<DeviceObject>::owner_of(handle);
}

}  // namespace

DeviceObject::DeviceObject(const Host& host, std::shared_ptr<Device> device, void* registry_handle)
    : host_(host),
      device_(std::move(device)),
      id_("ggml-npu:" + device_->name()),
      buffer_type_(host, device_, handle()),
      pinned_type_(host, device_->name(), handle()) {
    const Table& table = host.tables.device;
    Words& words = object_.words;
    table.set(words, "get_name", +[](void* handle) { return self(handle).device_->name().c_str(); });
    table.set(words, "get_description", +[](void* handle) { return self(handle).device_->summary().c_str(); });
    table.set(words, "get_memory", get_memory);
    // Hosts place a model only on a GPU.
    table.set(words, "get_type", +[](void*) { return kGpuDevice; });
    table.set(words, "get_props", get_properties);
    table.set(words, "init_backend", open_backend);
    table.set(words, "get_buffer_type", +[](void* handle) { return self(handle).buffer_type_.handle(); });
    table.set(words, "get_host_buffer_type", +[](void* handle) { return self(handle).pinned_type_.handle(); });
    add_event_calls(table, words);
    table.set(words, "supports_op", supports_op);
    table.set(
        words, "supports_buft", +[](void* handle, void* type) { return type == self(handle).buffer_type_.handle(); });
    words[table.end] = registry_handle;
}

void DeviceObject::get_memory(void* handle, size_t* free, size_t* total) {
    *free = *total = 0;
    guarded([&] {
        const Description description = self(handle).device_->target().describe();
        *free = description.free_memory;
        *total = description.total_memory;
    });
}

void DeviceObject::get_properties(void* handle, DeviceProperties* properties) {
    const DeviceObject& device = self(handle);
    properties->name = device.device_->name().c_str();
    properties->description = device.device_->summary().c_str();
    get_memory(handle, &properties->free_memory, &properties->total_memory);
    properties->type = kGpuDevice;
    properties->id = device.id_.c_str();
    properties->asynchronous = true;
    properties->host_buffer = true;
    properties->events = true;
    properties->mmap = true;
}

void* DeviceObject::open_backend(void* handle, const char* /*parameters*/) {
    void* backend = nullptr;
    guarded([&] { backend = (new Backend(self(handle).host_, self(handle).device_, handle))->handle(); });
    return backend;
}

bool DeviceObject::supports_op(void* handle, const Tensor* node) {
    const Host& host = self(handle).host_;
    Device& device = *self(handle).device_;
    bool supported = false;
    guarded([&] {
        supported = accepts(host, device, *node);
        if (supported) {
            return;
        }
        const char* const op = host.vocabulary.name_of(*node);
        ++device.stats().refused_ops[op];
        if (Trace* const trace = device.trace()) {
            trace->add_refusal(device.name(), op, explain_refusal(host, device, *node));
        }
    });
    return supported;
}

}  // namespace npu::ggml
