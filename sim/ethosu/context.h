// What an operation runs with: memory by region, SHRAM, an allowance of work, and word of a reset.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "sim/ethosu/fault.h"
#include "sim/ethosu/shram.h"
#include "sim/ethosu/simulator.h"

namespace npu::sim::ethosu {

inline constexpr uint32_t kRegions = 8;
/// Addresses have 40 bits, and their sums wrap.
inline constexpr uint64_t kAddressMask = (uint64_t{1} << 40) - 1;

/// The BASEP registers.
using RegionBases = std::array<uint64_t, kRegions>;

class Context {
public:
    Context(Bus& bus, const RegionBases& bases, Shram& shram, const std::atomic<bool>& is_reset, uint64_t most_work)
        : bus_(bus), bases_(bases), shram_(shram), is_reset_(is_reset), work_left_(most_work) {}

    /// Counts the product of `factors` as work, or throws a `Fault`. Call it before allocating or looping.
    void spend(std::initializer_list<uint64_t> factors);

    /// Throws `Interrupted` after a reset. `map` calls it; a loop that runs a millisecond without `map` must too.
    void poll() const {
        if (is_reset_.load(std::memory_order_relaxed)) {
            throw Interrupted();
        }
    }

    [[nodiscard]] uint64_t address(uint32_t region, uint64_t offset) const {
        return (bases_[region] + offset) & kAddressMask;
    }

    /// Never null: a bus error is a `Fault`.
    [[nodiscard]] std::byte* map(uint32_t region, uint64_t offset, uint64_t size, Access access) const {
        poll();
        std::byte* bytes = bus_.map(address(region, offset), size, access);
        if (bytes == nullptr) {
            fail(region, offset, size, access);
        }
        return bytes;
    }

    [[nodiscard]] Shram& shram() const { return shram_; }

private:
    [[noreturn]] static void fail(uint32_t region, uint64_t offset, uint64_t size, Access access);

    Bus& bus_;
    RegionBases bases_;
    Shram& shram_;
    const std::atomic<bool>& is_reset_;
    uint64_t work_left_;
};

}  // namespace npu::sim::ethosu
