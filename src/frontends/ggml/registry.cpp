// Lists the devices, and the functions that hosts ask for by name.
#include "frontends/ggml/registry.h"

#include <cstring>
#include <string_view>

#include "frontends/ggml/backend.h"

namespace npu::ggml {
namespace {

Registry& self(void* handle) {
    return Object<Registry>::owner_of(handle);
}

void set_threads(void* handle, int32_t threads) {
    if (Backend* backend = Backend::find(handle)) {
        backend->set_threads(threads);
    }
}

void* find_function(void* /*handle*/, const char* name) {
    return std::string_view(name) == "ggml_backend_set_n_threads" ? reinterpret_cast<void*>(set_threads) : nullptr;
}

}  // namespace

Registry::Registry(Host host, const std::vector<std::shared_ptr<Device>>& devices) : host_(std::move(host)) {
    const Table& table = host_.tables.registry;
    Words& words = object_.words;
    std::memcpy(static_cast<void*>(words.data()), &host_.tables.api_version, sizeof(int32_t));
    table.set(words, "get_name", +[](void*) -> const char* { return "NPU"; });
    table.set(words, "get_device_count", +[](void* handle) { return self(handle).devices_.size(); });
    table.set(
        words, "get_device", +[](void* handle, size_t index) {
            return index < self(handle).devices_.size() ? self(handle).devices_[index].handle() : nullptr;
        });
    table.set(words, "get_proc_address", find_function);
    for (const auto& device : devices) {
        devices_.emplace_back(host_, device, handle());
    }
}

}  // namespace npu::ggml
