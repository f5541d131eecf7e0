// The simulated board behind a tap, which records what the driver does at the registers and sets each job's pace.
//
// Its clock moves only when the driver waits, so a job of a minute takes no time. A job is known by its mark, the first
// byte of its region 0. The tap plays a busy NPU for as long as that mark's pace says, and then starts the model.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "targets/ethosu/driver/simulated_board.h"

namespace npu::ethosu::test {

using std::chrono::milliseconds;

/// From Vela's ethos_u{65,85}_interface.hpp, and apart from the driver's own table so as to check it.
enum Register : uint32_t {
    kStatus = 0x04,
    kCommand = 0x08,
    kReset = 0x0c,
    kQueueBase = 0x10,
    kQueueRead = 0x18,
    kQueueSize = 0x20,
    kProtection = 0x24,
    kConfig = 0x28,
    kRegionConfig = 0x3c,
    kRegionBases = 0x80,
};

struct Pace {
    milliseconds length{0};
    milliseconds step{0};  // between moves of QREAD, or 0 for none
    uint32_t first_position = 0;
    uint32_t status = 1;  // running
};

/// What a test shares with the board. The driver's thread changes it, so a test looks only once its jobs have ended,
/// or else through the methods.
struct Tap {
    // Set by the test.
    std::map<int, Pace> paces;
    std::optional<uint32_t> config;
    bool is_stuck_in_reset = false;
    bool stays_secure = false;
    std::function<void(int mark)> on_start;  // on the driver's thread

    std::vector<std::string> events;  // "on", "off", "reset" and "run"
    std::vector<int> marks;
    std::map<uint32_t, uint32_t> at_start;  // the registers written between the last reset and the last start
    milliseconds time{0};
    Window dram;
    Window sram;

    /// While held, a job that has started does not end, and the clock stands still.
    void hold(bool should_hold) {
        const std::scoped_lock lock(mutex);
        is_held = should_hold;
        changed.notify_all();
    }

    /// Returns all the events, once that one has come so many times.
    std::vector<std::string> wait_for(const std::string& event, int times) {
        std::unique_lock lock(mutex);
        changed.wait_for(lock, std::chrono::seconds(60), [&] { return std::ranges::count(events, event) >= times; });
        return events;
    }

    void record(const char* event) {
        const std::scoped_lock lock(mutex);
        events.emplace_back(event);
        changed.notify_all();
    }

    std::mutex mutex;
    std::condition_variable changed;
    bool is_held = false;
};

class TappedBoard final : public Board {
public:
    TappedBoard(Tap& tap, const Settings& settings) : tap_(tap), board_(open_simulated_board(settings)) {
        tap.dram = board_->dram();
        tap.sram = board_->sram();
    }

    void set_power(bool is_on) override {
        board_->set_power(is_on);
        tap_.record(is_on ? "on" : "off");
    }

    uint32_t read(uint32_t offset) override {
        const uint32_t value = board_->read(offset);
        if (offset == kStatus && tap_.is_stuck_in_reset) {
            tap_.time += milliseconds(100);
            return 8;
        }
        if (offset == kStatus && pace_) {
            return pace_->status;
        }
        if (offset == kQueueRead && pace_) {
            const auto steps = pace_->step.count() == 0 ? 0 : (tap_.time - start_) / pace_->step;
            return pace_->first_position + 4 * static_cast<uint32_t>(steps);
        }
        if (offset == kProtection && tap_.stays_secure) {
            return 0;
        }
        return offset == kConfig ? tap_.config.value_or(value) : value;
    }

    void write(uint32_t offset, uint32_t value) override {
        written_[offset] = value;
        if (offset == kCommand && (value & 1) != 0) {
            start();
            return;
        }
        if (offset == kReset) {
            written_ = {{offset, value}};
            pace_.reset();
            tap_.record("reset");
        }
        board_->write(offset, value);
    }

    bool wait_for_interrupt(milliseconds time) override {
        {
            std::unique_lock lock(tap_.mutex);
            tap_.changed.wait_for(lock, std::chrono::seconds(60), [&] { return !tap_.is_held; });
        }
        if (pace_) {
            const milliseconds left = start_ + pace_->length - tap_.time;
            tap_.time += std::min(time, left);
            if (left > time) {
                return false;
            }
            pace_.reset();
            board_->write(kCommand, 1);
        }
        return board_->wait_for_interrupt(std::chrono::seconds(60));
    }

    [[nodiscard]] Window dram() const override { return board_->dram(); }
    [[nodiscard]] Window sram() const override { return board_->sram(); }
    [[nodiscard]] std::string fault() const override { return board_->fault(); }
    [[nodiscard]] std::chrono::steady_clock::time_point now() const override {
        return std::chrono::steady_clock::time_point(tap_.time);
    }

private:
    void start() {
        const uint64_t base = uint64_t{written_[kRegionBases + 4]} << 32 | written_[kRegionBases];
        const int mark = std::to_integer<int>(dram().bytes[base - dram().address]);
        pace_ = tap_.paces[mark];
        start_ = tap_.time;
        tap_.marks.push_back(mark);
        tap_.at_start = written_;
        if (tap_.on_start) {
            tap_.on_start(mark);
        }
        tap_.record("run");
    }

    Tap& tap_;
    std::unique_ptr<Board> board_;
    std::map<uint32_t, uint32_t> written_;
    std::optional<Pace> pace_;  // while the tap plays the NPU
    milliseconds start_{0};
};

}  // namespace npu::ethosu::test
