// Allocates with rpcmem.
#include "targets/hexagon/transport/block.h"

#include <sys/mman.h>

#include <climits>

#include "program/sizes.h"
#include "targets/hexagon/device/plan.h"

namespace npu::hexagon {

Block::Block(const Library& library, uint64_t size) : library_(library) {
    constexpr uint64_t kPageBytes = 64 << 10;
    const uint64_t limit = library.allocate_large != nullptr ? UINT32_MAX : INT_MAX;
    if (size > limit - kPageBytes - kOverreadBytes) {
        throw NoRoom("one buffer holds less than {} GiB", (limit + 1) >> 30);
    }
    size_ = round_up(size + kOverreadBytes, kPageBytes);
    // rpcmem pins its pages at once, so asking for too many would have the kernel kill some process.
    if (const uint64_t available = library.available_bytes != nullptr ? library.available_bytes() : size_;
        available < size_) {
        throw NoRoom("the board has only {} MiB of RAM available", available >> 20);
    }
    data_ = static_cast<std::byte*>(
        library.allocate_large != nullptr
            ? library.allocate_large(fastrpc::kSystemHeap, fastrpc::kCached, size_)
            : library.allocate(fastrpc::kSystemHeap, fastrpc::kCached, static_cast<int>(size_)));
    // If its own mmap fails, rpcmem passes the result on.
    if (data_ == nullptr || data_ == MAP_FAILED) {
        throw NoRoom("rpcmem gave no memory: the board's is used up, or you may not open /dev/dma_heap/system");
    }
    descriptor_ = library.descriptor_of(data_);
    if (descriptor_ < 0) {
        library.release(data_);
        throw NoRoom("rpcmem gave no file descriptor");
    }
}

}  // namespace npu::hexagon
