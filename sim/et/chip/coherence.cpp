// The rules of the memory checker.
#include "sim/et/chip/coherence.h"

#include <algorithm>
#include <bit>

#include "sim/et/chip/engine.h"
#include "sim/et/chip/fault.h"

namespace npu::sim::et {
namespace {

constexpr uint32_t nobody = hart_count;

uint64_t bit_of(uint32_t hart) {
    return uint64_t{1} << (hart % harts_per_shire);
}

/// Serials wrap around.
bool is_after(uint32_t serial, uint32_t other) {
    return static_cast<int32_t>(serial - other) > 0;
}

const char* fault_of(Access access) {
    return access == Access::Load ? "stale read" : "two writers of the line";
}

void forget(Hart& hart, LineNumber line) {
    hart.checked[line % Hart::checked_lines] = {};
}

uint32_t wait_slot(Event event) {
    return event == Event::Store ? 2 : static_cast<uint32_t>(event) - static_cast<uint32_t>(Event::Fill0);
}

}  // namespace

void Coherence::start() {
    if (clock_ > INT32_MAX) {
        lines_.zero();
        clock_ = last_l2_eviction_ = 0;
        l1_evicted_ = {};
        last_l1_eviction_ = {};
        banks_ = {};
    }
    launch_start_ = ++clock_;
    holders_.resize(1);
    serial_ = 0;
    waited_ = {};
}

void Coherence::object(const Place& place, const char* text, const char* kind, uint32_t other) const {
    if (strict_) {
        violation(place.address, "{} at {:#x}: {}", kind, place.address, fmt::format(fmt::runtime(text), other));
    }
}

void Coherence::catch_up(Line& line, LineNumber number) {
    const uint32_t since = line.stamp;
    line.stamp = clock_;
    if (line.reader != 0 && l1_evicted_[(line.reader - 1) / 2] > since) {
        line.reader = 0;
    }

    const uint32_t minion = line.writer / 2;
    const uint32_t shire = minion / minions_per_shire;
    const Bank& bank = banks_[shire][number % bank_count];
    uint32_t kept = 0;
    if (line.state == State::InL1) {
        if (bank.passed_on[minion % minions_per_shire] > since) {
            line.state = State::Clean;
        } else {
            kept = 1U << shire;
            if (l1_evicted_[minion] > since) {
                line.state = in_scratchpad(number) ? State::Clean : State::InL2;
            }
        }
    } else if ((line.state == State::InL2 && bank.cleaned > since) ||
               (line.state == State::Coalescing && bank.drained > since)) {
        line.state = State::Clean;
    }

    if (last_l2_eviction_ > since) {
        for (uint32_t rest = line.in_l2 & ~kept; rest != 0; rest &= rest - 1) {
            if (banks_[std::countr_zero(rest)][number % bank_count].evicted > since) {
                line.in_l2 &= ~(rest & -rest);
            }
        }
        line.stale_l2 &= line.in_l2;
    }
}

void Coherence::catch_up(Holders& holders) {
    if (last_l1_eviction_[holders.shire] > holders.stamp) {
        uint64_t gone = 0;
        for (uint64_t rest = holders.fresh | holders.stale; rest != 0; rest &= rest - 1) {
            if (l1_evicted_[holders.shire * minions_per_shire + std::countr_zero(rest) / 2] > holders.stamp) {
                gone |= rest & -rest;
            }
        }
        holders.fresh &= ~gone;
        holders.stale &= ~gone;
    }
    holders.stamp = clock_;
}

Coherence::Holders& Coherence::holders_in(Line& line, uint32_t shire) {
    uint32_t* link = &line.holders;
    for (uint32_t rest = shire; *link != 0; rest /= 2) {
        Holders& holders = holders_[*link];
        if (holders.shire == shire) {
            catch_up(holders);
            return holders;
        }
        link = &holders.children[rest % 2];
    }
    const auto index = static_cast<uint32_t>(holders_.size());
    *link = index;
    return holders_.emplace_back(Holders{0, 0, clock_, shire, {}});
}

/// Moves the sole reader into the tree.
void Coherence::share(Line& line) {
    if (line.reader != 0) {
        const uint32_t reader = line.reader - 1U;
        holders_in(line, reader / harts_per_shire).fresh |= bit_of(reader);
        line.any_fresh_holder = 1;
        line.reader = 0;
    }
}

void Coherence::hold(const Hart& hart, const Place& place, Line& line, Access access) {
    if (line.holders == 0 && (line.reader == 0 || line.reader == hart.id + 1)) {
        line.reader = hart.id + 1;
        return;
    }
    share(line);
    Holders& holders = holders_in(line, hart.shire());
    if ((holders.stale & bit_of(hart.id)) != 0) {
        object(place, "this hart's L1 may hold a copy from before hart {} wrote the line", fault_of(access),
               line.writer);
    }
    holders.fresh |= bit_of(hart.id);
    line.any_fresh_holder = 1;
}

void Coherence::outdate_l1_copies(Line& line, LineNumber number, uint32_t except) {
    if (line.reader != except + 1) {
        share(line);
    }
    if (line.any_fresh_holder == 0) {
        return;
    }
    line.any_fresh_holder = except == nobody ? 0 : 1;
    std::array<uint32_t, shire_count> queue;
    queue[0] = line.holders;
    for (uint32_t count = 1; count != 0;) {
        Holders& holders = holders_[queue[--count]];
        catch_up(holders);
        const uint64_t outdated = holders.fresh & ~(except / harts_per_shire == holders.shire ? bit_of(except) : 0);
        holders.fresh &= ~outdated;
        holders.stale |= outdated;
        for (uint64_t rest = outdated; rest != 0; rest &= rest - 1) {
            forget(engine_.hart(holders.shire * harts_per_shire + std::countr_zero(rest)), number);
        }
        for (const uint32_t child : holders.children) {
            if (child != 0) {
                queue[count++] = child;
            }
        }
    }
}

void Coherence::require_visible(const Hart& hart, const Place& place, Line& line, Path path, Access access) {
    const uint32_t writer = line.writer;
    const char* kind = fault_of(access);
    switch (line.state) {
    case State::Clean: break;
    case State::InL1:
        if (path != Path::Cached || writer != hart.id) {
            object(place, "hart {} wrote the line, and has not evicted it from its L1", kind, writer);
        }
        break;
    case State::InL2:
        if (path == Path::Global || writer / harts_per_shire != hart.shire()) {
            object(place, "hart {} wrote the line, and it has not left that shire's L2", kind, writer);
        }
        break;
    case State::Coalescing:
        object(place, "hart {}'s tensor store has not been drained from the coalescing buffer", kind, writer);
        break;
    default:
        if (is_after(line.written, waited_[writer][static_cast<int>(line.state) - static_cast<int>(State::Filling0)])) {
            object(place, "hart {} has not waited for its scratchpad fill or tensor store", "missing wait", writer);
        }
        line.state = State::Clean;
    }
    if (path != Path::Global && field(line.stale_l2, hart.shire(), 1) != 0) {
        object(place, "this shire's L2 may hold a copy from before hart {} wrote the line", kind, writer);
    }
    for (uint32_t i = 0; i < std::min(hart.urgent_evictions, Hart::remembered_evictions); ++i) {
        if (hart.urgent_addresses[i] / line_bytes == place.address / line_bytes) {
            object(place, "hart {} has not waited for its eviction of the line", "missing wait", hart.id);
        }
    }
}

void Coherence::record_write(const Hart& hart, const Place& place, Line& line, Path path) {
    outdate_l1_copies(line, place.line, path == Path::Cached ? hart.id : nobody);
    const bool through_l2 = path != Path::Global && !in_scratchpad(place.line);
    const uint32_t own = through_l2 ? 1U << hart.shire() : 0;
    line.stale_l2 = line.in_l2 & ~own;
    line.in_l2 |= own;
    line.state = through_l2 ? State::InL2 : State::Clean;
    line.writer = hart.id;
    line.written = ++serial_;
}

void Coherence::write(Hart& hart, const Place& place, Path path) {
    Line& line = current(place.line);
    if (line.state != State::Clean || line.stale_l2 != 0 || hart.urgent_evictions != 0) {
        require_visible(hart, place, line, path, Access::Store);
    }
    if (path == Path::Cached) {
        hold(hart, place, line, Access::Store);
    }
    record_write(hart, place, line, path);
    if (path == Path::Cached) {
        line.state = State::InL1;
    }
}

void Coherence::write_later(Hart& hart, const Place& place, Event event) {
    Line& line = current(place.line);
    const auto pending = static_cast<State>(static_cast<uint32_t>(State::Filling0) + wait_slot(event));
    const State state = in_scratchpad(place.line) ? pending : State::Coalescing;
    // Tensor stores may each write a part of one line.
    if (line.state != State::Clean && (event != Event::Store || line.state != state)) {
        require_visible(hart, place, line, Path::Global, Access::Store);
    }
    record_write(hart, place, line, Path::Global);
    line.state = state;
}

void Coherence::prefetch(const Hart& hart, const Place& place, Level level) {
    Line& line = current(place.line);
    const uint32_t own = 1U << hart.shire();
    const bool in_own_caches =
        (line.state == State::InL1 || line.state == State::InL2) && line.writer / harts_per_shire == hart.shire();
    if (level <= Level::L2 && !in_scratchpad(place.line)) {
        line.in_l2 |= own;
        line.stale_l2 |= line.state == State::Clean || in_own_caches ? 0 : own;
    }
    if (level == Level::L1) {
        share(line);
        Holders& holders = holders_in(line, hart.shire());
        const bool old = (line.stale_l2 & own) != 0 || (line.state == State::InL1 && line.writer != hart.id);
        (old ? holders.stale : holders.fresh) |= bit_of(hart.id);
        line.any_fresh_holder = 1;
    }
}

void Coherence::evict(Hart& hart, const Place& place, Level level, bool keep_copy) {
    Line& line = current(place.line);
    const uint32_t own = 1U << hart.shire();
    const bool written_here = line.writer / harts_per_shire == hart.shire();
    bool urgent = false;
    bool dropped = false;
    if (line.state == State::Coalescing && written_here) {
        object(place, "hart {} wrote the line with a tensor store, so it must be drained", "wrong eviction",
               line.writer);
    }
    if (line.state == State::InL1 && line.writer == hart.id) {
        const uint64_t stored_to = hart.checked[place.line % Hart::checked_lines].writable & ~CheckedLine::timed;
        if (stored_to == place.address / line_bytes && !hart.on_stack(place.address)) {
            object(place, "hart {} evicts a line that it has stored to since its last fence", "missing fence", hart.id);
        }
        line.state = in_scratchpad(place.line) ? State::Clean : State::InL2;
        urgent = true;
    }
    forget(hart, place.line);

    if (!keep_copy && line.reader == hart.id + 1) {
        line.reader = 0;
        dropped = true;
    } else if (!keep_copy && line.holders != 0) {
        Holders& holders = holders_in(line, hart.shire());
        urgent = urgent || (holders.stale & bit_of(hart.id)) != 0;
        dropped = (holders.fresh & bit_of(hart.id)) != 0;
        holders.fresh &= ~bit_of(hart.id);
        holders.stale &= ~bit_of(hart.id);
    }

    if (level >= Level::L3 && (line.state != State::InL1 || !written_here)) {
        if (line.state == State::InL2 && written_here) {
            line.state = State::Clean;
            urgent = true;
        }
        if (!keep_copy) {
            urgent = urgent || (line.stale_l2 & own) != 0;
            dropped = dropped || (line.in_l2 & own) != 0;
            line.in_l2 &= ~own;
            line.stale_l2 &= ~own;
        }
    }

    if (urgent) {
        hart.urgent_addresses[hart.urgent_evictions++ % Hart::remembered_evictions] = place.address;
    } else if (dropped) {
        hart.unwaited_eviction = place.address;
    }
}

void Coherence::evict_l1(uint32_t minion) {
    l1_evicted_[minion] = last_l1_eviction_[minion / minions_per_shire] = ++clock_;
    engine_.hart(2 * minion).checked.fill({});
    engine_.hart(2 * minion + 1).checked.fill({});
}

void Coherence::command_bank(uint32_t shire, uint32_t bank, BankCommand command) {
    Bank& times = banks_[shire][bank];
    ++clock_;
    if (command == BankCommand::FlushL2 || command == BankCommand::EvictL2) {
        times.cleaned = clock_;
        std::copy_n(&l1_evicted_[size_t{shire} * minions_per_shire], minions_per_shire, times.passed_on.begin());
    }
    if (command == BankCommand::EvictL2) {
        times.evicted = last_l2_eviction_ = clock_;
    }
    if (command == BankCommand::EvictL2 || command == BankCommand::DrainStores) {
        times.drained = clock_;
    }
}

void Coherence::fence(Hart& hart) {
    for (; hart.writable_slots != 0; hart.writable_slots &= hart.writable_slots - 1) {
        hart.checked[std::countr_zero(hart.writable_slots)].writable = CheckedLine::none;
    }
    hart.unfenced_store = 0;
}

void Coherence::wait(Hart& hart, Event event) {
    if (event == Event::CacheOp) {
        hart.urgent_evictions = 0;
        hart.unwaited_eviction = 0;
    } else if (event == Event::Fill0 || event == Event::Fill1 || event == Event::Store) {
        waited_[hart.id][wait_slot(event)] = serial_;
    }
}

void Coherence::signal(const Hart& hart, bool barrier) const {
    const char* unwaited = "hart {} signals before it has waited for its eviction of the line";
    if (hart.urgent_evictions != 0) {
        object({hart.urgent_addresses[0]}, unwaited, "missing wait", hart.id);
    }
    if (barrier && hart.unwaited_eviction != 0) {
        object({hart.unwaited_eviction}, unwaited, "missing wait", hart.id);
    }
    if (barrier && hart.unfenced_store != 0) {
        object({hart.unfenced_store}, "hart {} joins a barrier while its store may be on its way", "missing fence",
               hart.id);
    }
}

void Coherence::require_unwritten(const Place& place, uint32_t since) {
    const Line& line = current(place.line);
    if (line.written != 0 && is_after(line.written, since)) {
        object(place, "hart {} wrote the line while this hart's tensor load of it was in flight", "overwritten buffer",
               line.writer);
    }
}

}  // namespace npu::sim::et
