// The blocking transfers. Each waits only for the queued work that uses the same bytes.
#include "frontends/ggml/buffer.h"

#include <malloc.h>

#include <atomic>

#include "frontends/ggml/graph/refusal.h"
#include "frontends/ggml/object_map.h"
#include "runtime/text.h"

namespace npu::ggml {
namespace {

/// A line on every device, and a whole vector on Hexagon.
constexpr size_t kAlignment = 128;

ObjectMap<BufferContext>& contexts() {
    return ObjectMap<BufferContext>::instance();
}

/// Addresses that no process has, so a host that follows one faults at once.
uintptr_t make_base(uint64_t size) {
    constexpr uint64_t kFirst = uint64_t{1} << 60;
    constexpr uint64_t kPage = 4096;
    static std::atomic<uint64_t> used = 0;
    return kFirst + used.fetch_add((size / kPage + 1) * kPage) % kFirst;
}

std::string name_of(const Tensor& tensor) {
    return npu::quoted(tensor_name(tensor));
}

template <class Transfer>
void traced(const Buffer& buffer, const Region& region, const char* name, Transfer transfer) {
    const Timestamp start = now();
    transfer();
    if (Trace* const trace = buffer.device()->trace()) {
        trace->add_blocking(buffer.device()->name(), {"copy", name, start, now(), region.rows * region.size});
    }
}

void free_buffer(void* object) {
    constexpr uint64_t kModelBytes = 16 << 20;
    const BufferContext* const context = contexts().find(object);
    const bool held_a_model = context != nullptr && context->buffer->size() >= kModelBytes;
    contexts().remove(object);
#ifdef __GLIBC__
    // glibc keeps the heap that a model's programs and transfers used, and a server would creep up model by model.
    if (held_a_model) {
        malloc_trim(0);
    }
#endif
}

uintptr_t get_base(void* object) {
    return contexts().find(object)->base;
}

void set_rows(void* /*object*/, Tensor* tensor, const std::byte* data, size_t offset, size_t size, size_t rows,
              size_t tensor_pitch, size_t data_pitch) {
    guarded([&] {
        const Location to(*tensor, {offset, size, rows, tensor_pitch});
        to.buffer->wait_to_write(to.region);
        traced(*to.buffer, to.region, "write", [&] { to.buffer->write(to.region, data, data_pitch); });
    });
}

void get_rows(void* /*object*/, const Tensor* tensor, std::byte* data, size_t offset, size_t size, size_t rows,
              size_t tensor_pitch, size_t data_pitch) {
    guarded([&] {
        const Location from(*tensor, {offset, size, rows, tensor_pitch});
        from.buffer->wait_to_read(from.region);
        traced(*from.buffer, from.region, "read", [&] { from.buffer->read(from.region, data, data_pitch); });
    });
}

void set_tensor(void* object, Tensor* tensor, const std::byte* data, size_t offset, size_t size) {
    set_rows(object, tensor, data, offset, size, 1, 0, 0);
}

void get_tensor(void* object, const Tensor* tensor, std::byte* data, size_t offset, size_t size) {
    get_rows(object, tensor, data, offset, size, 1, 0, 0);
}

void set_tensors(void* object, Tensor* const* tensors, const std::byte* const* data, const size_t* offsets,
                 const size_t* sizes, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        if (sizes[i] != 0) {
            set_tensor(object, tensors[i], data[i], offsets[i], sizes[i]);
        }
    }
}

void get_tensors(void* object, const Tensor* const* tensors, std::byte* const* data, const size_t* offsets,
                 const size_t* sizes, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        if (sizes[i] != 0) {
            get_tensor(object, tensors[i], data[i], offsets[i], sizes[i]);
        }
    }
}

void fill(Buffer& buffer, const Region& region, uint8_t value) {
    buffer.wait_to_write(region);
    traced(buffer, region, "fill", [&] { buffer.fill(region, std::byte{value}); });
}

void fill_tensor(void* /*object*/, Tensor* tensor, uint8_t value, size_t offset, size_t size) {
    guarded([&] {
        const Location to(*tensor, {offset, size});
        fill(*to.buffer, to.region, value);
    });
}

void clear(void* object, uint8_t value) {
    Buffer& buffer = *contexts().find(object)->buffer;
    guarded([&] { fill(buffer, {0, buffer.size()}, value); });
}

/// False leaves the copy to the host.
bool copy_tensor(void* /*object*/, const Tensor* source, Tensor* destination) {
    const BufferContext* const context = find_context(*source);
    return context != nullptr && guarded([&] {
               const Location from(*source, {0, context->host.bytes_of(source)});
               const Location to(*destination, {0, from.region.size});
               from.buffer->wait_to_read(from.region);
               to.buffer->wait_to_write(to.region);
               traced(*to.buffer, to.region, "copy", [&] {
                   to.buffer->copy_from(*from.buffer, from.region.offset, to.region.offset, from.region.size);
               });
           });
}

}  // namespace

uint64_t BufferContext::offset_of(const Tensor& tensor) const {
    const uint64_t offset = reinterpret_cast<uintptr_t>(tensor.data) - base;
    if (offset > buffer->size()) {
        throw Error("the tensor {} lies outside its buffer on {}", name_of(tensor), buffer->device()->name());
    }
    return offset;
}

void* buffer_object_of(const Tensor& tensor) {
    const bool has_root = tensor.view_source != nullptr && tensor.view_source->buffer != nullptr;
    return has_root ? tensor.view_source->buffer : tensor.buffer;
}

const BufferContext* find_context(const Tensor& tensor) {
    return contexts().find(buffer_object_of(tensor));
}

const BufferContext& context_of(const Tensor& tensor) {
    const BufferContext* const context = find_context(tensor);
    if (context == nullptr) {
        throw Error("the tensor {} is not in the memory of one of the plugin's devices", name_of(tensor));
    }
    return *context;
}

Location::Location(const Tensor& tensor, Region within) : region(within) {
    const BufferContext& context = context_of(tensor);
    buffer = context.buffer;
    buffer->check(within);  // so the sum can't overflow
    region.offset += context.offset_of(tensor);
}

BufferType::BufferType(const Host& host, std::shared_ptr<Device> device, void* device_handle)
    : host_(host), device_(std::move(device)) {
    const Table& table = host.tables.buffer_type;
    table.set(
        object_.words, "get_name",
        +[](void* type) { return Object<BufferType>::owner_of(type).device_->name().c_str(); });
    table.set(object_.words, "alloc_buffer", allocate);
    table.set(object_.words, "get_alignment", +[](void*) { return kAlignment; });
    table.set(
        object_.words, "get_max_size",
        +[](void* type) { return static_cast<size_t>(Object<BufferType>::owner_of(type).device_->largest_buffer()); });
    object_.words[table.end] = device_handle;
    divider_.words = object_.words;
    table.set(object_.words, "alloc_buffer_n", allocate_tensors);
}

void* BufferType::allocate_tensors(void* handle, Tensor** tensors, int32_t count) {
    BufferType& self = Object<BufferType>::owner_of(handle);
    void* buffer = nullptr;
    guarded([&] {
        uint64_t total = 0;
        for (const Tensor* tensor : std::span(tensors, static_cast<size_t>(count))) {
            total += tensor->data == nullptr && tensor->view_source == nullptr ? self.host_.bytes_of(tensor) : 0;
        }
        self.device_->target().expect_allocations(total);
        buffer =
            self.host_.library.call<void*>("ggml_backend_buft_alloc_buffer_n", self.divider_.handle(), tensors, count);
    });
    return buffer;
}

void* BufferType::allocate(void* handle, size_t size) {
    BufferType& self = Object<BufferType>::owner_of(handle);
    const Library& library = self.host_.library;
    const Table& table = self.host_.tables.buffer;
    Words functions = {};
    table.set(functions, "free_buffer", free_buffer);
    table.set(functions, "get_base", get_base);
    table.set(functions, "memset_tensor", fill_tensor);
    table.set(functions, "set_tensor", set_tensor);
    table.set(functions, "get_tensor", get_tensor);
    table.set(functions, "set_tensor_2d", set_rows);
    table.set(functions, "get_tensor_2d", get_rows);
    table.set(functions, "set_tensor_n", set_tensors);
    table.set(functions, "get_tensor_n", get_tensors);
    table.set(functions, "cpy_tensor", copy_tensor);
    table.set(functions, "clear", clear);

    std::unique_ptr<void, void (*)(void*)> object(nullptr, nullptr);
    const bool allocated = guarded([&] {
        const auto buffer = std::make_shared<Buffer>(self.device_, size);
        object = {library.call<void*>("ggml_backend_buffer_init", self.handle(), functions, buffer.get(), size),
                  library.get<void(void*)>("ggml_backend_buffer_free")};
        contexts().add(object.get(), {self.host_, buffer, make_base(size)});
    });
    return allocated ? object.release() : nullptr;
}

}  // namespace npu::ggml
