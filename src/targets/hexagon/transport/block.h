// Memory that the host and any number of sessions can share: one allocation of rpcmem, with one file descriptor.
#pragma once

#include <cstddef>

#include "runtime/error.h"
#include "targets/hexagon/transport/library.h"

namespace npu::hexagon {

/// The board has no memory left, or a session no addresses. It holds the cause, and its catcher knows the cure.
class NoRoom : public Error {
public:
    using Error::Error;
};

class Block {
public:
    /// At least `size` bytes, and then kOverreadBytes that belong to nobody.
    Block(const Library& library, uint64_t size);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() { library_.release(data_); }

    [[nodiscard]] std::byte* data() const { return data_; }
    /// With those spare bytes.
    [[nodiscard]] uint64_t size() const { return size_; }
    [[nodiscard]] int descriptor() const { return descriptor_; }

private:
    const Library& library_;
    uint64_t size_ = 0;
    std::byte* data_ = nullptr;
    int descriptor_ = -1;
};

}  // namespace npu::hexagon
