// FastRPC's functions for memory, handles and queues. They check their arguments, and leave the rest to the runtime.
#include "sim/hexagon/host/failure.h"
#include "sim/hexagon/host/runtime.h"

using namespace npu::sim::hexagon;

namespace {

constexpr uint32_t kCachedFlag = 1;
constexpr uint32_t kNoRegistrationFlag = 0x40000000;  // it only changes how a call's arguments travel

template <class T>
std::span<T> checked_span(T* data, uint32_t count) {
    require(data != nullptr || count == 0, kBadParameter, "a packet's buffers or message are null");
    return {data, count};
}

void give(uint32_t* place, size_t value) {
    if (place != nullptr) {
        *place = value;
    }
}

}  // namespace

void* rpcmem_alloc2(int heap, uint32_t flags, size_t bytes) {
    void* data = nullptr;
    guarded([&] {
        require(heap == kSystemHeap && (flags & ~(kCachedFlag | kNoRegistrationFlag)) == 0, kUnsupported,
                "that heap or flag is not modelled");
        require(bytes > 0 && bytes <= UINT32_MAX, kNoMemory, "a buffer takes from 1 byte to under 4 GiB");
        data = Runtime::get().allocate(bytes);
        return 0;
    });
    return data;
}

void* rpcmem_alloc(int heap, uint32_t flags, int bytes) {
    return rpcmem_alloc2(heap, flags, std::max(bytes, 0));
}

void rpcmem_free(void* data) {
    Runtime::get().free(data);
}

int rpcmem_to_fd(void* data) {
    const auto buffer = Runtime::get().buffer_holding(data);
    return buffer != nullptr && buffer->data() == data ? buffer->file().number() : -1;
}

int fastrpc_mmap(int domain, int fd, void* data, int offset, size_t bytes, int flags) {
    return guarded([&] {
        Runtime& runtime = Runtime::get();
        require(fd >= 0 && offset == 0, kBadParameter, "a mapping needs a file descriptor, and an offset of 0");
        require(flags == MapStatic || flags == MapFd || flags == MapFdDelayed, kUnsupported,
                "that kind of mapping is not modelled");
        const auto process = runtime.process_at(runtime.place_of(domain), kNotInitialized);
        const auto buffer = runtime.buffer_holding(data);
        require(buffer != nullptr && buffer->data() == data && buffer->file().number() == fd && bytes > 0 &&
                    bytes <= buffer->size(),
                kFailed, "that address, file descriptor and length are not those of a buffer from rpcmem");
        process->map(*buffer, bytes, flags);
        return 0;
    });
}

int fastrpc_munmap(int domain, int fd, void* /*data*/, size_t /*bytes*/) {
    return guarded([&] {
        Runtime& runtime = Runtime::get();
        runtime.process_at(runtime.place_of(domain), kNotInitialized)->unmap(fd);
        return 0;
    });
}

int remote_handle64_open(const char* uri, uint64_t* handle) {
    return guarded([&] {
        require(uri != nullptr && handle != nullptr, kBadParameter, "the URI or the place for the handle is null");
        *handle = Runtime::get().open(parse_uri(uri));
        return 0;
    });
}

int remote_handle64_invoke(uint64_t handle, uint32_t scalars, RemoteArgument* arguments) {
    return guarded([&] {
        const int error = Runtime::get().invoke(handle, {scalars}, arguments);
        require(error == 0, error, "the DSP's library returned an error");
        return 0;
    });
}

int remote_handle64_close(uint64_t handle) {
    return guarded([&] { return Runtime::get().close(handle); });
}

int dspqueue_create(int domain, uint32_t flags, uint32_t request_bytes, uint32_t response_bytes,
                    QueueCallback on_packet, QueueCallback on_error, void* context, void** queue) {
    return guarded([&] {
        require(flags == 0 && queue != nullptr, kBadParameter, "a queue has no flags, and needs a place");
        require(on_packet == nullptr, kUnsupported, "packet callbacks on the host are not modelled");
        Runtime& runtime = Runtime::get();
        *queue = runtime.create_queue(runtime.place_of(domain), request_bytes, response_bytes, on_error, context);
        return 0;
    });
}

int dspqueue_export(void* queue, uint64_t* id) {
    return guarded([&] {
        require(id != nullptr, kBadParameter, "the place for the id is null");
        *id = Runtime::get().find_queue(queue)->id();
        return 0;
    });
}

int dspqueue_close(void* queue) {
    return guarded([&] {
        Runtime::get().close_queue(queue);
        return 0;
    });
}

int dspqueue_write(void* queue, uint32_t flags, uint32_t buffer_count, QueueBuffer* buffers, uint32_t message_bytes,
                   const uint8_t* message, uint32_t timeout) {
    return guarded([&] {
        const Packet packet{flags, checked_span(buffers, buffer_count),
                            checked_span(const_cast<uint8_t*>(message), message_bytes)};
        return Runtime::get().write(queue, packet, timeout);
    });
}

int dspqueue_read(void* queue, uint32_t* flags, uint32_t most_buffers, uint32_t* buffer_count, QueueBuffer* buffers,
                  uint32_t most_bytes, uint32_t* message_bytes, uint8_t* message, uint32_t timeout) {
    return guarded([&] {
        Packet packet{0, checked_span(buffers, most_buffers), checked_span(message, most_bytes)};
        const int error = Runtime::get().find_queue(queue)->read(packet, timeout);
        if (error == 0) {
            give(flags, packet.flags);
            give(buffer_count, packet.buffers.size());
            give(message_bytes, packet.message.size());
        }
        return error;
    });
}

int dspqueue_read_noblock(void* queue, uint32_t* flags, uint32_t most_buffers, uint32_t* buffer_count,
                          QueueBuffer* buffers, uint32_t most_bytes, uint32_t* message_bytes, uint8_t* message) {
    const int error =
        dspqueue_read(queue, flags, most_buffers, buffer_count, buffers, most_bytes, message_bytes, message, 0);
    return error == kExpired ? kWouldBlock : error;
}
