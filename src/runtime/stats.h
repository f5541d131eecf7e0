// Counts of what a device did, which GGML_NPU_STATS writes out.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace npu {

using Counter = std::atomic<uint64_t>;

/// Counts by name. A counter stays at its address, so a program looks it up only once.
class NamedCounters {
public:
    Counter& operator[](std::string_view name);

    /// Those that are not zero.
    [[nodiscard]] std::map<std::string, uint64_t> snapshot() const;

private:
    mutable std::mutex mutex_;
    std::map<std::string, Counter, std::less<>> counters_;
};

struct Stats {
    Counter submissions;
    Counter commands;  // after fusion
    Counter bytes_in;
    Counter bytes_out;
    Counter bytes_sent;  // straight to another device
    Counter bytes_packed;
    Counter programs_built;
    Counter programs_patched;
    Counter programs_replayed;
    Counter replay_nanoseconds;  // of the submitting thread
    Counter device_nanoseconds;  // of the runs, by the device's own clock
    Counter direct_reductions;   // all-reduces that the devices did among themselves
    Counter reduction_retries;   // runs of those that ended because a peer was late
    Counter faults;
    Counter resets;
    NamedCounters ops;
    NamedCounters fallback_ops;
    NamedCounters refused_ops;
};

}  // namespace npu
