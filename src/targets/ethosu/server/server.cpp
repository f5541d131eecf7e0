// Accepts clients up to the limits, and gives each a file of the driver and a thread.
#include "targets/ethosu/server/server.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/text.h"
#include "targets/ethosu/client/sockets.h"
#include "targets/ethosu/server/session.h"

namespace npu::ethosu::server {
namespace {

using namespace std::chrono_literals;

uid_t user_of(const Descriptor& connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(connection.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
        throw Error("its user is unknown: {}", last_system_error());
    }
    return peer.uid;
}

void turn_away(const Descriptor& connection, uint32_t limit, std::string_view whose) {
    const std::string reason = fmt::format("npuctl serve has its limit of {} clients{}; end one of them", limit, whose);
    send_some(connection.number(), bytes_of(reply_with(EBUSY, reason)));
}

void serve(const Driver& driver, Descriptor connection, int stop) noexcept {
    try {
        allow_descriptors(connection.number(), true);
        Session(std::move(connection), driver.open(), stop).run();
    } catch (const std::exception& error) {
        report(fmt::format("a client was dropped: {}", error.what()));
    }
}

}  // namespace

Server::Server(const Driver& driver, const Listener& listener, const Limits& limits)
    : driver_(driver), listener_(listener), limits_(limits), stop_(eventfd(0, EFD_CLOEXEC)) {
    if (!stop_.is_open()) {
        throw Error("cannot start the server: {}", last_system_error());
    }
    thread_ = std::thread(&Server::accept_clients, this);
}

Server::~Server() {
    eventfd_write(stop_.number(), 1);
    thread_.join();
}

void Server::accept_clients() {
    std::array<pollfd, 2> watched{{{stop_.number(), POLLIN, 0}, {listener_.number(), POLLIN, 0}}};
    while (poll(watched.data(), watched.size(), -1) < 0 || watched[0].revents == 0) {
        Descriptor connection(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!connection.is_open()) {
            std::this_thread::sleep_for(10ms);  // the cause, such as a lack of descriptors, may last
            continue;
        }
        try {
            admit(std::move(connection));
        } catch (const std::exception& error) {
            report(fmt::format("a client was turned away: {}", error.what()));
        }
    }
}

void Server::admit(Descriptor connection) {
    guests_.remove_if([](const Guest& guest) { return guest.session.wait_for(0s) == std::future_status::ready; });
    const uid_t user = user_of(connection);
    if (guests_.size() >= limits_.clients) {
        turn_away(connection, limits_.clients, "");
    } else if (std::ranges::count(guests_, user, &Guest::user) >= limits_.clients_of_a_user) {
        turn_away(connection, limits_.clients_of_a_user, " of this user");
    } else {
        guests_.push_back(
            {user, std::async(std::launch::async, serve, std::cref(driver_), std::move(connection), stop_.number())});
    }
}

}  // namespace npu::ethosu::server
