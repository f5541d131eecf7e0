// The guest's threads, and the count of the packets that each runs.
#pragma once

#include "sim/hexagon/guest/process.h"

namespace npu::sim::hexagon::guest {

// From QuRT's qurt_error.h.
enum QurtError : int { QurtOk = 0, QurtInvalid = 4, QurtNoThread = 30, QurtFatal = -1 };

/// Makes the process's first thread one of these.
void adopt_first_thread();

/// Returns the thread's id, or 0. Its stack ends at a guard page.
uint32_t start_thread(void (*entry)(void*), void* argument, uint32_t stack_bytes, uint32_t priority);
int join_thread(uint32_t id, int* status);

/// Publishes this thread's count, and leaves out what it runs while this lives. These do not nest.
class Waiting {
public:
    Waiting();
    ~Waiting();
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
};

/// Holds a word that is 0 when free.
class Lock {
public:
    explicit Lock(uint32_t& word);
    ~Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

private:
    uint32_t& word_;
};

}  // namespace npu::sim::hexagon::guest
