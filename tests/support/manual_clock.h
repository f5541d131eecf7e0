// A clock that stands still until a test moves it.
#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>

#include "runtime/execution/clock.h"

namespace npu::test {

/// For one sleeper, such as a watchdog.
class ManualClock final : public Clock {
public:
    void sleep(std::chrono::milliseconds time, const std::stop_token& stop) override {
        std::unique_lock lock(mutex_);
        alarm_ = time;
        changed_.notify_all();
        changed_.wait(lock, stop, [&] { return alarm_.count() == 0; });
    }

    /// Moves on to the sleeper's alarm, once there is one, and waits until it sleeps again. It must have work to watch.
    void tick() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return alarm_.count() != 0; });
        now_ += std::exchange(alarm_, {});
        changed_.notify_all();
        changed_.wait(lock, [&] { return alarm_.count() != 0; });
    }

    std::chrono::milliseconds now() {
        const std::scoped_lock lock(mutex_);
        return now_;
    }

private:
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::chrono::milliseconds now_{0};
    std::chrono::milliseconds alarm_{0};
};

}  // namespace npu::test
