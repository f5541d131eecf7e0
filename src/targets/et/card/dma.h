// Moves bytes to and from the card, through the only host memory that it can reach: a buffer from the driver.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "targets/et/card/exchange.h"

namespace npu::et {

/// Any thread may call any function. The buffer has several slots, so a short read passes a long write.
class Dma {
public:
    Dma(std::string name, Port& port, Exchange& exchange, uint16_t queue, const protocol::MemoryRange& memory,
        std::chrono::milliseconds limit);

    void write(uint64_t address, ConstBytes data);
    void read(uint64_t address, Bytes data);

private:
    class Slot;

    void check_range(uint64_t address, uint64_t size) const;
    void transfer(protocol::Id direction, uint64_t address, Bytes bounce);

    std::string name_;
    Exchange& exchange_;
    uint16_t queue_;
    protocol::MemoryRange memory_;
    std::chrono::milliseconds limit_;

    std::mutex mutex_;
    std::condition_variable returned_;
    std::vector<Bytes> idle_slots_;
};

}  // namespace npu::et
