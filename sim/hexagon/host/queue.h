// The host's end of dspqueue, on a socket that keeps packets apart.
#pragma once

#include <atomic>
#include <mutex>

#include "sim/hexagon/host/process.h"

namespace npu::sim::hexagon {

/// On the way in, the spans are the room that there is. A read cuts them to what came.
struct Packet {
    uint32_t flags;
    std::span<QueueBuffer> buffers;
    std::span<uint8_t> message;
};

class Queue {
public:
    /// A size of 0 is FastRPC's default.
    Queue(std::shared_ptr<Process> process, uint32_t index, uint32_t request_bytes, uint32_t response_bytes);

    [[nodiscard]] uint64_t id() const { return index_ + 1; }
    [[nodiscard]] bool imported() const;

    /// Each returns 0 or kExpired. Timeouts are in microseconds. With a `strike`, that signal comes a moment after the
    /// packet, and no reply.
    int write(const Packet& packet, uint32_t timeout, int strike);
    int read(Packet& packet, uint32_t timeout);

    /// Ends every wait.
    void interrupt();

private:
    bool take(Packet& packet);
    [[noreturn]] void report_hang_up(int code);

    std::shared_ptr<Process> process_;
    uint32_t index_;
    uint32_t request_bytes_;
    Descriptor socket_;
    std::mutex read_mutex_;
    uint64_t replies_ = 0;  // under that lock
    std::atomic<uint64_t> requests_ = 0;
    std::atomic<bool> struck_ = false;
    std::atomic<bool> interrupted_ = false;
};

}  // namespace npu::sim::hexagon
