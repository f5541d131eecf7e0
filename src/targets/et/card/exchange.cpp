// Matches replies to commands by their tags.
#include "targets/et/card/exchange.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include "runtime/error.h"

namespace npu::et {
namespace {

using protocol::Id;
using Clock = std::chrono::steady_clock;

/// Far more than the reply queue and the driver hold of an earlier process.
constexpr int kMostLeftovers = 65536;

std::string_view name_of(Id command) {
    switch (command) {
    case Id::Version: return "a version check";
    case Id::Abort: return "an abort";
    case Id::Launch: return "a launch";
    case Id::Read: return "a read";
    default: return "a write";
    }
}

std::string refusal(int error) {
    switch (error) {
    case EAGAIN:  // we never have enough commands under way to fill a queue
        return "the firmware has stopped taking commands";
    case EUCLEAN: return "the card is being reset";
    case ENODEV: return "the card is gone";
    default: return "the driver failed: " + std::generic_category().message(error);
    }
}

int pop_into(Port& port, Bytes buffer) {
    protocol::Pop request = {buffer.data(), static_cast<uint16_t>(buffer.size()), 0};
    return port.control(protocol::kPop, &request);
}

}  // namespace

Exchange::Exchange(std::string name, Port& port) : name_(std::move(name)), port_(port) {
    std::array<std::byte, protocol::kMostReplyBytes> buffer;
    int leftovers = 0;
    while (leftovers < kMostLeftovers && pop_into(port_, buffer) > 0) {
        ++leftovers;
    }
}

void Exchange::expect_order() {
    const std::scoped_lock lock(mutex_);
    strict_ = true;
}

uint16_t Exchange::take_tag(Id command) {
    const std::scoped_lock lock(mutex_);
    throw_if_broken();
    // Tags wrap around while a long launch holds its own.
    do {
        ++last_tag_;
    } while (!pending_.try_emplace(last_tag_, Pending{command}).second);
    return last_tag_;
}

void Exchange::push(protocol::Push request) {
    if (const int result = port_.control(protocol::kPush, &request); result < 0) {
        const std::scoped_lock lock(mutex_);
        break_off(refusal(-result));
        throw_if_broken();
    }
}

Reply Exchange::await(uint16_t tag, Limit limit) {
    std::unique_lock lock(mutex_);
    const Pending& pending = pending_.at(tag);
    // The limit runs out in two halves, so that a process which was suspended is not taken for a silent card.
    const auto half = limit.value_or(std::chrono::milliseconds(0)) / 2;
    Clock::time_point deadline = Clock::now() + half;
    bool second_half = false;
    while (!pending.reply) {
        throw_if_broken();
        const Clock::time_point now = Clock::now();
        if (limit && now >= deadline) {
            if (std::exchange(second_half, true)) {
                break_off(fmt::format("no reply to {} came in {} ms", name_of(pending.command), limit->count()));
            }
            deadline = now + half;
        } else if (polling_ && limit) {
            changed_.wait_until(lock, deadline);
        } else if (polling_) {
            changed_.wait(lock);
        } else if (!pop()) {
            polling_ = true;
            lock.unlock();
            port_.poll(limit ? Limit(std::chrono::ceil<std::chrono::milliseconds>(deadline - now)) : std::nullopt);
            lock.lock();
            polling_ = false;
            changed_.notify_all();
        }
    }
    const Reply reply = *pending.reply;
    pending_.erase(tag);
    return reply;
}

/// Returns false if there was nothing to pop.
bool Exchange::pop() {
    std::array<std::byte, protocol::kMostReplyBytes> buffer;
    const int size = pop_into(port_, buffer);
    if (size == -EAGAIN) {
        return false;
    }
    if (size < 0) {
        break_off(refusal(-size));
        return true;
    }
    try {
        deliver(parse_reply(ConstBytes(buffer).first(std::min<size_t>(size, buffer.size()))));
    } catch (const Error& error) {
        if (strict_) {
            break_off(error.what());
        }
    }
    return true;
}

void Exchange::deliver(const Reply& reply) {
    using Kind = protocol::FirmwareError::Kind;
    if (reply.id == Id::TraceFull) {
        return;
    }
    if (reply.id == Id::FirmwareError) {
        switch (static_cast<Kind>(reply.status)) {
        case Kind::UnsupportedCommand: throw Error("the firmware does not know one of our commands");
        case Kind::Exception: alarm_ = "the firmware of a hart has crashed"; return;
        case Kind::Hang: alarm_ = "some harts no longer answer the firmware"; return;
        }
        throw Error("the firmware reported the unknown error {}", reply.status);
    }
    const auto found = pending_.find(reply.tag);
    if (found == pending_.end() || found->second.reply) {
        throw Error("the firmware sent a reply with the tag {}, which no command is waiting for", reply.tag);
    }
    Pending& pending = found->second;
    if (static_cast<uint16_t>(reply.id) != static_cast<uint16_t>(pending.command) + 1) {
        throw Error("the firmware answered {} with a reply of the wrong kind, {}", name_of(pending.command),
                    static_cast<uint16_t>(reply.id));
    }
    pending.reply = reply;
    changed_.notify_all();
}

void Exchange::give_up(std::string_view reason) {
    const std::scoped_lock lock(mutex_);
    break_off(reason);
}

void Exchange::break_off(std::string_view reason) {
    if (failure_.empty()) {
        failure_ = fmt::format("{}: {}; {}", name_, reason, kResetAdvice);
        port_.interrupt();
        changed_.notify_all();
    }
}

void Exchange::throw_if_broken() const {
    if (!failure_.empty()) {
        throw Error("{}", failure_);
    }
}

bool Exchange::is_broken() const {
    const std::scoped_lock lock(mutex_);
    return !failure_.empty();
}

std::string Exchange::alarm() const {
    const std::scoped_lock lock(mutex_);
    return alarm_;
}

}  // namespace npu::et
