// The time that the watchdog lives by. Tests supply a clock that they move by hand.
#pragma once

#include <chrono>
#include <stop_token>

namespace npu {

class Clock {
public:
    Clock() = default;
    Clock(const Clock&) = delete;
    Clock& operator=(const Clock&) = delete;
    virtual ~Clock() = default;

    /// Returns early on a request to stop.
    virtual void sleep(std::chrono::milliseconds time, const std::stop_token& stop) = 0;
};

Clock& real_clock();

}  // namespace npu
