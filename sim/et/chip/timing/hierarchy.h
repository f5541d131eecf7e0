// When a line arrives: the contents of the L2 and the L3, and the queues for the banks, the mesh and DRAM.
#pragma once

#include <array>

#include "sim/et/chip/hardware.h"
#include "sim/et/chip/sparse_array.h"
#include "sim/et/chip/timing/costs.h"

namespace npu::sim::et {

struct CachedLine {
    uint32_t tag;  ///< 1 + the line's number, or 0.
    bool dirty;
    Ticks ready;
};

/// The ways of one set, from the most recently used on.
class CacheSet {
public:
    /// Null on a miss. A hit counts as a use.
    CachedLine* find(LineNumber line) {
        for (uint32_t way = 0; way < cost::ways; ++way) {
            if (ways[way].tag == line + 1) {
                const CachedLine found = ways[way];
                promote(way, found);
                return ways.data();
            }
        }
        return nullptr;
    }

    /// Gives the line that had to leave.
    CachedLine insert(LineNumber line, bool dirty, Ticks ready) {
        uint32_t way = 0;
        while (way + 1 < cost::ways && ways[way].tag != 0) {
            ++way;
        }
        const CachedLine victim = ways[way];
        promote(way, {line + 1, dirty, ready});
        return victim;
    }

    std::array<CachedLine, cost::ways> ways;

private:
    void promote(uint32_t way, const CachedLine& line) {
        for (uint32_t i = cost::ways - 1; i > 0; --i) {
            ways[i] = ways[i <= way ? i - 1 : i];
        }
        ways[0] = line;
    }
};

/// A resource that serves one request at a time. Requests come only roughly in the order of their times, so it keeps
/// a calendar of short periods, and not just the time at which it is next free.
class Channel {
public:
    /// Gives the time at which the service starts.
    Ticks book(Ticks wanted, Ticks duration);

private:
    static constexpr Ticks period_ticks = cycles(16);
    static constexpr uint32_t period_count = 4096;

    struct Period {
        uint32_t number;
        uint16_t used;
        uint16_t skip;  ///< When it is full: so many periods after it are known to be full too.
    };

    std::array<Period, period_count> periods_;
};

class Hierarchy {
public:
    /// The time at which data that is asked for at `start` can be used, through the shire's L2 or past it.
    Ticks through_l2(uint32_t shire, LineNumber line, Ticks start, bool writes);
    Ticks past_l2(uint32_t shire, LineNumber line, Ticks start, bool writes);

    /// These write a whole line, so nothing is read first. They give the time at which it has arrived.
    Ticks write_to_l2(uint32_t shire, LineNumber line, Ticks start);
    Ticks write_past_l2(uint32_t shire, LineNumber line, Ticks start);

    void warm(LineNumber first, uint32_t count);
    Ticks evict(uint32_t shire, LineNumber line, Ticks start, Level level, bool keep_copy);
    Ticks empty_bank(uint32_t shire, uint32_t bank, Ticks start, bool keep_copies);

private:
    static constexpr uint32_t l2_sets = cost::l2_lines / cost::ways;
    static constexpr uint32_t l3_sets = cost::l3_lines / cost::ways;

    struct State {
        std::array<std::array<CacheSet, l2_sets>, shire_count> l2;
        std::array<CacheSet, l3_sets> l3;
        std::array<std::array<Channel, bank_count>, shire_count> banks;
        std::array<Channel, shire_count> links;
        std::array<Channel, shire_count> slices;
        Channel dram;
    };

    Ticks use_bank(uint32_t shire, LineNumber line, Ticks start, bool writes);
    Ticks use_scratchpad(uint32_t shire, LineNumber line, Ticks start, bool writes, bool over_mesh);
    Ticks cross_mesh(uint32_t shire, LineNumber line, Ticks start);
    void keep_in_l2(uint32_t shire, LineNumber line, Ticks start, bool dirty, Ticks ready);
    Ticks keep_in_l3(LineNumber line, Ticks start, bool dirty, Ticks ready);

    SparseArray<State> storage_{1, Pages::Huge};
    State& state_ = storage_[0];
};

}  // namespace npu::sim::et
