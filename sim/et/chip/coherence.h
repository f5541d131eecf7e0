// Follows which caches may hold each line, and objects to any access whose outcome would depend on them.
//
// The data itself is kept once, and is always current. A copy is taken to stay in a cache until it is evicted, and a
// dirty line to be written back at any time. Emptying a whole cache only notes the time: a line catches up with such
// events when it is next touched.
#pragma once

#include <array>
#include <vector>

#include "sim/et/chip/sparse_array.h"
#include "sim/et/chip/state.h"

namespace npu::sim::et {

/// An address as the guest wrote it, with its line and its bytes in the host. `bytes` is null outside memory.
struct Place {
    uint64_t address = 0;
    std::byte* bytes = nullptr;
    LineNumber line = 0;
};

class Coherence {
public:
    Coherence(Engine& engine, bool strict) : engine_(engine), strict_(strict) {}

    /// Empties every cache.
    void start();

    [[nodiscard]] bool untouched(LineNumber line) const { return lines_[line].stamp < launch_start_; }
    void touch(LineNumber line) { current(line); }

    void read(const Hart& hart, const Place& place, Path path) {
        Line& line = current(place.line);
        if (line.state != State::Clean || line.stale_l2 != 0 || hart.urgent_evictions != 0) [[unlikely]] {
            require_visible(hart, place, line, path, Access::Load);
        }
        if (path != Path::Global && !in_scratchpad(place.line)) {
            line.in_l2 |= 1U << hart.shire();
        }
        if (path == Path::Cached) {
            if (line.holders == 0 && (line.reader == 0 || line.reader == hart.id + 1)) {
                line.reader = hart.id + 1;
            } else {
                hold(hart, place, line, Access::Load);
            }
        }
    }

    void write(Hart& hart, const Place& place, Path path);
    /// A write by a tensor store or a scratchpad fill, which nobody may touch before `event` is waited for.
    void write_later(Hart& hart, const Place& place, Event event);
    void prefetch(const Hart& hart, const Place& place, Level level);
    void evict(Hart& hart, const Place& place, Level level, bool keep_copy);

    void evict_l1(uint32_t minion);
    void command_bank(uint32_t shire, uint32_t bank, BankCommand command);

    static void fence(Hart& hart);
    void wait(Hart& hart, Event event);
    /// The hart is about to tell another that it may go on. A barrier promises more than a credit does.
    void signal(const Hart& hart, bool barrier) const;

    /// Counts writes, so that an asynchronous load can tell later whether its lines were overwritten.
    [[nodiscard]] uint32_t serial() const { return serial_; }
    void require_unwritten(const Place& place, uint32_t since);

private:
    /// Where the newest data is. The last four are writes on their way.
    enum class State : uint16_t { Clean, InL1, InL2, Coalescing, Filling0, Filling1, Storing };

    struct Line {
        uint32_t stamp;
        uint32_t in_l2;  ///< A bit a shire.
        uint32_t stale_l2;
        uint32_t holders;  ///< The root of a tree of `Holders`, or 0 while `reader` says all.
        uint32_t written;
        uint16_t reader;  ///< 1 + the only hart with a copy in its L1, or 0.
        uint16_t writer : 11;
        State state : 3;
        uint16_t any_fresh_holder : 1;
    };

    /// The harts of one shire that have a line in their L1. The tree branches on the bits of the shire's number.
    struct Holders {
        uint64_t fresh;
        uint64_t stale;
        uint32_t stamp;
        uint32_t shire;
        uint32_t children[2];
    };

    /// When each bank was last told to do something.
    struct Bank {
        uint32_t evicted;
        uint32_t cleaned;
        uint32_t drained;
        /// For each minion, its last whole eviction that this bank has passed on to the L3.
        std::array<uint32_t, minions_per_shire> passed_on;
    };

    Line& current(LineNumber number) {
        Line& line = lines_[number];
        if (line.stamp < launch_start_) {
            line = Line{};
            line.stamp = clock_;
        } else if (line.stamp != clock_) {
            catch_up(line, number);
        }
        return line;
    }

    void catch_up(Line& line, LineNumber number);
    void catch_up(Holders& holders);
    Holders& holders_in(Line& line, uint32_t shire);
    void share(Line& line);
    void hold(const Hart& hart, const Place& place, Line& line, Access access);
    void outdate_l1_copies(Line& line, LineNumber number, uint32_t except);
    void require_visible(const Hart& hart, const Place& place, Line& line, Path path, Access access);
    void record_write(const Hart& hart, const Place& place, Line& line, Path path);
    void object(const Place& place, const char* text, const char* kind, uint32_t other) const;

    Engine& engine_;
    bool strict_;
    SparseArray<Line> lines_{line_count, Pages::Huge};
    std::vector<Holders> holders_;
    uint32_t clock_ = 0;
    uint32_t launch_start_ = 0;
    uint32_t serial_ = 0;
    uint32_t last_l2_eviction_ = 0;
    std::array<uint32_t, minion_count> l1_evicted_{};
    std::array<uint32_t, shire_count> last_l1_eviction_{};
    std::array<std::array<Bank, bank_count>, shire_count> banks_{};
    /// For each hart and each of the states from `Filling0` on, the serial of its last wait.
    std::array<std::array<uint32_t, 3>, hart_count> waited_{};
};

}  // namespace npu::sim::et
