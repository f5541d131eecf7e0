// Memory that lies in this process, on huge pages where it is large.
#pragma once

#include "runtime/target.h"

namespace npu {

/// It starts as zeros, and takes no room until it is written. A page that can't be touched follows it.
class HostMemory : public Memory {
public:
    /// Throws if the system refuses.
    explicit HostMemory(uint64_t size);
    HostMemory(const HostMemory&) = delete;
    HostMemory& operator=(const HostMemory&) = delete;
    ~HostMemory() override;

    [[nodiscard]] uint8_t* data() const { return data_; }

    void write(uint64_t offset, ConstBytes data) override;
    void read(uint64_t offset, Bytes data) const override;
    bool clear(uint64_t offset, uint64_t size) override;
    bool copy_from(const Memory& source, uint64_t source_offset, uint64_t offset, uint64_t size) override;

    /// Gives the whole pages of a range back to the system.
    void release(uint64_t offset, uint64_t size);

private:
    void* mapping_ = nullptr;
    size_t mapped_bytes_ = 0;
    uint8_t* data_ = nullptr;
};

}  // namespace npu
