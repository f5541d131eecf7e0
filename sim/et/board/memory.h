// The card's memory as the board sees it: copies that may come from any thread, and the ranges that the host keeps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "sim/et/chip/chip.h"

namespace npu::sim::et {

struct Extent {
    uint64_t address;
    uint64_t size;

    [[nodiscard]] uint64_t end() const { return address + size; }
};

class BoardMemory {
public:
    [[nodiscard]] Dram& dram() { return dram_; }

    /// Whether the firmware lets a host name these bytes.
    [[nodiscard]] static bool belongs_to_host(uint64_t address, uint64_t size);

    void write(uint64_t address, std::span<const std::byte> data);
    void read(uint64_t address, std::span<std::byte> data);

    /// Writes the bytes of `after` that differ from `before`, and so spares what the host has written meanwhile.
    void write_changes(uint64_t address, std::span<const std::byte> before, std::span<const std::byte> after);

    void keep(Extent extent);
    void forget(uint64_t address);
    /// Covers all that is kept with at most so many extents, by bridging the smallest gaps.
    [[nodiscard]] std::vector<Extent> kept(size_t most) const;

private:
    Dram dram_;
    mutable std::mutex mutex_;
    std::map<uint64_t, uint64_t> kept_;  // sizes by address
};

}  // namespace npu::sim::et
