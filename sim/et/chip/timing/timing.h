// The timing model: an in-order pipeline that two harts share, the minion's asynchronous units, and synchronisation.
// The instructions tell it what they did, and it moves their hart's clock.
#pragma once

#include <algorithm>

#include "sim/et/chip/state.h"
#include "sim/et/chip/timing/hierarchy.h"

namespace npu::sim::et {

/// The lines that one tensor or cache operation touches.
class LineList {
public:
    void add(LineNumber line) { lines_[count_++] = line; }
    [[nodiscard]] const LineNumber* begin() const { return lines_.data(); }
    [[nodiscard]] const LineNumber* end() const { return lines_.data() + count_; }

private:
    std::array<LineNumber, 64> lines_;
    uint32_t count_ = 0;
};

struct ProductShape {
    ProductType type;
    uint32_t rows, columns, depth;
    bool streamed, to_registers;
};

/// Requests of which only so many can be under way. Each takes the place of the oldest.
template <uint32_t size>
struct InFlight {
    Ticks& oldest() { return done[next++ % size]; }

    std::array<Ticks, size> done;
    uint32_t next;
};

struct HartClock {
    static constexpr uint32_t remembered_credits = 8;

    Ticks time;    ///< The earliest at which the next instruction can issue.
    Ticks issued;  ///< Of the instruction that is running.
    Ticks result;
    Ticks memory_done;
    Ticks register_free;
    Ticks bank_walk_start;
    bool gathers;
    bool awaits_lanes;
    std::array<Ticks, mask_registers + 1> ready;
    std::array<CacheSet, cost::l1_lines / cost::ways> l1;
    std::array<Ticks, event_count> done;
    std::array<std::array<Ticks, remembered_credits>, 2> credit_arrivals;
    std::array<uint32_t, 2> credits_given, credits_taken;
};

struct MinionClock {
    Ticks slot_free;
    Ticks multiplier_free;
    Ticks engine_free;
    Ticks lanes_free;  ///< The end of a tensor operation that needs the floating-point lanes.
    Ticks product_done;
    Ticks stream_done;
    Ticks cache_queue_free;
    std::array<Ticks, cost::miss_handlers> handlers;
    InFlight<cost::tensor_transfers> loads, streams;
    InFlight<cost::cache_ops_in_flight> cache_ops;
    std::array<HartClock, 2> harts;
};

/// One hart's view of its minion's pipeline.
class Pipeline {
public:
    Pipeline(MinionClock& minion, HartClock& hart) : minion_(minion), hart_(hart) {}

    /// False if the instruction's operands are not there before `until`.
    [[nodiscard]] bool issue(const Op& op, Ticks until) {
        const auto& ready = hart_.ready;
        Ticks time = std::max({hart_.time, ready[op.sources[0]], ready[op.sources[1]], ready[op.sources[2]]});
        if (hart_.awaits_lanes) [[unlikely]] {
            time = std::max(time, minion_.lanes_free);
            hart_.awaits_lanes = time >= until;
        }
        const cost::Instruction& cost = cost::instructions[static_cast<size_t>(op.unit)];
        if (cost.multiplier != 0) {
            time = std::max(time, minion_.multiplier_free);
        }
        if (time >= until) {
            hart_.time = time;
            return false;
        }
        time = std::max(time, minion_.slot_free);
        if (cost.multiplier != 0) {
            minion_.multiplier_free = time + cost.multiplier;
        }
        if (time < minion_.lanes_free && cost.uses_lanes) {
            minion_.lanes_free += ticks_per_cycle;
            minion_.engine_free += ticks_per_cycle;
        }
        hart_.issued = time;
        hart_.result = time + cost.latency;
        hart_.gathers = op.unit == Unit::Gather;
        hart_.time = minion_.slot_free = time + cost.slot;
        return true;
    }

    void retire(const Op& op, bool jumped) {
        hart_.ready[op.target] = hart_.result;
        if (jumped && op.unit == Unit::Branch) {
            hart_.time = minion_.slot_free = hart_.issued + cost::taken_branch;
        }
    }

private:
    MinionClock& minion_;
    HartClock& hart_;
};

/// One for each launch, so the caches start cold.
class Timing {
public:
    [[nodiscard]] Pipeline pipeline(const Hart& hart) { return {minion_of(hart), clock_of(hart)}; }
    [[nodiscard]] Ticks now(const Hart& hart) { return clock_of(hart).time; }
    /// When all that the hart started is over.
    [[nodiscard]] Ticks finish(const Hart& hart);

    void warm(LineNumber first, uint32_t count) { hierarchy_.warm(first, count); }
    void access(const Hart& hart, LineNumber line, Path path, Access access);
    void fence(const Hart& hart);
    void wait(const Hart& hart, Event event);

    void prefetch(const Hart& hart, const LineList& lines, Level level, Event event);
    void evict(const Hart& hart, const LineList& lines, Level level, bool keep_copy);
    void fill_scratchpad(const Hart& hart, const LineList& lines, uint32_t first_line, Event event);

    void load_tensor(const Hart& hart, const LineList& lines, Event event);
    void stream(const Hart& hart, const LineList& lines);
    void multiply(const Hart& hart, const ProductShape& shape);
    void quantise(const Hart& hart, uint32_t steps, uint32_t registers);
    void store_tensor(const Hart& hart, const LineList& lines);
    void offer_exchange(const Hart& hart);
    void exchange(const Hart& sender, const Hart& receiver, uint32_t registers);

    void join_barrier(const Hart& hart, uint32_t index);
    /// An access to a system register of that shire. Gives the time at which a credit sent this way arrives.
    Ticks reach_register(const Hart& hart, uint32_t shire);
    void give_credit(const Hart& receiver, uint32_t counter, Ticks arrival);
    void take_credit(const Hart& hart, uint32_t counter);

    void call_firmware(const Hart& hart);
    void evict_l1(const Hart& hart);
    void command_bank(const Hart& hart, uint32_t shire, uint32_t bank, BankCommand command);

private:
    static constexpr uint32_t atomic_slots = 4096;

    /// The last atomic on a line, which the next one must follow.
    struct AtomicSlot {
        LineNumber line;
        Ticks done;
    };

    struct BarrierUnit {
        Channel port;
        std::array<Ticks, barrier_count> last_arrival;
    };

    MinionClock& minion_of(const Hart& hart) { return minions_[hart.minion()]; }
    HartClock& clock_of(const Hart& hart) { return minion_of(hart).harts[hart.id % 2]; }
    Ticks& done(const Hart& hart, Event event) { return clock_of(hart).done[static_cast<size_t>(event)]; }

    Ticks miss(const Hart& hart, LineNumber line, Path path, Access access);
    void keep_in_l1(const Hart& hart, LineNumber line, bool dirty, Ticks start, Ticks ready);
    Ticks transfer(const Hart& hart, const LineList& lines, InFlight<cost::tensor_transfers>& slots, Ticks start);
    Ticks start_on_engine(const Hart& hart, Event event);
    template <class Operation>
    void queue_cache_op(const Hart& hart, const LineList& lines, Event event, Operation operation);

    Hierarchy hierarchy_;
    SparseArray<MinionClock> minions_{minion_count, Pages::Huge};
    SparseArray<BarrierUnit> barriers_{shire_count};
    SparseArray<AtomicSlot> atomics_{atomic_slots};
};

}  // namespace npu::sim::et
