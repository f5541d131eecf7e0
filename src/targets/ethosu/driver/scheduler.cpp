// Fair queueing by time: a file whose jobs are long, or hang, gets fewer of them.
#include "targets/ethosu/driver/scheduler.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>

namespace npu::ethosu::driver {
namespace {

/// Files that are closer than this take turns as their jobs come, so that the NPU works for one while another prepares.
constexpr std::chrono::milliseconds kLeastDebt{50};

void check_open(const Queue& queue) {
    if (queue.is_closed) {
        throw Denial(ENODEV, "the file was closed");
    }
}

}  // namespace

Scheduler::Scheduler(std::unique_ptr<Board> board, const DriverOptions& options)
    : options_(options),
      engine_(std::move(board), options),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

std::shared_ptr<Queue> Scheduler::open() {
    auto queue = std::make_shared<Queue>();
    const std::scoped_lock lock(mutex_);
    queue->number = ++queues_;
    return queue;
}

void Scheduler::close(Queue& queue) {
    std::deque<std::unique_ptr<Job>> dropped;  // freed outside the lock
    const std::scoped_lock lock(mutex_);
    queue.is_closed = true;
    dropped.swap(queue.jobs);
    std::erase_if(waiting_, [&](const auto& other) { return other.get() == &queue; });
    queue.changed.notify_all();
    submitted_.notify_one();  // its next job may be awaited
}

void Scheduler::submit(const std::shared_ptr<Queue>& queue, std::unique_ptr<Job> job) {
    const std::scoped_lock lock(mutex_);
    check_open(*queue);
    waiting_.reserve(waiting_.size() + 1);  // so that nothing can fail once the job is in the queue
    Job& queued = *queue->jobs.emplace_back(std::move(job));
    queued.number = ++jobs_;
    for (uint32_t region = 0; region < kRegions; ++region) {
        if (queued.writes_buffer(region)) {
            queued.buffers[region]->last_writer = queued.number;
        }
    }
    if (queue->jobs.size() == 1) {
        if (queue != current_) {
            queue->turn = std::max(queue->turn, fair_turn_ - queue->credit);
        }
        waiting_.push_back(queue);
        submitted_.notify_one();
    }
}

std::string Scheduler::wait(Queue& queue, const Buffer& buffer, std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    const uint64_t writer = buffer.last_writer;
    if (!queue.changed.wait_until(lock, deadline, [&] { return queue.is_closed || queue.last_ended >= writer; })) {
        throw Denial(ETIME, "a job that writes the buffer has not ended yet");
    }
    check_open(queue);
    return buffer.failure;
}

void Scheduler::work(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "npu-ethosu");
    const auto has_work = [this] { return !waiting_.empty(); };
    std::unique_lock lock(mutex_);
    while (submitted_.wait(lock, stop, has_work) && !stop.stop_requested()) {
        run_next(lock, stop);
        end_turn(lock, stop);
        if (engine_.is_awake() && !submitted_.wait_for(lock, stop, options_.idle, has_work)) {
            lock.unlock();
            engine_.suspend();
            lock.lock();
        }
    }
}

void Scheduler::run_next(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
    const auto next = std::ranges::min_element(
        waiting_, {}, [](const auto& queue) { return std::pair(queue->turn, queue->jobs.front()->number); });
    const std::shared_ptr<Queue> queue = std::move(*next);
    const std::unique_ptr<Job> job = std::move(queue->jobs.front());
    queue->jobs.pop_front();
    const auto rivals = std::ssize(waiting_);
    waiting_.erase(next);
    if (!queue->jobs.empty()) {
        waiting_.push_back(queue);
    }
    fair_turn_ = std::max(fair_turn_, queue->turn);
    current_ = queue;

    lock.unlock();
    const auto start = engine_.now();
    const std::string failure = engine_.run(*job, queue->number, stop);
    const std::chrono::nanoseconds time = engine_.now() - start;
    lock.lock();

    charge(time, std::max(rivals, std::ssize(waiting_) + (queue->jobs.empty() ? 1 : 0)));
    for (uint32_t region = 0; region < kRegions; ++region) {
        if (job->writes_buffer(region)) {
            job->buffers[region]->failure = failure;
        }
    }
    queue->last_ended = job->number;
    queue->changed.notify_all();
}

/// A client that waits for each job has none queued when one ends. If the next in line always started then, a file with
/// a backlog would get every other turn, however long its jobs hang. The pause counts as the awaited file's time.
void Scheduler::end_turn(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
    if (is_worth_awaiting(*current_)) {
        const auto sharers = std::ssize(waiting_) + 1;
        const auto start = engine_.now();
        submitted_.wait_for(lock, stop, options_.grace, [this] { return !is_worth_awaiting(*current_); });
        charge(engine_.now() - start, sharers);
    }
    // It is bounded, since the others wait while it is spent.
    current_->credit = std::clamp<std::chrono::nanoseconds>(fair_turn_ - current_->turn, {}, options_.timeout);
    current_.reset();
}

bool Scheduler::is_worth_awaiting(const Queue& queue) const {
    return queue.jobs.empty() && !queue.is_closed && !waiting_.empty() &&
           std::ranges::all_of(waiting_, [&](const auto& other) { return other->turn > queue.turn + kLeastDebt; });
}

void Scheduler::charge(std::chrono::nanoseconds time, int64_t sharers) {
    current_->turn += time;
    // Without this, a client that opened a new file for each job would always be first.
    fair_turn_ += time / sharers;
}

}  // namespace npu::ethosu::driver
