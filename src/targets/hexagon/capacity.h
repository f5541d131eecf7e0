// How much a session can hold, and what to do about a model that is larger. A session has under 4 GiB of addresses, and
// all sessions share the board's RAM.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "runtime/system.h"
#include "targets/hexagon/transport/session.h"

namespace npu::hexagon {

struct CapacityOptions {
    uint64_t session_bytes = 0;        // 0 for what the chip's generation can map
    std::vector<uint32_t> npus = {0};  // the physical numbers of the board's
};

/// One of `sessions` equal shares of the RAM, within the session's own limit.
MemorySizes share_of_memory(MemorySizes board, uint32_t sessions, uint64_t session_bytes, uint64_t mapped_bytes);

/// For a model of which one of `sessions` was asked to hold `wanted` bytes, and can hold `room`. It is always more.
uint64_t sessions_needed(uint32_t sessions, uint64_t wanted, uint64_t room);

/// Any thread may call any function. Those of one library know of each other.
class Capacity {
public:
    Capacity(std::shared_ptr<Session> session, CapacityOptions options);
    Capacity(const Capacity&) = delete;
    Capacity& operator=(const Capacity&) = delete;
    ~Capacity();

    [[nodiscard]] MemorySizes memory() const;
    [[nodiscard]] uint64_t largest_buffer() const;

    /// A host asks about ops on all the devices of a model before it allocates on any, and on no others.
    void note_question() const { was_asked_ = true; }
    void expect(uint64_t bytes) { expected_ = bytes; }
    void note_allocation(uint64_t bytes);

    /// The message for an allocation that has just failed, with its cure. It tries what else the session can map.
    [[nodiscard]] std::string explain_refusal(uint64_t size, const NoRoom& cause);

private:
    struct Census {
        uint32_t open = 0;
        uint32_t asked = 0;
    };

    [[nodiscard]] Census count_sessions() const;
    [[nodiscard]] uint64_t measure_free_addresses(uint64_t refused) const;
    [[nodiscard]] std::string recipe(uint64_t sessions) const;

    std::shared_ptr<Session> session_;
    CapacityOptions options_;
    mutable std::atomic<bool> was_asked_ = false;
    std::atomic<uint64_t> expected_ = 0;  // what the host has announced, and not yet allocated
};

}  // namespace npu::hexagon
