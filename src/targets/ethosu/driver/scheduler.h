// Shares the NPU's time among the files' queues, on a thread of its own, and suspends the NPU when they are empty.
//
// No buffer belongs to two files, and a file's jobs run in the order of their submission. So jobs that share a buffer
// are ordered, and no job ever waits for one of another file.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "targets/ethosu/driver/engine.h"

namespace npu::ethosu::driver {

/// One file's jobs. Only the scheduler looks inside, under its lock.
struct Queue {
    uint64_t number = 0;  // from 1
    std::deque<std::unique_ptr<Job>> jobs;
    uint64_t last_ended = 0;             // a job's number
    std::chrono::nanoseconds turn{0};    // its time on the NPU so far, on the scheduler's scale; the least goes next
    std::chrono::nanoseconds credit{0};  // how far it was behind the fair turn when its jobs last ran out
    bool is_closed = false;
    std::condition_variable changed;
};

class Scheduler {
public:
    Scheduler(std::unique_ptr<Board> board, const DriverOptions& options);

    [[nodiscard]] const Engine& engine() const { return engine_; }
    [[nodiscard]] const DriverOptions& options() const { return options_; }

    std::shared_ptr<Queue> open();
    void close(Queue& queue);

    // These throw a `Denial` once the queue is closed.
    void submit(const std::shared_ptr<Queue>& queue, std::unique_ptr<Job> job);
    /// Waits for the jobs so far that write the buffer, and returns why the last of them failed, if it did.
    std::string wait(Queue& queue, const Buffer& buffer, std::chrono::steady_clock::time_point deadline);

private:
    void work(const std::stop_token& stop);
    void run_next(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
    void end_turn(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
    [[nodiscard]] bool is_worth_awaiting(const Queue& queue) const;
    void charge(std::chrono::nanoseconds time, int64_t sharers);

    DriverOptions options_;
    Engine engine_;

    std::mutex mutex_;
    std::condition_variable_any submitted_;
    std::vector<std::shared_ptr<Queue>> waiting_;  // those that have jobs to start
    std::shared_ptr<Queue> current_;               // whose job runs, or whose next job is awaited
    /// The turn of a queue that had always had work. None starts below it by more than its credit, so idling saves up
    /// no time.
    std::chrono::nanoseconds fair_turn_{0};
    uint64_t queues_ = 0;
    uint64_t jobs_ = 0;

    std::jthread worker_;  // last, so that it ends first
};

}  // namespace npu::ethosu::driver
