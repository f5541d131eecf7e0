// Shares a driver among processes. docs/ethos-u-sharing.md describes it.
#pragma once

#include <future>
#include <list>
#include <thread>

#include "targets/ethosu/driver/driver.h"
#include "targets/ethosu/server/listener.h"

namespace npu::ethosu::server {

struct Limits {
    uint32_t clients = 64;
    uint32_t clients_of_a_user = 16;
};

/// Serves on threads of its own for as long as it lives. The driver and the listener must outlive it.
class Server {
public:
    Server(const Driver& driver, const Listener& listener, const Limits& limits = {});
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

private:
    struct Guest {
        uid_t user;
        std::future<void> session;
    };

    void accept_clients();
    void admit(Descriptor connection);

    const Driver& driver_;
    const Listener& listener_;
    Limits limits_;
    Descriptor stop_;
    std::list<Guest> guests_;
    std::thread thread_;
};

}  // namespace npu::ethosu::server
