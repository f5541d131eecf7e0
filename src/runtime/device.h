// A target with the state that the runtime keeps for it. Buffers, programs and queues share its ownership, so it closes
// when the last of them has gone.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/execution/clock.h"
#include "runtime/execution/watchdog.h"
#include "runtime/settings.h"
#include "runtime/stats.h"
#include "runtime/target.h"
#include "runtime/trace.h"

namespace npu {

class Device {
public:
    Device(std::unique_ptr<Target> target, Settings settings, std::shared_ptr<Trace> trace = nullptr,
           Clock& clock = real_clock());

    [[nodiscard]] const std::string& name() const { return description_.name; }
    [[nodiscard]] const std::string& runs_on() const { return description_.runs_on; }
    [[nodiscard]] const std::string& summary() const { return description_.summary; }
    [[nodiscard]] uint64_t largest_buffer() const { return description_.largest_buffer; }
    [[nodiscard]] const Settings& settings() const { return settings_; }
    [[nodiscard]] Target& target() const { return *target_; }
    /// Null unless GGML_NPU_TRACE is set.
    [[nodiscard]] Trace* trace() const { return trace_.get(); }
    /// Whether a trace gives the times that the target reports.
    [[nodiscard]] bool traces_own_clock() const { return traces_own_clock_; }
    Stats& stats() { return stats_; }

    /// Whether it can run a valid command. No chip has the ops and types that `is_host_only` names.
    [[nodiscard]] bool supports(const Command& command, std::span<const View> views) const;
    /// Why it can't.
    [[nodiscard]] std::string objection(const Command& command, std::span<const View> views) const;

    /// Counts the resets that lost the device's memory. A buffer from an earlier epoch is lost.
    [[nodiscard]] uint64_t memory_epoch() const { return memory_epoch_; }
    [[nodiscard]] AfterReset last_reset() const { return last_reset_; }

    /// Held from binding a program to the end of its run, so that no other context moves its weights meanwhile.
    [[nodiscard]] std::unique_lock<std::mutex> take_turn() { return std::unique_lock(turn_); }

    /// Runs under the watchdog, and resets the device if it breaks. The caller holds the turn.
    Outcome run(Executable& executable, const RunOptions& options);

private:
    void introduce_to_trace();
    void reset() noexcept;

    std::unique_ptr<Target> target_;
    Description description_;
    bool is_chip_;
    Settings settings_;
    std::shared_ptr<Trace> trace_;
    bool traces_own_clock_ = false;
    Stats stats_;
    std::atomic<uint64_t> memory_epoch_ = 0;
    std::atomic<AfterReset> last_reset_ = AfterReset::MemoryKept;
    std::mutex turn_;
    Watchdog watchdog_;
};

std::vector<std::shared_ptr<Device>> open_devices(const Settings& settings);

}  // namespace npu
