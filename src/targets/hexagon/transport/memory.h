// A device's allocations. A mapping costs two calls to the DSP and a file descriptor, so small ones share a slab.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "runtime/memory/allocator.h"
#include "runtime/target.h"
#include "targets/hexagon/transport/session.h"

namespace npu::hexagon {

class SharedMemory;

/// Any thread may allocate.
class Heap : public std::enable_shared_from_this<Heap> {
public:
    explicit Heap(std::shared_ptr<Session> session) : session_(std::move(session)) {}

    /// Throws NoRoom.
    std::unique_ptr<SharedMemory> allocate(uint64_t size);

private:
    friend class SharedMemory;

    struct Slab {
        Slab(const std::shared_ptr<Session>& session, uint64_t size, bool is_shared);
        [[nodiscard]] bool is_empty() const { return allocator.available() == allocator.total(); }

        Mapping mapping;
        Allocator allocator;
        bool is_shared;
    };

    Slab& add_slab(uint64_t size, bool is_shared);
    void release(Slab& slab, uint64_t offset) noexcept;

    std::shared_ptr<Session> session_;
    std::mutex mutex_;
    std::list<Slab> slabs_;
};

/// The host reads and writes it in place. It starts with any bytes.
class SharedMemory final : public Memory {
public:
    SharedMemory(std::shared_ptr<Heap> heap, Heap::Slab& slab, uint64_t offset, uint64_t size)
        : Memory(size), heap_(std::move(heap)), slab_(slab), offset_(offset) {}
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;
    ~SharedMemory() override { heap_->release(slab_, offset_); }

    [[nodiscard]] std::byte* data() const { return block()->data() + offset_; }
    /// In the session of its own device.
    [[nodiscard]] Place place() const { return {slab_.mapping.id(), static_cast<uint32_t>(offset_)}; }
    /// What another session must map to reach it, at the same offset.
    [[nodiscard]] const std::shared_ptr<const Block>& block() const { return slab_.mapping.block(); }

    void write(uint64_t offset, ConstBytes bytes) override;
    void read(uint64_t offset, Bytes bytes) const override;
    bool copy_from(const Memory& source, uint64_t source_offset, uint64_t offset, uint64_t size) override;

private:
    std::shared_ptr<Heap> heap_;
    Heap::Slab& slab_;
    uint64_t offset_;
};

}  // namespace npu::hexagon
