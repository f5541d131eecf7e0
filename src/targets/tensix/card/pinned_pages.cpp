// Finds memory that the driver will pin, with nothing for the user to set up.
#include "targets/tensix/card/pinned_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "program/sizes.h"
#include "runtime/error.h"
#include "runtime/text.h"
#include "targets/tensix/card/protocol.h"

namespace npu::tensix {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

PinnedPages::PinnedPages() {
    void* start = mmap(nullptr, 2 * kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        throw Error("there is no host memory for transfers: {}", last_system_error());
    }
    mapping_ = {static_cast<std::byte*>(start), 2 * kHugePage};
    madvise(start, mapping_.size(), MADV_HUGEPAGE);
    // Else a fork could leave the chip writing to the child's copy.
    madvise(start, mapping_.size(), MADV_DONTFORK);
}

PinnedPages::~PinnedPages() {
    munmap(mapping_.data(), mapping_.size());
}

// Without an IOMMU the driver takes only what is physically contiguous: a transparent huge page, or else a plain one.
void PinnedPages::pin(Port& port) {
    const auto start = reinterpret_cast<uintptr_t>(mapping_.data());
    const auto aligned = round_up<uintptr_t>(start, kHugePage);
    pinned_ = {};
    for (const size_t size : {kHugePage, static_cast<size_t>(sysconf(_SC_PAGESIZE))}) {
        if (kmd::PinPages pages = {.address = aligned, .size = size}; port.control(pages) == 0) {
            pinned_ = mapping_.subspan(aligned - start, size);
            noc_address_ = pages.noc_address;
            return;
        }
    }
}

void PinnedPages::unpin(Port& port) {
    kmd::UnpinPages pages = {.address = reinterpret_cast<uintptr_t>(pinned_.data()), .size = pinned_.size()};
    if (!pinned_.empty() && port.control(pages) == 0) {
        pinned_ = {};
    }
}

}  // namespace npu::tensix
