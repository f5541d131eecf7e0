// Sends and takes a queue's packets.
#include "sim/hexagon/host/queue.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "sim/hexagon/host/failure.h"

namespace npu::sim::hexagon {
namespace {

// From FastRPC's inc/dspqueue_shared.h.
constexpr uint32_t kDefaultRequestBytes = 65536;
constexpr uint32_t kDefaultResponseBytes = 16384;
constexpr uint32_t kMostQueueBytes = 16 << 20;

Deadline after(uint32_t timeout) {
    if (timeout == kNoTimeout) {
        return std::nullopt;
    }
    return std::chrono::steady_clock::now() + std::chrono::microseconds(timeout);
}

std::array<iovec, 3> pieces_of(PacketHeader& header, QueueBuffer* buffers, void* message) {
    return {
        {{&header, sizeof header}, {buffers, header.buffers * sizeof(QueueBuffer)}, {message, header.message_bytes}}};
}

msghdr message_of(std::span<iovec> pieces) {
    msghdr message{};
    message.msg_iov = pieces.data();
    message.msg_iovlen = pieces.size();
    return message;
}

}  // namespace

Queue::Queue(std::shared_ptr<Process> process, uint32_t index, uint32_t request_bytes, uint32_t response_bytes)
    : process_(std::move(process)),
      index_(index),
      request_bytes_(request_bytes != 0 ? request_bytes : kDefaultRequestBytes) {
    require(request_bytes <= kMostQueueBytes && response_bytes <= kMostQueueBytes, kBadParameter,
            "a queue takes at most 16 MiB");
    SocketPair sockets(SOCK_SEQPACKET);
    process_->attach_queue({index, response_bytes != 0 ? response_bytes : kDefaultResponseBytes}, sockets.guest);
    socket_ = std::move(sockets.host);
}

bool Queue::imported() const {
    return process_->emulator().alive() && std::atomic_ref(process_->state().imported[index_]) != 0;
}

void Queue::interrupt() {
    interrupted_ = true;
    shutdown(socket_.number(), SHUT_RDWR);
}

void Queue::report_hang_up(int code) {
    require(!interrupted_, kInterrupted, "the queue was closed");
    throw Failure(code, "{}", process_->obituary());
}

int Queue::write(const Packet& packet, uint32_t timeout, int strike) {
    const auto buffer_count = static_cast<uint32_t>(packet.buffers.size());
    const auto message_bytes = static_cast<uint32_t>(packet.message.size());
    require(packet_fits(buffer_count, message_bytes, request_bytes_), kBadParameter, "the packet is too large");
    std::vector buffers(packet.buffers.begin(), packet.buffers.end());
    for (QueueBuffer& buffer : buffers) {
        process_->resolve(buffer);
    }
    PacketHeader header{packet_flags(packet.flags, buffer_count, message_bytes), buffer_count, message_bytes};
    auto pieces = pieces_of(header, buffers.data(), packet.message.data());
    msghdr message = message_of(pieces);
    if (strike != 0) {
        struck_ = true;
    }
    const Deadline deadline = after(timeout);
    const bool lost = ++requests_ == process_->options().lost_request || process_->options().silent_queues;
    while (!lost && sendmsg(socket_.number(), &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) {
        if (errno == EPIPE || errno == ECONNRESET) {
            report_hang_up(kNoSuch);
        }
        require(errno == EAGAIN, kFailed, "the packet could not be sent");
        if (await(socket_, POLLOUT, deadline) == 0) {
            return kExpired;
        }
    }
    if (strike != 0) {
        process_->strike(strike);
    }
    return 0;
}

bool Queue::take(Packet& packet) {
    const std::scoped_lock lock(read_mutex_);
    PacketHeader header{};
    // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it is told not to wait
    if (struck_ || recv(socket_.number(), &header, sizeof header, MSG_PEEK | MSG_DONTWAIT) != sizeof header) {
        return false;
    }
    require(header.buffers <= packet.buffers.size() && header.message_bytes <= packet.message.size(), kBadParameter,
            "the packet is larger than the room for it");
    auto pieces = pieces_of(header, packet.buffers.data(), packet.message.data());
    msghdr message = message_of(pieces);
    if (recvmsg(socket_.number(), &message, MSG_DONTWAIT) <= 0 || ++replies_ == process_->options().lost_reply) {
        return false;
    }
    packet = {header.flags, packet.buffers.first(header.buffers), packet.message.first(header.message_bytes)};
    for (QueueBuffer& buffer : packet.buffers) {
        process_->resolve(buffer);
    }
    return true;
}

int Queue::read(Packet& packet, uint32_t timeout) {
    const Deadline deadline = after(timeout);
    while (true) {
        const bool listens = !struck_ && !process_->options().silent_queues;
        const int events = await(socket_, listens ? POLLIN : 0, deadline);
        if (events == 0) {
            return kExpired;
        }
        if (listens && take(packet)) {
            return 0;
        }
        if ((events & (POLLHUP | POLLERR)) != 0) {
            report_hang_up(kInterrupted);
        }
    }
}

}  // namespace npu::sim::hexagon
