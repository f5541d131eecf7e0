// The DSP's end of dspqueue, on a socket that keeps packets apart.
#include "sim/hexagon/guest/mappings.h"
#include "sim/hexagon/guest/threads.h"

namespace npu::sim::hexagon::guest {
namespace {

constexpr uint32_t kCallbackStackBytes = 16 << 10;
constexpr uint32_t kCallbackPriority = 192;

enum Event : uint32_t { Readable = 0x1, Writable = 0x4, OnEachArrival = 0x80000000 };

struct Queue;
using Callback = void (*)(Queue* queue, int error, void* context);

struct Queue {
    int socket;  // 0 until the host attaches one
    int closed;  // an eventfd, which is readable once the DSP has closed its end
    uint32_t response_bytes;
    uint32_t read_lock;
    Callback on_packet;
    void* context;
    uint32_t callback_thread;
};

Queue queues[kMostQueues];

uint32_t* imported(const Queue* queue) {
    return &session_state().imported[queue - queues];
}

bool is_open(const Queue* queue) {
    return queue >= queues && queue < queues + kMostQueues && __atomic_load_n(imported(queue), __ATOMIC_ACQUIRE) != 0;
}

int await(const Queue& queue, Event event, uint32_t timeout) {
    struct Watch {
        int file;
        uint16_t wanted, seen;
    };
    const Waiting waiting;
    Watch watches[] = {{queue.socket, static_cast<uint16_t>(event), 0}, {queue.closed, Readable, 0}};
    Duration duration(timeout);
    const int ready = call_linux(Call::Poll, watches, 2, timeout == kNoTimeout ? nullptr : &duration);
    if (ready == 0) {
        return on_dsp(kExpired);
    }
    return ready > 0 && watches[1].seen == 0 ? 0 : kInterrupted;
}

/// As on a chip, a packet that the callback leaves in the queue does not call it again.
void call_on_packets(void* argument) {
    constexpr uint32_t kAdd = 1;
    struct Watch {
        uint32_t events;
        uint64_t data;
    };
    auto* queue = static_cast<Queue*>(argument);
    const int watcher = call_linux(Call::EpollCreate, 0);
    Watch watch{Readable | OnEachArrival, 0};
    call_linux(Call::EpollControl, watcher, kAdd, queue->socket, &watch);
    call_linux(Call::EpollControl, watcher, kAdd, queue->closed, &watch);
    while (true) {
        {
            const Waiting waiting;
            call_linux(Call::EpollWait, watcher, &watch, 1, -1);
        }
        if (!is_open(queue)) {
            break;
        }
        queue->on_packet(queue, 0, queue->context);
    }
    call_linux(Call::Close, watcher);
}

int close_queue(Queue* queue) {
    if (!is_open(queue)) {
        return on_dsp(kBadParameter);
    }
    __atomic_store_n(imported(queue), 0, __ATOMIC_RELEASE);
    const uint64_t one = 1;
    call_linux(Call::Write, queue->closed, &one, sizeof one);
    join_thread(queue->callback_thread, nullptr);
    queue->callback_thread = 0;
    return 0;
}

/// An id is the queue's index plus one. Nothing that happens here would call the error callback.
int import_queue(uint64_t id, Callback on_packet, Callback /*on_error*/, void* context, Queue** result) {
    if (id - 1 >= kMostQueues || queues[id - 1].socket == 0 || result == nullptr) {
        return on_dsp(kBadParameter);
    }
    Queue* queue = &queues[id - 1];
    if (__atomic_exchange_n(imported(queue), 1, __ATOMIC_ACQ_REL) != 0) {
        return on_dsp(kBusy);
    }
    if (queue->closed != 0) {
        call_linux(Call::Close, queue->closed);
    }
    queue->closed = call_linux(Call::EventFd, 0, 0);
    queue->on_packet = on_packet;
    queue->context = context;
    *result = queue;
    if (on_packet != nullptr) {
        queue->callback_thread = start_thread(call_on_packets, queue, kCallbackStackBytes, kCallbackPriority);
        if (queue->callback_thread == 0) {
            close_queue(queue);
            return on_dsp(kNoMemory);
        }
    }
    return 0;
}

void give(uint32_t* place, uint32_t value) {
    if (place != nullptr) {
        *place = value;
    }
}

int read_now(Queue* queue, uint32_t* flags, uint32_t most_buffers, uint32_t* buffer_count, QueueBuffer* buffers,
             uint32_t most_bytes, uint32_t* message_bytes, void* message) {
    if (!is_open(queue)) {
        return on_dsp(kBadParameter);
    }
    PacketHeader header{};
    {
        const Lock lock(queue->read_lock);
        const Piece start{&header, sizeof header};
        if (const int seen = receive_pieces(queue->socket, &start, 1, Peek | DoNotWait); seen <= 0) {
            return seen == kTryAgain ? kWouldBlock : kInterrupted;
        }
        if (header.buffers > most_buffers || header.message_bytes > most_bytes) {
            return on_dsp(kBadParameter);
        }
        const Piece pieces[] = {
            start, {buffers, header.buffers * sizeof(QueueBuffer)}, {message, header.message_bytes}};
        receive_pieces(queue->socket, pieces, 3, DoNotWait);
    }
    give(flags, header.flags);
    give(buffer_count, header.buffers);
    give(message_bytes, header.message_bytes);
    for (uint32_t i = 0; i < header.buffers; ++i) {
        if (const int error = pass_buffer(buffers[i], false)) {
            return error;
        }
    }
    return 0;
}

int read_packet(Queue* queue, uint32_t* flags, uint32_t most_buffers, uint32_t* buffer_count, QueueBuffer* buffers,
                uint32_t most_bytes, uint32_t* message_bytes, void* message, uint32_t timeout) {
    int error = is_open(queue) ? kWouldBlock : on_dsp(kBadParameter);
    while (error == kWouldBlock) {
        error = await(*queue, Readable, timeout);
        if (error == 0) {
            error = read_now(queue, flags, most_buffers, buffer_count, buffers, most_bytes, message_bytes, message);
        }
    }
    return error;
}

int write_packet(Queue* queue, uint32_t flags, uint32_t buffer_count, QueueBuffer* buffers, uint32_t message_bytes,
                 const void* message, uint32_t timeout) {
    if (!is_open(queue) || !packet_fits(buffer_count, message_bytes, queue->response_bytes)) {
        return on_dsp(kBadParameter);
    }
    for (uint32_t i = 0; i < buffer_count; ++i) {
        if (const int error = pass_buffer(buffers[i], true)) {
            return error;
        }
    }
    const PacketHeader header{packet_flags(flags, buffer_count, message_bytes), buffer_count, message_bytes};
    const Piece pieces[] = {
        {&header, sizeof header}, {buffers, buffer_count * sizeof(QueueBuffer)}, {message, message_bytes}};
    if (const int error = await(*queue, Writable, timeout)) {
        return error;
    }
    return send_pieces(queue->socket, pieces, 3, 0) > 0 ? 0 : kInterrupted;
}

}  // namespace

void attach_queue(const QueueRequest& request, int socket) {
    Queue& queue = queues[request.index];
    if (queue.socket != 0) {
        call_linux(Call::Close, queue.socket);
    }
    queue.socket = socket;
    queue.response_bytes = request.response_bytes;
}

void* find_queue_function(const char* name) {
    const Export exports[] = {
        offer("dspqueue_import", import_queue), offer("dspqueue_close", close_queue),
        offer("dspqueue_read", read_packet),    offer("dspqueue_read_noblock", read_now),
        offer("dspqueue_write", write_packet),
    };
    return settings.has_queues != 0 ? find_export(name, exports) : nullptr;
}

}  // namespace npu::sim::hexagon::guest
