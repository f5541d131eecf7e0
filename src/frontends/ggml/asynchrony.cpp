// Turns transfers into jobs, and events into fences.
#include "frontends/ggml/asynchrony.h"

#include <mutex>

#include "frontends/ggml/backend.h"
#include "frontends/ggml/buffer.h"
#include "runtime/memory/pinned.h"

namespace npu::ggml {
namespace {

template <class Body>
void enqueue(void* handle, Body body) {
    Queue& queue = Object<Backend>::owner_of(handle).queue();
    guarded([&] {
        try {
            body(queue);
        } catch (const std::exception& error) {
            queue.fail(error.what());
        }
    });
}

// As with CUDA, the caller may reuse ordinary memory at once, and pinned memory only when the write has ended.
void set_rows(void* handle, Tensor* tensor, const std::byte* data, size_t offset, size_t size, size_t rows,
              size_t tensor_pitch, size_t data_pitch) {
    enqueue(handle, [&](Queue& queue) {
        const Location to(*tensor, {offset, size, rows, tensor_pitch});
        queue.write(to.buffer, to.region, data, data_pitch, find_pinned(data));
    });
}

void get_rows(void* handle, const Tensor* tensor, std::byte* data, size_t offset, size_t size, size_t rows,
              size_t tensor_pitch, size_t data_pitch) {
    enqueue(handle, [&](Queue& queue) {
        const Location from(*tensor, {offset, size, rows, tensor_pitch});
        queue.read(from.buffer, from.region, data, data_pitch, find_pinned(data));
    });
}

void set_tensor(void* handle, Tensor* tensor, const std::byte* data, size_t offset, size_t size) {
    if (size != 0) {
        set_rows(handle, tensor, data, offset, size, 1, 0, 0);
    }
}

void get_tensor(void* handle, const Tensor* tensor, std::byte* data, size_t offset, size_t size) {
    if (size != 0) {
        get_rows(handle, tensor, data, offset, size, 1, 0, 0);
    }
}

/// The sender copies, and the receiver waits for that fence. False makes the host copy, and block.
bool copy_tensor(void* sender_handle, void* handle, const Tensor* source, Tensor* destination) {
    Backend* const sender = Backend::find(sender_handle);
    const BufferContext* const context = find_context(*source);
    if (sender == nullptr || context == nullptr || find_context(*destination) == nullptr) {
        return false;
    }
    enqueue(handle, [&](Queue& receiver) {
        const Location from(*source, {0, context->host.bytes_of(source)});
        const Location to(*destination, {0, from.region.size});
        receiver.wait(
            sender->queue().copy(from.buffer, from.region.offset, to.buffer, to.region.offset, from.region.size));
    });
    return true;
}

/// The fence that was last recorded. Other threads may wait for an event while it is recorded again.
class FenceEvent : public Event {
public:
    explicit FenceEvent(void* device_handle) : Event{device_handle, nullptr} {}

    void set(Fence fence) {
        const std::scoped_lock lock(mutex_);
        fence_ = std::move(fence);
    }

    Fence get() {
        const std::scoped_lock lock(mutex_);
        return fence_;
    }

private:
    std::mutex mutex_;
    Fence fence_;
};

Event* new_event(void* device) {
    return new (std::nothrow) FenceEvent(device);
}

void free_event(void* /*device*/, Event* event) {
    delete static_cast<FenceEvent*>(event);
}

void synchronize_event(void* /*device*/, Event* event) {
    guarded([&] { static_cast<FenceEvent*>(event)->get().wait(); });
}

void record_event(void* handle, Event* event) {
    enqueue(handle, [&](Queue& queue) { static_cast<FenceEvent*>(event)->set(queue.tail()); });
}

void wait_for_event(void* handle, Event* event) {
    enqueue(handle, [&](Queue& queue) {
        const Host& host = Object<Backend>::owner_of(handle).host();
        const void* const maker = static_cast<void**>(event->device)[host.tables.device.slots.at("event_new")];
        if (maker == reinterpret_cast<void*>(new_event)) {
            queue.wait(static_cast<FenceEvent*>(event)->get());
        } else {
            host.library.call<void>("ggml_backend_event_synchronize", event);  // another back end's
        }
    });
}

void synchronize(void* handle) {
    enqueue(handle, [](Queue& queue) { queue.tail().wait(); });
}

}  // namespace

void add_asynchronous_calls(const Table& backend_table, Words& backend) {
    backend_table.set(backend, "set_tensor_async", set_tensor);
    backend_table.set(backend, "get_tensor_async", get_tensor);
    backend_table.set(backend, "set_tensor_2d_async", set_rows);
    backend_table.set(backend, "get_tensor_2d_async", get_rows);
    backend_table.set(backend, "cpy_tensor_async", copy_tensor);
    backend_table.set(backend, "event_record", record_event);
    backend_table.set(backend, "event_wait", wait_for_event);
    backend_table.set(backend, "synchronize", synchronize);
}

void add_event_calls(const Table& device_table, Words& device) {
    device_table.set(device, "event_new", new_event);
    device_table.set(device, "event_free", free_event);
    device_table.set(device, "event_synchronize", synchronize_event);
}

}  // namespace npu::ggml
