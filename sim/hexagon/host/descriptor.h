// File descriptors, sockets and shared memory. Nothing here raises SIGPIPE, or passes to a program that is executed.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

namespace npu::sim::hexagon {

class Descriptor {
public:
    Descriptor() = default;
    /// Takes the result of a system call, and throws if that failed.
    Descriptor(int number, const char* call);
    ~Descriptor();
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }

    [[nodiscard]] int number() const { return number_; }

private:
    int number_ = -1;
};

struct SocketPair {
    explicit SocketPair(int type);
    Descriptor host, guest;
};

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

template <class T>
std::span<std::byte> writable_bytes_of(T& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

/// These move all of the bytes, and return false if the other end is gone.
[[nodiscard]] bool send_all(const Descriptor& socket, std::span<const std::byte> bytes, int file = -1);
[[nodiscard]] bool receive_all(const Descriptor& socket, std::span<std::byte> bytes);

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

/// Waits for poll's events, or for a hang-up. Returns those that came, or 0 at the deadline.
int await(const Descriptor& socket, int events, Deadline deadline);

/// A memfd of whole guest pages, mapped here.
class SharedMemory {
public:
    SharedMemory(const char* name, size_t bytes);
    ~SharedMemory();
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;

    [[nodiscard]] const Descriptor& file() const { return file_; }
    [[nodiscard]] std::byte* data() const { return data_; }
    /// As it was asked for.
    [[nodiscard]] size_t size() const { return size_; }

private:
    Descriptor file_;
    size_t size_;
    std::byte* data_;
};

}  // namespace npu::sim::hexagon
