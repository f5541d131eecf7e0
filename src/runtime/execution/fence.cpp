// Waiting and signalling. Each waiter has a condition of its own, so it sleeps through the points before its own.
#include "runtime/execution/fence.h"

#include <algorithm>

namespace npu {
namespace {

/// Beyond so many separate failures, the two oldest merge. An old fence may then read as failed, but never as done.
constexpr size_t kFailuresKept = 64;

}  // namespace

// Reserved at the start, since a signal must not fail for want of memory.
std::vector<Timeline::Failures> Timeline::reserved_failures() {
    std::vector<Failures> failures;
    failures.reserve(kFailuresKept);
    return failures;
}

void Timeline::signal(uint64_t point, bool failed) noexcept {
    const std::scoped_lock lock(mutex_);
    if (failed && !failures_.empty() && failures_.back().last + 1 == point) {
        failures_.back().last = point;
    } else if (failed) {
        if (failures_.size() == kFailuresKept) {
            failures_[1].first = failures_[0].first;
            failures_.erase(failures_.begin());
        }
        failures_.push_back({point, point});
    }
    reached_ = point;
    wake_waiters();
}

void Timeline::close() noexcept {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    wake_waiters();
}

void Timeline::wake_waiters() const {
    for (Waiter* waiter : waiters_) {
        if (has_ended(waiter->point)) {
            waiter->wake.notify_one();
        }
    }
}

FenceState Timeline::state(uint64_t point) const {
    const std::scoped_lock lock(mutex_);
    if (!is_at_least(reached_, point)) {
        return closed_ ? FenceState::Failed : FenceState::Pending;
    }
    const bool failed = std::ranges::any_of(failures_, [&](const Failures& failures) {
        return is_at_least(point, failures.first) && is_at_least(failures.last, point);
    });
    return failed ? FenceState::Failed : FenceState::Done;
}

void Timeline::wait_for(uint64_t point, std::chrono::nanoseconds limit) const {
    Waiter waiter{point};
    std::unique_lock lock(mutex_);
    waiters_.push_back(&waiter);
    waiter.wake.wait_for(lock, limit, [&] { return has_ended(point); });
    std::erase(waiters_, &waiter);
}

FenceState Fence::wait_for(std::chrono::nanoseconds limit) const {
    if (!has_ended()) {
        timeline->wait_for(point, limit);
    }
    return state();
}

FenceState Fence::wait() const {
    while (!has_ended()) {
        timeline->wait_for(point, std::chrono::hours(1));
    }
    return state();
}

}  // namespace npu
