// Serves one connection. It has a thread to itself, so whatever a client leaves undone holds up only that client.
#pragma once

#include <future>
#include <list>
#include <vector>

#include "targets/ethosu/server/requests.h"

namespace npu::ethosu::server {

/// For each connection. Each takes a thread and a descriptor, and those past the limit are answered at once.
inline constexpr uint32_t kMostWaits = 8;

class Session {
public:
    /// `stop` is a descriptor that becomes readable when the server ends.
    Session(Descriptor connection, std::unique_ptr<DriverFile> file, int stop);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    /// Returns when the client has gone or has broken the protocol, or the server ends.
    void run();

private:
    bool serve_next();
    void start_wait(protocol::Request request, Descriptor channel);
    std::vector<std::byte> receive_body(const Descriptor& channel, uint64_t size);
    void await_collection(const Descriptor& channel);
    bool await_input(const Descriptor& socket);

    Descriptor connection_;
    std::unique_ptr<DriverFile> file_;
    int stop_;
    std::list<std::future<void>> waits_;
};

}  // namespace npu::ethosu::server
