// Carries submissions to a process: through dspqueue while that answers, and else by plain calls.
#pragma once

#include <optional>
#include <string>

#include "targets/hexagon/transport/process.h"

namespace npu::hexagon {

/// The DSP numbers what it has run, so a submission that the queue may have lost can be sent again by a call.
/// One thread at a time may use a channel.
class Channel {
public:
    Channel(Process& process, const volatile Status& status) : process_(process), status_(status) {}
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel() = default;

    /// Opens the queue and probes it. A queue that hangs costs the process its life.
    void open_queue();

    /// Why the queue was given up, or empty.
    [[nodiscard]] const std::string& queue_trouble() const { return queue_trouble_; }

    /// Waits for the reply. Throws if the process dies or is killed.
    Reply submit(Submission submission);

    /// Ends the service's threads, or else the process, and closes the queue.
    void close();

private:
    Answer create_queue();
    bool probe();
    bool send(const Submission& submission);
    std::optional<Reply> await(uint32_t sequence, bool is_probe);

    Process& process_;
    const volatile Status& status_;
    fastrpc::Queue* queue_ = nullptr;
    std::string queue_trouble_;
    uint32_t sequence_ = 0;
};

}  // namespace npu::hexagon
