// The owner of a mapping.
#pragma once

#include <sys/mman.h>

#include <utility>

#include "runtime/target.h"

namespace npu::ethosu {

class Mapping {
public:
    Mapping() = default;
    /// For reading and writing. If mmap fails there are no bytes, and `errno` says why.
    Mapping(uint64_t size, int flags, int descriptor = -1, uint64_t offset = 0) {
        void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, static_cast<off_t>(offset));
        if (address != MAP_FAILED) {
            bytes_ = {static_cast<std::byte*>(address), size};
        }
    }
    Mapping(Mapping&& other) noexcept : bytes_(other.release()) {}
    Mapping& operator=(Mapping&& other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Mapping() {
        if (!bytes_.empty()) {
            munmap(bytes_.data(), bytes_.size());
        }
    }

    [[nodiscard]] Bytes bytes() const { return bytes_; }
    Bytes release() { return std::exchange(bytes_, {}); }

private:
    Bytes bytes_;
};

}  // namespace npu::ethosu
