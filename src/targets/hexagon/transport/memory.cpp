// Cuts slabs, and copies bytes.
#include "targets/hexagon/transport/memory.h"

#include <algorithm>
#include <cstring>

#include "targets/hexagon/device/plan.h"

namespace npu::hexagon {
namespace {

/// A vector, and a line of the DSP's L2 cache.
constexpr uint64_t kAlignment = 128;
/// Larger allocations have a mapping each, so that a session's addresses hold at most 512 of them.
constexpr uint64_t kLargestSharing = 8 << 20;
/// Each slab is as large as all before it, within these bounds.
constexpr uint64_t kSmallestSlab = 1 << 20, kLargestSlab = 64 << 20;

}  // namespace

Heap::Slab::Slab(const std::shared_ptr<Session>& session, uint64_t size, bool is_shared)
    : mapping(session, std::make_shared<Block>(session->library(), size)),
      allocator(0, mapping.block()->size() - kOverreadBytes, kAlignment),
      is_shared(is_shared) {}

Heap::Slab& Heap::add_slab(uint64_t size, bool is_shared) {
    uint64_t so_far = 0;
    for (const Slab& slab : slabs_) {
        so_far += slab.is_shared ? slab.allocator.total() : 0;
    }
    const uint64_t generous = is_shared ? std::max(size, std::clamp(so_far, kSmallestSlab, kLargestSlab)) : size;
    try {
        return slabs_.emplace_back(session_, generous, is_shared);
    } catch (const NoRoom&) {
        if (slabs_.remove_if([](const Slab& slab) { return slab.is_empty(); }) == 0 && generous == size) {
            throw;
        }
    }
    return slabs_.emplace_back(session_, size, is_shared);
}

std::unique_ptr<SharedMemory> Heap::allocate(uint64_t size) {
    session_->throw_if_lost();
    const bool is_shared = size <= kLargestSharing;
    const std::scoped_lock lock(mutex_);
    for (Slab& slab : slabs_) {
        if (const auto offset = is_shared && slab.is_shared ? slab.allocator.allocate(size) : std::nullopt) {
            return std::make_unique<SharedMemory>(shared_from_this(), slab, *offset, size);
        }
    }
    Slab& slab = add_slab(size, is_shared);
    return std::make_unique<SharedMemory>(shared_from_this(), slab, slab.allocator.allocate(size).value_or(0), size);
}

// The largest empty slab stays, so that a program which is prepared again and again costs no mapping.
void Heap::release(Slab& slab, uint64_t offset) noexcept {
    const std::scoped_lock lock(mutex_);
    slab.allocator.release(offset);
    if (!slab.is_empty()) {
        return;
    }
    const Slab* spare = nullptr;
    for (const Slab& other : slabs_) {
        if (other.is_shared && other.is_empty() &&
            (spare == nullptr || other.allocator.total() > spare->allocator.total())) {
            spare = &other;
        }
    }
    slabs_.remove_if([&](const Slab& other) { return other.is_empty() && &other != spare; });
}

void SharedMemory::write(uint64_t offset, ConstBytes bytes) {
    std::ranges::copy(bytes, data() + offset);
}

void SharedMemory::read(uint64_t offset, Bytes bytes) const {
    std::copy_n(data() + offset, bytes.size(), bytes.begin());
}

bool SharedMemory::copy_from(const Memory& source, uint64_t source_offset, uint64_t offset, uint64_t size) {
    const auto* const shared = dynamic_cast<const SharedMemory*>(&source);
    if (shared != nullptr) {
        std::memmove(data() + offset, shared->data() + source_offset, size);
    }
    return shared != nullptr;
}

}  // namespace npu::hexagon
