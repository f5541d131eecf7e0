// One ET-SoC-1 card: its memory, transfers and kernel launches, over any `Port`.
//
// Any thread may call any function. Transfers don't wait for a running launch. Only `launch` waits without a limit.
// Once the card has broken the protocol or missed a limit, every transfer and launch throws that same Error.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/memory/allocator.h"
#include "runtime/target.h"

namespace npu::et {

class Dma;
class Exchange;
class Port;

struct CardInfo {
    std::string transport;  // "chip", "sim" or "sysemu"
    uint32_t shire_mask = 0;
    uint32_t scratchpad_bytes = 0;  // of one shire's L2
    uint32_t megahertz = 0;
    uint64_t total_memory = 0;
    uint64_t free_memory = 0;
};

struct LaunchReport {
    bool ok = false;
    /// Unless ok: a sentence with the hart, the cause and the pc, as far as they are known.
    std::string message = {};
    /// The negative value that a hart returned, if that is why the launch failed.
    int64_t result = 0;
    /// Our simulator gives modelled cycles if its timing model is on, and the simulators otherwise give 0.
    uint64_t cycles = 0;
};

/// How long the card may take to answer.
struct Patience {
    std::chrono::milliseconds reply{10'000};
    /// The firmware waits up to 10 s for the harts to have started, and 5 s for them to stop.
    std::chrono::milliseconds abort{20'000};
};

enum class Contents : uint8_t {
    Kept,
    Scratch,  // undefined at the start of each launch, and lost at its end: sys_emu is spared copying it
};

class Card {
public:
    static constexpr uint64_t kAlignment = 128;
    static constexpr size_t kMostArgumentBytes = 128;

    /// Checks the card's state and its firmware's version, and ends what an earlier process left running. `name`
    /// starts every error.
    Card(std::string name, std::unique_ptr<Port> port, Patience patience = {});
    Card(const Card&) = delete;
    Card& operator=(const Card&) = delete;
    ~Card();

    [[nodiscard]] CardInfo info() const;

    /// The address of `size` bytes with undefined contents, a multiple of kAlignment.
    [[nodiscard]] uint64_t allocate(uint64_t size, Contents contents = Contents::Kept);
    /// Ignores an address that is not allocated, so that destructors can call it.
    void release(uint64_t address) noexcept;

    void write(uint64_t address, ConstBytes data);
    void read(uint64_t address, Bytes data);

    /// Runs every hart of the shires from `entry`, with the address of a copy of `arguments` in a0, and waits for them.
    /// Launches take turns. On silicon a trap stops only its own hart: if others wait for that one, the launch ends
    /// only by `abort`, and then reports the trap.
    [[nodiscard]] LaunchReport launch(uint64_t entry, ConstBytes arguments, uint32_t shire_mask);

    /// Makes a waiting `launch` return, if there is one. Returns whether the card can launch again.
    bool abort();

private:
    class Running;

    void greet(uint16_t queues);
    void abort_queue(uint16_t queue);
    [[nodiscard]] LaunchReport explain(uint32_t status, uint64_t entry, uint32_t shire_mask);
    void clear_hart_records(uint32_t shire_mask);
    [[nodiscard]] std::string why_stuck() const;
    void throw_if_stuck() const;

    std::string name_;
    Patience patience_;
    std::unique_ptr<Port> port_;
    std::unique_ptr<Exchange> exchange_;
    std::unique_ptr<Dma> dma_;
    std::unique_ptr<Allocator> allocator_;
    CardInfo info_;
    uint64_t arguments_ = 0;
    uint64_t hart_records_ = 0;
    std::atomic<bool> stuck_ = false;

    std::mutex turn_;   // held throughout a launch
    std::mutex start_;  // held to start a launch and throughout an abort, which so can't hit the next launch
    std::mutex mutex_;  // of what follows
    std::condition_variable ended_;
    bool running_ = false;
};

}  // namespace npu::et
