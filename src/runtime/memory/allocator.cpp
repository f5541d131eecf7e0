// The allocator's free list.
#include "runtime/memory/allocator.h"

#include <algorithm>

namespace npu {

Allocator::Allocator(uint64_t base, uint64_t size, uint64_t alignment) : alignment_(alignment) {
    const uint64_t skipped = std::min(-base & (alignment - 1), size);
    total_ = available_ = (size - skipped) & -alignment;
    free_.emplace(base + skipped, total_);
}

std::optional<uint64_t> Allocator::allocate(uint64_t size) {
    if (size > total_) {
        return std::nullopt;
    }
    // An empty allocation gets an address of its own too.
    size = (std::max<uint64_t>(size, 1) + alignment_ - 1) & -alignment_;
    const std::scoped_lock lock(mutex_);
    const auto piece = std::ranges::find_if(free_, [&](const auto& candidate) { return candidate.second >= size; });
    if (piece == free_.end()) {
        return std::nullopt;
    }
    const auto [address, room] = *piece;
    if (room > size) {
        free_.emplace(address + size, room - size);
    }
    piece->second = size;
    used_.insert(free_.extract(piece));
    available_ -= size;
    return address;
}

void Allocator::release(uint64_t address) noexcept {
    const std::scoped_lock lock(mutex_);
    Pieces::node_type node = used_.extract(address);
    if (node.empty()) {
        return;
    }
    available_ += node.mapped();
    const auto piece = free_.insert(std::move(node)).position;
    merge_with_next(piece);
    if (piece != free_.begin()) {
        merge_with_next(std::prev(piece));
    }
}

void Allocator::merge_with_next(Pieces::iterator piece) noexcept {
    const auto next = std::next(piece);
    if (next != free_.end() && piece->first + piece->second == next->first) {
        piece->second += next->second;
        free_.erase(next);
    }
}

uint64_t Allocator::available() const {
    const std::scoped_lock lock(mutex_);
    return available_;
}

uint64_t Allocator::largest_piece() const {
    const std::scoped_lock lock(mutex_);
    uint64_t largest = 0;
    for (const auto& [address, size] : free_) {
        largest = std::max(largest, size);
    }
    return largest;
}

}  // namespace npu
