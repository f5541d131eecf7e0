// A client's side of protocol.h.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string>

#include "runtime/descriptor.h"
#include "targets/ethosu/client/protocol.h"

namespace npu::ethosu {

/// A failure that an ioctl reports as an errno.
class CallError : public std::runtime_error {
public:
    CallError(int number, const std::string& reason) : std::runtime_error(reason), number_(number) {}

    [[nodiscard]] int number() const { return number_; }

private:
    int number_;
};

/// Borrows a socket. A server that says nothing for `patience` counts as frozen, which ends the connection for good.
class Connection {
public:
    Connection(int socket, std::chrono::milliseconds patience) : socket_(socket), patience_(patience) {}

    /// Connects a new socket of packets and reads the greeting. Throws a `CallError`.
    void connect(const std::string& path) const;

    /// As `Port::ioctl`. A pointer that is no good gives EFAULT, and a server that has gone or frozen ENODEV.
    int ioctl(unsigned long request, void* argument, std::string* reason) const;

    /// As `DriverFile::share`.
    int share(uint64_t offset, uint64_t size, Descriptor* descriptor) const;

private:
    protocol::Reply call(const protocol::Request& request, const void* body = nullptr,
                         Descriptor* attached = nullptr) const;
    protocol::Reply receive_reply(int channel, Descriptor* attached) const;
    void send_body(int channel, ConstBytes body) const;
    void await(int socket, short events) const;
    [[noreturn]] void give_up(const std::string& reason) const;

    [[nodiscard]] protocol::Reply forward(unsigned long request, void* argument) const;
    [[nodiscard]] protocol::Reply version(abi::Version& argument) const;
    [[nodiscard]] protocol::Reply query(abi::DevQuery& argument) const;
    [[nodiscard]] protocol::Reply wait(abi::BoWait argument) const;

    int socket_;
    std::chrono::milliseconds patience_;
};

}  // namespace npu::ethosu
