// Owners of a file descriptor and of a mapping.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "runtime/target.h"

namespace npu::ethosu {

class Descriptor {
public:
    Descriptor() = default;
    /// Takes the result of the call that has just opened it, which may be -1.
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (is_open()) {
            close(number_);
        }
    }

    [[nodiscard]] bool is_open() const { return number_ >= 0; }
    [[nodiscard]] int number() const { return number_; }
    int release() { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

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

inline uint64_t page_bytes() {
    return static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace npu::ethosu
