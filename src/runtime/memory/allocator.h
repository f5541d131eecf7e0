// Divides a range of addresses, for a target whose driver has no allocator or only a costly one.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

namespace npu {

/// First fit. Any thread may call any function.
class Allocator {
public:
    /// `alignment` is a power of two, to which addresses and sizes are rounded.
    Allocator(uint64_t base, uint64_t size, uint64_t alignment);

    [[nodiscard]] std::optional<uint64_t> allocate(uint64_t size);
    /// Ignores an address that is not allocated. Needs no heap memory.
    void release(uint64_t address) noexcept;

    [[nodiscard]] uint64_t total() const { return total_; }
    [[nodiscard]] uint64_t available() const;
    [[nodiscard]] uint64_t largest_piece() const;

private:
    using Pieces = std::map<uint64_t, uint64_t>;  // sizes by address

    void merge_with_next(Pieces::iterator piece) noexcept;

    uint64_t alignment_;
    uint64_t total_ = 0;
    mutable std::mutex mutex_;
    uint64_t available_ = 0;
    Pieces free_;  // no two touch
    Pieces used_;
};

}  // namespace npu
