// What the service takes from the DSP's system: threads, VTCM and power.
#pragma once

#include <stdint.h>

namespace npu::hexagon {

/// It has the priority of the thread that starts it, and its entry ends with `qurt_thread_exit`.
class Thread {
public:
    bool start(void (*entry)(void*), void* argument, uint32_t stack_bytes);
    /// Does nothing unless it was started.
    void join();
    [[nodiscard]] bool is_started() const { return stack_ != nullptr; }

private:
    uint32_t id_;
    void* stack_;
};

/// VTCM, or ordinary memory where the DSP has none to spare.
class FastMemory {
public:
    bool acquire(uint32_t bytes);
    void release();
    [[nodiscard]] uint8_t* data() const { return data_; }
    [[nodiscard]] bool is_vtcm() const { return resource_ != 0; }

private:
    uint32_t resource_;
    uint8_t* data_;
};

/// Asks for the vector units and the highest clocks, until the process ends. A refusal only costs speed.
void vote_for_power(void* client);

}  // namespace npu::hexagon
