// Maps, locks and keeps track of pinned memory.
#include "runtime/memory/pinned.h"

#include <sys/mman.h>

#include <map>
#include <mutex>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu {
namespace {

struct Allocations {
    std::mutex mutex;
    std::map<const void*, std::weak_ptr<std::byte>> by_end;
};

Allocations& allocations() {
    // Never destroyed: hosts free buffers from their own static destructors.
    static auto* const all = new Allocations;
    return *all;
}

}  // namespace

std::shared_ptr<std::byte> allocate_pinned(size_t size) {
    void* const mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        throw Error("cannot allocate {} bytes of pinned memory: {}", size, last_system_error());
    }
    mlock2(mapping, size, MLOCK_ONFAULT);
    std::shared_ptr<std::byte> memory(static_cast<std::byte*>(mapping), [size](std::byte* first) {
        {
            const std::scoped_lock lock(allocations().mutex);
            allocations().by_end.erase(first + size);
        }
        munmap(first, size);
    });
    const std::scoped_lock lock(allocations().mutex);
    allocations().by_end[memory.get() + size] = memory;
    return memory;
}

std::shared_ptr<std::byte> find_pinned(const void* address) {
    std::shared_ptr<std::byte> next;  // declared first, since dropping the last share takes the lock
    const std::scoped_lock lock(allocations().mutex);
    if (const auto found = allocations().by_end.upper_bound(address); found != allocations().by_end.end()) {
        next = found->second.lock();
    }
    return std::less_equal<>()(static_cast<const void*>(next.get()), address) ? next : nullptr;
}

}  // namespace npu
