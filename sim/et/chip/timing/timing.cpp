// The minion's part of the timing model.
#include "sim/et/chip/timing/timing.h"

namespace npu::sim::et {
namespace {

void hold_until(Ticks& time, Ticks until) {
    time = std::max(time, until);
}

/// What a store or an atomic past the L1 takes beyond a load.
Ticks excess(Path path, Access access) {
    const bool local = path == Path::Local;
    switch (access) {
    case Access::Store: return local ? cost::local_store : cost::global_store;
    case Access::Atomic: return local ? cost::local_atomic : cost::global_atomic;
    default: return 0;
    }
}

CacheSet& l1_set(HartClock& clock, LineNumber line) {
    return clock.l1[line % clock.l1.size()];
}

}  // namespace

Ticks Timing::finish(const Hart& hart) {
    const HartClock& clock = clock_of(hart);
    return std::max({clock.time, clock.memory_done, std::ranges::max(clock.done)});
}

void Timing::keep_in_l1(const Hart& hart, LineNumber line, bool dirty, Ticks start, Ticks ready) {
    if (const CachedLine victim = l1_set(clock_of(hart), line).insert(line, dirty, ready); victim.dirty) {
        hierarchy_.write_to_l2(hart.shire(), victim.tag - 1, start);
    }
}

/// The hart stops until a miss handler is free.
Ticks Timing::miss(const Hart& hart, LineNumber line, Path path, Access access) {
    HartClock& clock = clock_of(hart);
    Ticks& handler = *std::ranges::min_element(minion_of(hart).handlers);
    const Ticks start = std::max(clock.issued, handler);
    const bool writes = access != Access::Load;
    hold_until(clock.time, start);
    if (path == Path::Cached) {
        handler = hierarchy_.through_l2(hart.shire(), line, start, false);
        keep_in_l1(hart, line, writes, start, handler);
        return handler;
    }
    Ticks ready = path == Path::Local ? hierarchy_.through_l2(hart.shire(), line, start, writes)
                                      : hierarchy_.past_l2(hart.shire(), line, start, writes);
    ready += excess(path, access) + (clock.gathers ? cost::element_past_l1 : 0);
    if (access == Access::Atomic) {
        AtomicSlot& slot = atomics_[line % atomic_slots];
        hold_until(ready, slot.line == line ? slot.done + cost::atomic_service : 0);
        slot = {line, ready};
    }
    return handler = ready;
}

void Timing::access(const Hart& hart, LineNumber line, Path path, Access access) {
    HartClock& clock = clock_of(hart);
    CachedLine* hit = path == Path::Cached ? l1_set(clock, line).find(line) : nullptr;
    if (hit != nullptr && access == Access::Store) {
        hit->dirty = true;
    }
    const Ticks ready = hit != nullptr ? hit->ready : miss(hart, line, path, access);
    hold_until(clock.result, ready);
    hold_until(clock.memory_done, ready);
}

void Timing::fence(const Hart& hart) {
    HartClock& clock = clock_of(hart);
    hold_until(clock.time, clock.memory_done);
}

void Timing::wait(const Hart& hart, Event event) {
    HartClock& clock = clock_of(hart);
    hold_until(clock.time, done(hart, event));
    // The other hart's vector instructions may yet delay the operation, if it is the engine's last.
    const Ticks last = std::max(done(hart, Event::Product), done(hart, Event::Quant));
    clock.awaits_lanes = (event == Event::Product || event == Event::Quant) && done(hart, event) == last;
}

/// The hart stops until the queue has sent off the lines of the operation before.
template <class Operation>
void Timing::queue_cache_op(const Hart& hart, const LineList& lines, Event event, Operation operation) {
    MinionClock& minion = minion_of(hart);
    Ticks time = std::max(clock_of(hart).issued, minion.cache_queue_free);
    hold_until(clock_of(hart).time, time);
    for (const LineNumber line : lines) {
        Ticks& slot = minion.cache_ops.oldest();
        time = std::max(time, slot) + cost::cache_op_line;
        slot = operation(line, time);
        hold_until(done(hart, event), slot);
    }
    minion.cache_queue_free = time;
}

void Timing::prefetch(const Hart& hart, const LineList& lines, Level level, Event event) {
    queue_cache_op(hart, lines, event, [&](LineNumber line, Ticks start) {
        if (level == Level::L3) {
            return hierarchy_.past_l2(hart.shire(), line, start, false);
        }
        if (level == Level::L2) {
            return hierarchy_.through_l2(hart.shire(), line, start, false);
        }
        if (l1_set(clock_of(hart), line).find(line) != nullptr) {
            return start;
        }
        // A prefetch into the L1 needs a miss handler, as a load does.
        Ticks& handler = *std::ranges::min_element(minion_of(hart).handlers);
        handler = hierarchy_.through_l2(hart.shire(), line, std::max(start, handler), false);
        keep_in_l1(hart, line, false, start, handler);
        return handler;
    });
}

void Timing::evict(const Hart& hart, const LineList& lines, Level level, bool keep_copy) {
    queue_cache_op(hart, lines, Event::CacheOp, [&](LineNumber line, Ticks start) {
        Ticks end = start + cost::l1_latency;
        if (CachedLine* hit = l1_set(clock_of(hart), line).find(line)) {
            end = hit->dirty ? hierarchy_.write_to_l2(hart.shire(), line, start) : end;
            *hit = {keep_copy ? hit->tag : 0, false, hit->ready};
        }
        return level >= Level::L3 ? std::max(end, hierarchy_.evict(hart.shire(), line, start, level, keep_copy)) : end;
    });
}

void Timing::fill_scratchpad(const Hart& hart, const LineList& lines, uint32_t first_line, Event event) {
    LineNumber target = first_scratchpad_line + hart.shire() * lines_per_scratchpad_stride + first_line % bank_count;
    queue_cache_op(hart, lines, event, [&](LineNumber line, Ticks start) {
        return std::max(hierarchy_.past_l2(hart.shire(), line, start, false),
                        hierarchy_.write_to_l2(hart.shire(), target++, start));
    });
}

Ticks Timing::transfer(const Hart& hart, const LineList& lines, InFlight<cost::tensor_transfers>& slots, Ticks start) {
    constexpr Ticks dram_trip = cost::dram_latency - cost::tensor_load_saving;
    Ticks end = start;
    for (const LineNumber line : lines) {
        Ticks& slot = slots.oldest();
        hold_until(start, slot);
        const Ticks ready = hierarchy_.through_l2(hart.shire(), line, start, false) - cost::tensor_load_saving;
        // The measured rate from DRAM is higher than four trips at a time would give.
        slot = ready - start >= dram_trip ? ready - (dram_trip - cost::longest_tensor_transfer) : ready;
        hold_until(end, slot);
    }
    return end;
}

void Timing::load_tensor(const Hart& hart, const LineList& lines, Event event) {
    HartClock& clock = clock_of(hart);
    hold_until(clock.time, done(hart, event));
    done(hart, event) = transfer(hart, lines, minion_of(hart).loads, std::max(clock.issued, done(hart, event)));
}

/// The stream's buffer holds few lines, so it runs only one trip ahead of the product that reads it.
void Timing::stream(const Hart& hart, const LineList& lines) {
    MinionClock& minion = minion_of(hart);
    const Ticks start = std::max(clock_of(hart).issued + cost::l2_latency, minion.product_done) - cost::l2_latency;
    minion.stream_done = transfer(hart, lines, minion.streams, start);
}

/// The hart stops until the last operation of this kind is over. The engine takes its operations in order.
Ticks Timing::start_on_engine(const Hart& hart, Event event) {
    HartClock& clock = clock_of(hart);
    hold_until(clock.time, done(hart, event));
    return std::max(clock.issued, minion_of(hart).engine_free);
}

void Timing::multiply(const Hart& hart, const ProductShape& shape) {
    MinionClock& minion = minion_of(hart);
    const bool integer = shape.type == ProductType::Int8;
    const uint32_t registers = shape.columns > lane_count ? 2 * shape.rows : shape.rows;
    const uint32_t pass = integer ? shape.rows : std::max(registers, cost::shortest_float_pass);
    // The int8 sums of the last pass leave at one register a cycle.
    const uint32_t work = pass * shape.depth + (integer && shape.to_registers ? registers - shape.rows : 0);
    Ticks end = start_on_engine(hart, Event::Product) + work * ticks_per_cycle;
    end += integer ? cost::integer_product_start : cost::float_product_start;
    if (shape.streamed) {
        hold_until(end, minion.stream_done + pass * ticks_per_cycle);
    } else {
        end += shape.depth * (integer ? cost::integer_line_of_b : cost::float_line_of_b);
    }
    done(hart, Event::Product) = minion.product_done = minion.engine_free = end;
    minion.lanes_free = integer ? minion.lanes_free : end;
}

void Timing::quantise(const Hart& hart, uint32_t steps, uint32_t registers) {
    MinionClock& minion = minion_of(hart);
    const Ticks work = ticks_per_cycle * steps * std::max(registers, cost::shortest_float_pass);
    done(hart, Event::Quant) = minion.lanes_free = minion.engine_free =
        start_on_engine(hart, Event::Quant) + cost::quant_start + work;
}

void Timing::store_tensor(const Hart& hart, const LineList& lines) {
    MinionClock& minion = minion_of(hart);
    Ticks time = start_on_engine(hart, Event::Store);
    for (const LineNumber line : lines) {
        time += cost::stored_line;
        hold_until(done(hart, Event::Store), hierarchy_.write_past_l2(hart.shire(), line, time));
    }
    minion.engine_free = time;
}

void Timing::offer_exchange(const Hart& hart) {
    done(hart, Event::Reduce) = start_on_engine(hart, Event::Reduce);
}

void Timing::exchange(const Hart& sender, const Hart& receiver, uint32_t registers) {
    const Ticks trip = sender.shire() == receiver.shire() ? cost::local_exchange : cost::remote_exchange;
    const Ticks end = std::max(done(sender, Event::Reduce), done(receiver, Event::Reduce)) + trip +
                      (registers - 1) * cost::exchanged_register;
    for (const Hart* hart : {&sender, &receiver}) {
        done(*hart, Event::Reduce) = minion_of(*hart).engine_free = end;
    }
}

void Timing::join_barrier(const Hart& hart, uint32_t index) {
    HartClock& clock = clock_of(hart);
    BarrierUnit& unit = barriers_[hart.shire()];
    hold_until(unit.last_arrival[index], unit.port.book(clock.issued, cost::barrier_service));
    clock.time = clock.result = unit.last_arrival[index] + cost::barrier_latency;
}

Ticks Timing::reach_register(const Hart& hart, uint32_t shire) {
    HartClock& clock = clock_of(hart);
    const bool local = shire == hart.shire();
    const Ticks start = std::max(clock.issued, clock.register_free);
    hold_until(clock.time, start);
    clock.result = clock.register_free = start + (local ? cost::local_register : cost::remote_register);
    hold_until(clock.memory_done, clock.result);
    return start + (local ? cost::local_credit : cost::remote_credit);
}

void Timing::give_credit(const Hart& receiver, uint32_t counter, Ticks arrival) {
    HartClock& clock = clock_of(receiver);
    clock.credit_arrivals[counter][clock.credits_given[counter]++ % HartClock::remembered_credits] = arrival;
}

void Timing::take_credit(const Hart& hart, uint32_t counter) {
    HartClock& clock = clock_of(hart);
    const uint32_t number = clock.credits_taken[counter]++;
    if (clock.credits_given[counter] - number <= HartClock::remembered_credits) {
        hold_until(clock.time, clock.credit_arrivals[counter][number % HartClock::remembered_credits]);
    }
}

void Timing::call_firmware(const Hart& hart) {
    HartClock& clock = clock_of(hart);
    clock.bank_walk_start = clock.time += cost::firmware_call;
}

void Timing::evict_l1(const Hart& hart) {
    HartClock& caller = clock_of(hart);
    const Ticks start = caller.time;
    for (HartClock& clock : minion_of(hart).harts) {
        for (CacheSet& set : clock.l1) {
            for (CachedLine& line : set.ways) {
                hold_until(caller.time, line.dirty ? hierarchy_.write_to_l2(hart.shire(), line.tag - 1, start) : 0);
                line = {};
            }
        }
    }
}

void Timing::command_bank(const Hart& hart, uint32_t shire, uint32_t bank, BankCommand command) {
    HartClock& clock = clock_of(hart);
    if (command == BankCommand::FlushL2 || command == BankCommand::EvictL2) {
        hold_until(clock.time,
                   hierarchy_.empty_bank(shire, bank, clock.bank_walk_start, command == BankCommand::FlushL2));
    } else if (command != BankCommand::DrainStores) {
        clock.time += 2 * cost::bank_walk;  // A shire's slice of the L3 is twice its L2.
    }
}

}  // namespace npu::sim::et
