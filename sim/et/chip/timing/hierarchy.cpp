// The memory system's part of the timing model.
#include "sim/et/chip/timing/hierarchy.h"

#include <algorithm>

namespace npu::sim::et {

Ticks Channel::book(Ticks wanted, Ticks duration) {
    const uint64_t first = wanted / period_ticks;
    uint64_t number = first;
    Period* previous = nullptr;
    while (true) {
        Period& period = periods_[number % period_count];
        if (period.number != static_cast<uint32_t>(number)) {
            period = {static_cast<uint32_t>(number), 0, 0};
        }
        if (period.used < period_ticks) {
            const Ticks start = std::max(wanted, number * period_ticks + period.used);
            const Ticks here = std::min(duration, period_ticks - period.used);
            period.used += here;
            duration -= here;
            if (duration == 0) {
                return start;
            }
        }
        if (previous != nullptr) {
            previous->skip = std::min<uint32_t>(previous->skip + period.skip + 1, period_count);
        }
        previous = previous == nullptr ? &period : nullptr;
        number += period.skip + 1;
    }
}

Ticks Hierarchy::use_bank(uint32_t shire, LineNumber line, Ticks start, bool writes) {
    return state_.banks[shire][line % bank_count].book(start, writes ? cost::bank_write : cost::bank_read);
}

Ticks Hierarchy::use_scratchpad(uint32_t shire, LineNumber line, Ticks start, bool writes, bool over_mesh) {
    const uint32_t home = (line - first_scratchpad_line) / lines_per_scratchpad_stride;
    if (home == shire && !over_mesh) {
        return use_bank(home, line, start, writes) + cost::l2_latency;
    }
    const Ticks sent = state_.slices[home].book(state_.links[shire].book(start, cost::mesh_line), cost::mesh_line);
    return use_bank(home, line, sent, writes) + cost::remote_scratchpad_latency;
}

Ticks Hierarchy::cross_mesh(uint32_t shire, LineNumber line, Ticks start) {
    return state_.slices[line % shire_count].book(state_.links[shire].book(start, cost::mesh_line), cost::mesh_line);
}

void Hierarchy::keep_in_l2(uint32_t shire, LineNumber line, Ticks start, bool dirty, Ticks ready) {
    if (const CachedLine victim = state_.l2[shire][line % l2_sets].insert(line, dirty, ready); victim.dirty) {
        write_past_l2(shire, victim.tag - 1, start);
    }
}

/// Gives the time at which there is room.
Ticks Hierarchy::keep_in_l3(LineNumber line, Ticks start, bool dirty, Ticks ready) {
    return state_.l3[line % l3_sets].insert(line, dirty, ready).dirty ? state_.dram.book(start, cost::dram_line)
                                                                      : start;
}

Ticks Hierarchy::through_l2(uint32_t shire, LineNumber line, Ticks start, bool writes) {
    if (in_scratchpad(line)) {
        return use_scratchpad(shire, line, start, writes, false);
    }
    start = use_bank(shire, line, start, writes);
    if (CachedLine* hit = state_.l2[shire][line % l2_sets].find(line)) {
        hit->dirty = hit->dirty || writes;
        return std::max(start + cost::l2_latency, hit->ready);
    }
    const Ticks ready = past_l2(shire, line, start, false);
    keep_in_l2(shire, line, start, writes, ready);
    return ready;
}

Ticks Hierarchy::past_l2(uint32_t shire, LineNumber line, Ticks start, bool writes) {
    if (in_scratchpad(line)) {
        return use_scratchpad(shire, line, start, writes, true);
    }
    start = cross_mesh(shire, line, start);
    if (CachedLine* hit = state_.l3[line % l3_sets].find(line)) {
        hit->dirty = hit->dirty || writes;
        return std::max(start + cost::l3_latency, hit->ready);
    }
    const Ticks ready = state_.dram.book(start, cost::dram_line) + cost::dram_latency;
    keep_in_l3(line, start, writes, ready);
    return ready;
}

Ticks Hierarchy::write_to_l2(uint32_t shire, LineNumber line, Ticks start) {
    if (in_scratchpad(line)) {
        return use_scratchpad(shire, line, start, true, false);
    }
    start = use_bank(shire, line, start, true);
    if (CachedLine* hit = state_.l2[shire][line % l2_sets].find(line)) {
        hit->dirty = true;
    } else {
        keep_in_l2(shire, line, start, true, start);
    }
    return start + cost::l2_latency;
}

Ticks Hierarchy::write_past_l2(uint32_t shire, LineNumber line, Ticks start) {
    if (in_scratchpad(line)) {
        return use_scratchpad(shire, line, start, true, false);
    }
    start = cross_mesh(shire, line, start);
    if (CachedLine* hit = state_.l3[line % l3_sets].find(line)) {
        hit->dirty = true;
    } else {
        start = keep_in_l3(line, start, true, start);
    }
    return start + cost::l3_latency;
}

void Hierarchy::warm(LineNumber first, uint32_t count) {
    for (LineNumber line = first; line < first + count; ++line) {
        if (state_.l3[line % l3_sets].find(line) == nullptr) {
            keep_in_l3(line, 0, false, 0);
        }
    }
}

Ticks Hierarchy::evict(uint32_t shire, LineNumber line, Ticks start, Level level, bool keep_copy) {
    start = use_bank(shire, line, start, false);
    Ticks done = start + cost::l2_latency;
    if (CachedLine* hit = state_.l2[shire][line % l2_sets].find(line)) {
        const bool dirty = hit->dirty;
        *hit = {keep_copy ? hit->tag : 0, false, hit->ready};
        done = dirty ? write_past_l2(shire, line, start) : done;
    }
    if (level == Level::Memory) {
        start = cross_mesh(shire, line, start);
        done = std::max(done, start + cost::l3_latency);
        if (CachedLine* hit = state_.l3[line % l3_sets].find(line)) {
            done = hit->dirty ? state_.dram.book(start, cost::dram_line) + cost::dram_latency : done;
            *hit = {keep_copy ? hit->tag : 0, false, hit->ready};
        }
    }
    return done;
}

Ticks Hierarchy::empty_bank(uint32_t shire, uint32_t bank, Ticks start, bool keep_copies) {
    Ticks done = start + cost::bank_walk;
    for (uint32_t set = bank; set < l2_sets; set += bank_count) {
        for (CachedLine& line : state_.l2[shire][set].ways) {
            if (line.dirty) {
                done = std::max(done, write_past_l2(shire, line.tag - 1, start + cost::bank_walk * set / l2_sets));
            }
            line = {keep_copies ? line.tag : 0, false, line.ready};
        }
    }
    return done;
}

}  // namespace npu::sim::et
