// Simulated time: what is due when, and the random delays that shuffle it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <vector>

#include "sim/tensix/chip/grid.h"

namespace npu::sim::tensix {

struct Hart;
struct Transfer;

/// What happens next to a transfer.
enum class Step : uint8_t {
    Whole,    ///< All of the following at once, when there are neither delays nor timing.
    Start,    ///< Software has asked for it.
    Accept,   ///< Its command buffer is free again.
    Send,     ///< A write's data has left L1.
    Hop,      ///< Its packet's header is at the router `place`.
    Arrive,   ///< Its request is at the tile `place`.
    Serve,    ///< That tile has done what was asked.
    Respond,  ///< The data or the acknowledgement is back.
};

/// Which part of its way a packet is on. A multicast goes to a corner, down the rectangle's edge, and along each row.
enum class Leg : uint8_t { Request, Corner, Edge, Row, Response };

/// Either a RISC-V's turn, or a step of a transfer.
struct Event {
    uint64_t time = 0;
    Hart* hart = nullptr;
    Transfer* transfer = nullptr;
    Step step = Step::Whole;
    Leg leg = Leg::Request;
    Place place = {};
    uint32_t order = 0;
};

class Agenda {
public:
    [[nodiscard]] uint64_t now() const { return now_; }
    [[nodiscard]] bool empty() const { return events_.empty(); }
    [[nodiscard]] uint64_t next_time() const { return events_.top().time; }

    /// Events of one cycle happen in the order in which they were added.
    void add(Event event) {
        event.time = std::max(event.time, now_);
        event.order = order_++;
        events_.push(event);
    }
    Event take() {
        const Event event = events_.top();
        events_.pop();
        now_ = event.time;
        return event;
    }
    /// Nothing may be due before `time`.
    void skip_to(uint64_t time) { now_ = std::max(now_, time); }
    void clear() { events_ = {}; }

private:
    struct Later {
        bool operator()(const Event& a, const Event& b) const {
            return a.time != b.time ? a.time > b.time : static_cast<int32_t>(a.order - b.order) > 0;
        }
    };

    std::priority_queue<Event, std::vector<Event>, Later> events_;
    uint64_t now_ = 0;
    uint32_t order_ = 0;
};

class Delays {
public:
    explicit Delays(uint64_t seed) : on_(seed != 0), state_(seed) {}

    [[nodiscard]] bool on() const { return on_; }

    /// Cycles below 2^bits, each order of magnitude being as likely as any other. 0 without a seed.
    uint64_t draw(uint32_t bits) {
        if (!on_) {
            return 0;
        }
        // Knuth's 64-bit linear congruential generator, of which only the high bits are good.
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return (state_ >> 28) & ((uint64_t{1} << (state_ >> 52) % (bits + 1)) - 1);
    }

private:
    bool on_;
    uint64_t state_;
};

}  // namespace npu::sim::tensix
