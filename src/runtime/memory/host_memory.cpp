// Maps and releases pages.
#include "runtime/memory/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "program/sizes.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/system.h"
#include "runtime/text.h"

namespace npu {
namespace {

constexpr uint64_t kHugePage = uint64_t{2} << 20;
constexpr uint32_t kMostWriters = 8;
constexpr uint64_t kAlignment = 128;
constexpr uint64_t kLargest = uint64_t{1} << 56;

uint8_t* align_up(uint8_t* address, uint64_t unit) {
    return address + (0 - reinterpret_cast<uintptr_t>(address)) % unit;
}

}  // namespace

HostMemory::HostMemory(uint64_t size) : Memory(size) {
    if (size > kLargest) {
        throw Error("cannot allocate {} bytes of this machine's memory", size);
    }
    const bool is_huge = size >= kHugePage;
    const uint64_t usable = round_up(size, page_bytes());
    mapped_bytes_ = usable + 2 * page_bytes() + (is_huge ? kHugePage : 0);
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t* const start = mapping_ == MAP_FAILED
                               ? nullptr
                               : align_up(static_cast<uint8_t*>(mapping_) + 1, is_huge ? kHugePage : page_bytes());
    if (start == nullptr || mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) {
        const std::string cause = last_system_error();
        if (start != nullptr) {
            munmap(mapping_, mapped_bytes_);
        }
        throw Error("cannot allocate {} bytes of this machine's memory: {}", size, cause);
    }
    data_ = start + (usable - round_up(size, kAlignment));
    if (is_huge) {
        madvise(start, usable, MADV_HUGEPAGE);
    }
}

HostMemory::~HostMemory() {
    munmap(mapping_, mapped_bytes_);
}

void HostMemory::write(uint64_t offset, ConstBytes data) {
    uint8_t* const to = data_ + offset;
    if (data.size() < 2 * kHugePage) {
        std::ranges::copy(data, reinterpret_cast<std::byte*>(to));
        return;
    }
    // Most of the time goes to the system clearing fresh pages, so each thread takes whole ones.
    static const uint32_t threads = std::min(kMostWriters, std::thread::hardware_concurrency());
    const uint64_t skew = reinterpret_cast<uintptr_t>(to) % kHugePage;
    run_in_parallel(divide_up(skew + data.size(), kHugePage), threads, [&](uint64_t page, uint32_t /*thread*/) {
        const uint64_t first = std::max(page * kHugePage, skew) - skew;
        const uint64_t end = std::min<uint64_t>((page + 1) * kHugePage - skew, data.size());
        std::memcpy(to + first, data.data() + first, end - first);
    });
}

bool HostMemory::clear(uint64_t offset, uint64_t size) {
    for (uint8_t *at = data_ + offset, *const end = at + size; at < end;) {
        uint8_t* const next = std::min(align_up(at + 1, kHugePage), end);
        const auto length = static_cast<size_t>(next - at);
        // Pages that are absent stay so. They may only be swapped out, and so are dropped.
        if (unsigned char is_resident = 0; length < kHugePage || mincore(at, 1, &is_resident) != 0 ||
                                           (is_resident & 1) != 0 || madvise(at, length, MADV_DONTNEED) != 0) {
            std::memset(at, 0, length);
        }
        at = next;
    }
    return true;
}

void HostMemory::read(uint64_t offset, Bytes data) const {
    if (!data.empty()) {
        std::memcpy(data.data(), data_ + offset, data.size());
    }
}

bool HostMemory::copy_from(const Memory& source, uint64_t source_offset, uint64_t offset, uint64_t size) {
    const auto* const peer = dynamic_cast<const HostMemory*>(&source);
    if (peer != nullptr) {
        std::memmove(data_ + offset, peer->data_ + source_offset, size);
    }
    return peer != nullptr;
}

void HostMemory::release(uint64_t offset, uint64_t size) {
    uint8_t* const first = align_up(data_ + offset, page_bytes());
    const auto skipped = static_cast<uint64_t>(first - (data_ + offset));
    if (size >= skipped + page_bytes()) {
        const uint64_t length = (size - skipped) / page_bytes() * page_bytes();
        // Else the kernel would in time fill the hole again, to make a huge page of what is left around it.
        madvise(first, length, MADV_NOHUGEPAGE);
        madvise(first, length, MADV_DONTNEED);
    }
}

}  // namespace npu
