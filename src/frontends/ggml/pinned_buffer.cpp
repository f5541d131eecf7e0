// A pinned buffer is one of ggml's own CPU buffers, over our memory, and with our type and way of freeing.
#include "frontends/ggml/pinned_buffer.h"

#include "frontends/ggml/object_map.h"
#include "runtime/memory/pinned.h"

namespace npu::ggml {
namespace {

using Memories = ObjectMap<std::shared_ptr<std::byte>>;

constexpr size_t kAlignment = 128;

void free_buffer(void* object) {
    Memories::instance().remove(object);
}

}  // namespace

PinnedBufferType::PinnedBufferType(const Host& host, const std::string& device_name, void* device_handle)
    : host_(host), name_(device_name + "_Host") {
    const Table& table = host.tables.buffer_type;
    table.set(
        object_.words, "get_name", +[](void* type) { return Object<PinnedBufferType>::owner_of(type).name_.c_str(); });
    table.set(object_.words, "alloc_buffer", allocate);
    table.set(object_.words, "get_alignment", +[](void*) { return kAlignment; });
    table.set(object_.words, "is_host", +[](void*) { return true; });
    object_.words[table.end] = device_handle;
}

void* PinnedBufferType::allocate(void* handle, size_t size) {
    const Host& host = Object<PinnedBufferType>::owner_of(handle).host_;
    std::unique_ptr<void, void (*)(void*)> object(nullptr, nullptr);
    const bool allocated = guarded([&] {
        const std::shared_ptr<std::byte> memory = allocate_pinned(size);
        object = {host.library.call<void*>("ggml_backend_cpu_buffer_from_ptr", memory.get(), size),
                  host.library.get<void(void*)>("ggml_backend_buffer_free")};
        auto* const words = static_cast<void**>(object.get());
        words[host.tables.buffer.slots.at("free_buffer")] = reinterpret_cast<void*>(free_buffer);
        words[host.tables.buffer.end] = handle;
        Memories::instance().add(object.get(), memory);
    });
    return allocated ? object.release() : nullptr;
}

}  // namespace npu::ggml
