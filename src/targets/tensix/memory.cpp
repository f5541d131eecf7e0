// Allocates DRAM, and explains a model that does not fit.
#include "targets/tensix/memory.h"

#include <algorithm>

#include "runtime/error.h"

namespace npu::tensix {
namespace {

uint64_t in_mebibytes(uint64_t bytes) {
    return (bytes >> 20) + (bytes % (1 << 20) != 0 ? 1 : 0);
}

}  // namespace

uint64_t Dram::allocate(uint64_t size) {
    Allocator& allocator = card_->allocator();
    const uint64_t wanted = std::max(size, expected_.exchange(0));
    if (const std::optional<uint64_t> address = allocator.allocate(size)) {
        expected_ = wanted - size;
        return *address;
    }
    const uint64_t available = allocator.available();
    throw Error(
        "{}: out of memory: {} MiB are wanted, and {} of the card's {} MiB are free{}. {}Use a smaller model or "
        "quantisation, or lower --ctx-size or --n-gpu-layers",
        card_->name(), in_mebibytes(wanted), available >> 20, allocator.total() >> 20,
        wanted <= available ? fmt::format(", but only {} MiB in one piece", allocator.largest_piece() >> 20) : "",
        wanted > allocator.total() ? "The model is larger than the card. " : "");
}

void Dram::release(uint64_t address, uint64_t size) noexcept {
    ranges_.forget({address, address + size});
    card_->allocator().release(address);
}

}  // namespace npu::tensix
