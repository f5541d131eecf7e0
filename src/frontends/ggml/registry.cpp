// Lists the devices, and the functions that hosts ask for by name.
#include "frontends/ggml/registry.h"

#include <cstring>
#include <string_view>

#include "frontends/ggml/backend.h"
#include "frontends/ggml/communicator.h"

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
    const auto functions = std::to_array<std::pair<std::string_view, void*>>({
        {"ggml_backend_set_n_threads", reinterpret_cast<void*>(set_threads)},
        {"ggml_backend_comm_init", reinterpret_cast<void*>(open_communicator)},
        {"ggml_backend_comm_free", reinterpret_cast<void*>(close_communicator)},
        {"ggml_backend_comm_allreduce_tensor", reinterpret_cast<void*>(all_reduce)},
    });
    for (const auto& [known, function] : functions) {
        if (known == name) {
            return function;
        }
    }
    return nullptr;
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
