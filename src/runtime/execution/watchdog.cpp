// The watchdog's thread.
#include "runtime/execution/watchdog.h"

#include <pthread.h>

#include <utility>

namespace npu {

Watchdog::Watchdog(Clock& clock, std::chrono::milliseconds timeout, std::function<uint64_t()> progress,
                   std::function<void()> reset)
    : clock_(clock), timeout_(timeout), progress_(std::move(progress)), reset_(std::move(reset)) {}

void Watchdog::arm() {
    const std::scoped_lock lock(mutex_);
    if (!thread_.joinable()) {
        thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
    }
    ++runs_;
    armed_ = true;
    armed_again_.notify_one();
}

bool Watchdog::disarm() {
    const std::scoped_lock lock(mutex_);
    armed_ = false;
    return std::exchange(fired_, false);
}

bool Watchdog::has_moved(uint64_t& last) const noexcept {
    try {
        const uint64_t now = progress_();
        return std::exchange(last, now) != now;
    } catch (const std::exception&) {
        return false;  // a device that can't be asked is as good as stopped
    }
}

// It adds up its own ticks and never reads the time, so a process that was suspended is not taken for a hung device.
void Watchdog::watch(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "npu-watchdog");
    uint64_t run = 0;
    uint64_t progress = 0;
    std::chrono::milliseconds still{0};
    std::unique_lock lock(mutex_);
    while (armed_again_.wait(lock, stop, [&] { return armed_; }) && !stop.stop_requested()) {
        const bool is_new_run = std::exchange(run, runs_) != runs_;
        still = has_moved(progress) || is_new_run ? std::chrono::milliseconds(0) : still + kTick;
        if (still >= timeout_) {
            still = {};
            fired_ = true;
            reset_();
        }
        lock.unlock();
        clock_.sleep(kTick, stop);
        lock.lock();
    }
}

}  // namespace npu
