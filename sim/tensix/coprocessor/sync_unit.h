// The semaphores, and each thread's wait gate (SyncUnit.md, STALLWAIT.md, SEMWAIT.md).
#pragma once

#include "sim/tensix/coprocessor/state.h"

namespace npu::sim::tensix {

/// The wait that a thread issued last, until it has held an instruction back. Only then has the thread waited.
struct WaitGate {
    enum class Kind : uint8_t { Units, WhileZero, WhileFull };

    uint16_t blocks = 0;
    Kind kind = Kind::Units;
    unsigned semaphore = 0;
    Event event;           ///< For `Units`.
    uint64_t settles = 0;  ///< Of `Thread::unsettled`.
};

class SyncUnit {
public:
    explicit SyncUnit(Backend& backend) : backend_(backend) {}

    void wait_for_units(const Thread& thread, WaitGate& gate, uint32_t instruction);
    void wait_for_semaphore(const Thread& thread, WaitGate& gate, uint32_t instruction) const;

    /// For an instruction that the gate blocks. False if another thread has yet to move the semaphore.
    bool pass(Thread& thread, WaitGate& gate) const;

    /// SEMINIT, SEMPOST or SEMGET.
    void change(const Thread& thread, const WaitGate& gate, uint32_t instruction);

private:
    /// Threads run ahead of each other here, so a wait takes the time of the post or get that lets it pass.
    struct Semaphore {
        static constexpr uint32_t kKept = 16;

        bool defined = false;
        uint32_t limit = 0;
        uint64_t posts = 0;  ///< With the initial value.
        uint64_t gets = 0;
        std::array<Event, kKept> posted;
        std::array<Event, kKept> got;
    };

    [[nodiscard]] unsigned semaphore_of(uint32_t instruction) const;

    Backend& backend_;
    std::array<Semaphore, 8> semaphores_;
};

}  // namespace npu::sim::tensix
