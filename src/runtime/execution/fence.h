// Timelines and fences. A timeline counts the jobs that a queue has finished, and a fence is one point on it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace npu {

enum class FenceState : uint8_t { Pending, Done, Failed };

class Timeline {
public:
    /// Just short of wrapping around, so that every run exercises that.
    static constexpr uint64_t kStart = ~uint64_t{0} - 100;

    /// The next point. The caller must see to it that it is signalled, and in order.
    uint64_t promise() noexcept { return ++promised_; }
    void signal(uint64_t point, bool failed) noexcept;

    /// Fails every point that was never promised.
    void close() noexcept;

    [[nodiscard]] uint64_t last_promised() const { return promised_; }
    [[nodiscard]] bool is_promised(uint64_t point) const { return is_at_least(promised_, point); }
    [[nodiscard]] bool has_ended(uint64_t point) const { return is_at_least(reached_, point) || closed_; }
    [[nodiscard]] FenceState state(uint64_t point) const;

    void wait_for(uint64_t point, std::chrono::nanoseconds limit) const;

private:
    struct Waiter {
        uint64_t point;
        std::condition_variable wake = {};
    };

    /// Points from `first` to `last`.
    struct Failures {
        uint64_t first, last;
    };

    static bool is_at_least(uint64_t value, uint64_t point) { return static_cast<int64_t>(value - point) >= 0; }
    void wake_waiters() const;

    std::atomic<uint64_t> promised_ = kStart;
    std::atomic<uint64_t> reached_ = kStart;
    std::atomic<bool> closed_ = false;
    mutable std::mutex mutex_;
    mutable std::vector<Waiter*> waiters_;
    std::vector<Failures> failures_ = reserved_failures();

    static std::vector<Failures> reserved_failures();
};

/// One without a timeline is done.
struct Fence {
    std::shared_ptr<const Timeline> timeline;
    uint64_t point = 0;

    [[nodiscard]] bool has_ended() const { return timeline == nullptr || timeline->has_ended(point); }
    [[nodiscard]] FenceState state() const { return timeline == nullptr ? FenceState::Done : timeline->state(point); }

    /// Sleeps until the fence has ended, or for `limit`.
    [[nodiscard]] FenceState wait_for(std::chrono::nanoseconds limit) const;
    FenceState wait() const;  // NOLINT(modernize-use-nodiscard): most callers want only the waiting
};

}  // namespace npu
