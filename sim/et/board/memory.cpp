// Copies to and from the card's memory, and the list of what is kept.
#include "sim/et/board/memory.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "sim/et/board/layout.h"

namespace npu::sim::et {

bool BoardMemory::belongs_to_host(uint64_t address, uint64_t size) {
    return address >= NPU_ET_HOST_MEMORY && Dram::contains(address, size);
}

void BoardMemory::write(uint64_t address, std::span<const std::byte> data) {
    const std::scoped_lock lock(mutex_);
    std::ranges::copy(data, dram_.bytes(address, data.size()).data());
}

void BoardMemory::read(uint64_t address, std::span<std::byte> data) {
    const std::scoped_lock lock(mutex_);
    std::ranges::copy(dram_.bytes(address, data.size()), data.data());
}

void BoardMemory::write_changes(uint64_t address, std::span<const std::byte> before, std::span<const std::byte> after) {
    constexpr size_t kPage = 4096;
    for (size_t start = 0; start < after.size(); start += kPage) {
        const size_t size = std::min(kPage, after.size() - start);
        if (std::memcmp(&before[start], &after[start], size) == 0) {
            continue;
        }
        const std::scoped_lock lock(mutex_);
        const std::span<std::byte> page = dram_.bytes(address + start, size);
        for (size_t index = 0; index < size; ++index) {
            if (before[start + index] != after[start + index]) {
                page[index] = after[start + index];
            }
        }
    }
}

void BoardMemory::keep(Extent extent) {
    if (extent.size != 0 && belongs_to_host(extent.address, extent.size)) {
        const std::scoped_lock lock(mutex_);
        kept_[extent.address] = extent.size;
    }
}

void BoardMemory::forget(uint64_t address) {
    const std::scoped_lock lock(mutex_);
    kept_.erase(address);
}

std::vector<Extent> BoardMemory::kept(size_t most) const {
    const std::scoped_lock lock(mutex_);
    std::vector<uint64_t> gaps;
    uint64_t end = 0;
    for (const auto& [address, size] : kept_) {
        gaps.push_back(address - std::min(address, end));
        end = std::max(end, address + size);
    }
    // Each gap that is wider than this starts an extent, and the one before the first range is among them.
    std::ranges::sort(gaps, std::greater());
    constexpr uint64_t kNegligibleGap = 4096;
    const uint64_t bridged = std::max(gaps.size() > most ? gaps[most] : 0, kNegligibleGap);

    std::vector<Extent> extents;
    for (const auto& [address, size] : kept_) {
        if (extents.empty() || address > extents.back().end() + bridged) {
            extents.push_back({address, size});
        } else {
            extents.back().size = std::max(extents.back().size, address + size - extents.back().address);
        }
    }
    return extents;
}

}  // namespace npu::sim::et
