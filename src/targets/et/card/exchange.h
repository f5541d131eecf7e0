// Sends commands to the firmware from many threads, and hands each its reply.
//
// It has no thread of its own: one of the waiters polls, and pops for all. A reply that is malformed, unasked, of the
// wrong kind or late breaks the exchange for good, since the card may then still act on commands that we gave up.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "targets/et/card/port.h"
#include "targets/et/card/protocol.h"
#include "targets/et/card/reply.h"

namespace npu::et {

/// What an owner can do about a card that no longer follows its driver.
constexpr std::string_view kResetAdvice =
    "end the programs that use the card, and reset it with the vendor's tools or by a power cycle";

struct Route {
    uint16_t queue;
    protocol::Lane lane;
};

class Exchange {
public:
    using Limit = std::optional<std::chrono::milliseconds>;

    /// `name` starts every error. Until `expect_order`, replies to the commands of an earlier process are dropped.
    Exchange(std::string name, Port& port);

    void expect_order();

    /// Returns the command's tag, which must be awaited.
    template <class Command>
    [[nodiscard]] uint16_t send(Route route, Command command) {
        command.header.size = sizeof command;
        command.header.tag = take_tag(command.header.id);
        push({&command, command.header.size, route.queue, route.lane});
        return command.header.tag;
    }

    [[nodiscard]] Reply await(uint16_t tag, Limit limit);

    /// Breaks the exchange, so that every waiter throws.
    void give_up(std::string_view reason);

    [[nodiscard]] bool is_broken() const;

    /// What the firmware has said, unasked, about the health of the harts. Transfers still work after that.
    [[nodiscard]] std::string alarm() const;

private:
    struct Pending {
        protocol::Id command;
        std::optional<Reply> reply = {};
    };

    uint16_t take_tag(protocol::Id command);
    void push(protocol::Push request);

    // These need the mutex.
    bool pop();
    void deliver(const Reply& reply);
    void break_off(std::string_view reason);
    void throw_if_broken() const;

    std::string name_;
    Port& port_;

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::map<uint16_t, Pending> pending_;
    uint16_t last_tag_ = 0;
    bool polling_ = false;  // only the poller may pop, or it would sleep on after its reply had come
    bool strict_ = false;
    std::string failure_;
    std::string alarm_;
};

}  // namespace npu::et
