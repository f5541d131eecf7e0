// Resets a device that has stopped, and spares one that is slow but moving.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "runtime/execution/clock.h"

namespace npu {

class Watchdog {
public:
    /// How often a running device is looked at. An idle one is not looked at.
    static constexpr std::chrono::milliseconds kTick{100};

    /// `reset` must not throw.
    Watchdog(Clock& clock, std::chrono::milliseconds timeout, std::function<uint64_t()> progress,
             std::function<void()> reset);

    void arm();

    /// Returns whether the device was reset since `arm`. A reset that has begun is over when this returns.
    bool disarm();

private:
    void watch(const std::stop_token& stop);
    bool has_moved(uint64_t& last) const noexcept;

    Clock& clock_;
    std::chrono::milliseconds timeout_;
    std::function<uint64_t()> progress_;
    std::function<void()> reset_;

    std::mutex mutex_;
    std::condition_variable_any armed_again_;
    uint64_t runs_ = 0;
    bool armed_ = false;
    bool fired_ = false;
    std::jthread thread_;
};

}  // namespace npu
