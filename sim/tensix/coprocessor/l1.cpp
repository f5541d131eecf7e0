// The marks that say who uses each granule of L1.
#include "sim/tensix/coprocessor/l1.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "sim/tensix/coprocessor/fault.h"

namespace npu::sim::tensix {
namespace {

// A mark, from its lowest bit: 7 bits count the NoC's readers, 1 says that the NoC writes, 2 name the client, and the
// other 22 hold its epoch.
constexpr uint32_t kNocReaders = 0x7f;
constexpr uint32_t kNocWriter = 0x80;
constexpr uint32_t kNocBits = kNocReaders | kNocWriter;
constexpr unsigned kClientShift = 8;
constexpr unsigned kEpochShift = 10;
constexpr uint64_t kEpochs = uint64_t{1} << (32 - kEpochShift);

constexpr const char* kClientNames[] = {"", "unpacker 0", "unpacker 1", "the packer"};

uint32_t client_of(uint32_t mark) {
    return mark >> kClientShift & 3;
}

uint32_t end_granule(uint32_t address, uint32_t count) {
    return count == 0 ? 0 : (address + count - 1) / L1::kGranule + 1;
}

/// Whole pages, so that they can be dropped.
size_t mark_bytes(uint32_t size) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    return (size_t{end_granule(0, size)} * sizeof(uint32_t) + page - 1) / page * page;
}

}  // namespace

L1::L1(uint32_t size) : size_(size) {
    void* mapped = mmap(nullptr, mark_bytes(size) + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        throw std::bad_alloc();
    }
    marks_ = static_cast<uint32_t*>(mapped);
    bytes_ = static_cast<uint8_t*>(mapped) + mark_bytes(size);
}

L1::~L1() {
    munmap(marks_, mark_bytes(size_) + size_);
}

void L1::conflict(uint32_t mark, uint32_t granule, const char* who, bool noc) {
    const bool writing = noc ? (mark & kNocWriter) != 0 : client_of(mark) == kPacker;
    hazard("{} touches L1 at {:#x}, which {} may still be {}: nothing has waited for it", who, granule * kGranule,
           noc ? "the NoC" : kClientNames[client_of(mark)], writing ? "writing" : "reading");
}

bool L1::pending(uint32_t mark, const Finished& known) const {
    return client_of(mark) != 0 && base_ + (mark >> kEpochShift) > known[client_of(mark)];
}

void L1::check_read(uint32_t address, uint32_t count, const char* who) const {
    for (uint32_t granule = address / kGranule, end = end_granule(address, count); granule < end; ++granule) {
        const uint32_t mark = marks_[granule];
        if ((mark & kNocWriter) != 0 || (client_of(mark) == kPacker && pending(mark, retired_))) {
            conflict(mark, granule, who, (mark & kNocWriter) != 0);
        }
    }
}

void L1::check_write(uint32_t address, uint32_t count, const char* who) const {
    for (uint32_t granule = address / kGranule, end = end_granule(address, count); granule < end; ++granule) {
        const uint32_t mark = marks_[granule];
        if (mark == 0) {
            continue;
        }
        if ((mark & kNocBits) != 0 || pending(mark, retired_)) {
            conflict(mark, granule, who, (mark & kNocBits) != 0);
        }
        marks_[granule] = 0;  // The mark is stale, and without it the next access is quick.
    }
}

void L1::claim(uint32_t address, uint32_t count, Access access, const char* who) {
    const uint32_t end = end_granule(address, count);
    if (access == Access::Write) {
        check_write(address, count, who);
        for (uint32_t granule = address / kGranule; granule < end; ++granule) {
            marks_[granule] = kNocWriter;
        }
        return;
    }
    check_read(address, count, who);
    for (uint32_t granule = address / kGranule; granule < end; ++granule) {
        if ((marks_[granule] & kNocReaders) == kNocReaders) {
            refuse("more than {} NoC transfers read L1 at {:#x} at once", kNocReaders, granule * kGranule);
        }
        ++marks_[granule];
    }
}

void L1::release(uint32_t address, uint32_t count, Access access) {
    const uint32_t end = end_granule(address, count);
    for (uint32_t granule = address / kGranule; granule < end; ++granule) {
        if (access == Access::Write) {
            marks_[granule] &= ~kNocWriter;
        } else if ((marks_[granule] & kNocReaders) != 0) {
            --marks_[granule];
        }
    }
}

void L1::forget() {
    if (madvise(marks_, mark_bytes(size_), MADV_DONTNEED) != 0) {
        std::fill_n(marks_, end_granule(0, size_), 0);
    }
    base_ = 0;
    retired_ = {};
}

void L1::use(Client client, uint64_t epoch, uint32_t address, uint32_t count, const Finished& known) {
    if (epoch - base_ >= kEpochs) [[unlikely]] {
        rebase(epoch - kEpochs / 2);
    }
    const bool writes = client == kPacker;
    const uint32_t stamp = static_cast<uint32_t>(epoch - base_) << kEpochShift | client << kClientShift;
    for (uint32_t granule = address / kGranule, end = end_granule(address, count); granule < end; ++granule) {
        const uint32_t mark = marks_[granule];
        if ((mark & (writes ? kNocBits : kNocWriter)) != 0) {
            conflict(mark, granule, kClientNames[client], true);
        }
        if ((client_of(mark) == kPacker) != writes && pending(mark, known) && pending(mark, retired_)) {
            conflict(mark, granule, kClientNames[client], false);
        }
        marks_[granule] = stamp | (mark & kNocBits);
    }
}

void L1::retire(const Finished& finished) {
    for (size_t client = 0; client < finished.size(); ++client) {
        retired_[client] = std::max(retired_[client], finished[client]);
    }
}

/// Uses from before `base`, two million waits ago, count as over.
void L1::rebase(uint64_t base) {
    for (uint32_t granule = 0, end = end_granule(0, size_); granule < end; ++granule) {
        uint32_t& mark = marks_[granule];
        if (client_of(mark) != 0) {
            const bool old = base_ + (mark >> kEpochShift) < base;
            mark = old ? mark & kNocBits : mark - (static_cast<uint32_t>(base - base_) << kEpochShift);
        }
    }
    base_ = base;
}

}  // namespace npu::sim::tensix
