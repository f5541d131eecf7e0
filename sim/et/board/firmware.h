// A model of the card's firmware: its queues of commands, and what it answers.
//
// It follows MasterMinion in device-minion-runtime. A command that it does not model is answered as unsupported.
// Transfers happen at once, on the thread that pushes them, and launches on a thread of their own.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "sim/et/board/array.h"
#include "sim/et/board/memory.h"
#include "sim/et/board/wire.h"

namespace npu::sim::et {

class Firmware {
public:
    /// What a queue holds: 1,088 bytes of the card's mailbox, less the ring's 32 of bookkeeping.
    static constexpr uint16_t kQueueBytes = 1056;

    Firmware(BoardMemory& memory, ComputeArray& array, uint32_t shire_mask);
    Firmware(const Firmware&) = delete;
    Firmware& operator=(const Firmware&) = delete;
    ~Firmware();

    /// Returns false if the queue is full. The bus addresses of a transfer are addresses of this process, or 0.
    [[nodiscard]] bool push(uint16_t queue, wire::Message command);
    void push_urgent(uint16_t queue, const wire::Message& command);

    /// Returns the oldest reply's size, or 0 if there is none. It is only taken if it fits.
    [[nodiscard]] size_t pop(std::span<std::byte> buffer);
    void await_reply(std::optional<std::chrono::milliseconds> limit);
    void set_interrupted(bool interrupted);

    [[nodiscard]] bool has_commands() const;
    [[nodiscard]] std::string finding() const;

private:
    /// The firmware runs one kernel at a time.
    struct Kernel {
        wire::Header header;
        wire::Launch launch;
        uint16_t queue;
        std::stop_source abort = {};
        std::vector<wire::Header> aborts = {};  // answered when it has ended
    };

    void run_kernels();
    [[nodiscard]] LaunchResult run(const wire::Launch& launch, const std::stop_token& abort);

    // These need the mutex.
    void advance();
    void execute(uint16_t queue, const wire::Message& command);
    void cancel(const wire::Message& command);
    [[nodiscard]] wire::DmaStatus transfer(const wire::Message& command);
    [[nodiscard]] wire::LaunchStatus start_kernel(uint16_t queue, const wire::Message& command);
    void finish_kernel(const Kernel& kernel, const LaunchResult& result);
    void refuse(wire::Header command);
    template <class Body>
    void answer(wire::Header command, const Body& body);
    void post(uint16_t id, uint16_t tag, std::span<const std::byte> body);
    [[nodiscard]] size_t queued_bytes(uint16_t queue) const;

    BoardMemory& memory_;
    ComputeArray& array_;
    uint32_t shire_mask_;

    mutable std::mutex mutex_;
    std::condition_variable replied_;
    std::condition_variable launched_;
    std::array<std::deque<wire::Message>, wire::kQueues> queues_;
    std::deque<wire::Message> replies_;
    std::optional<Kernel> kernel_;
    std::string finding_;
    uint64_t cycle_ = 0;
    bool interrupted_ = false;
    bool powered_off_ = false;
    std::thread thread_;
};

}  // namespace npu::sim::et
