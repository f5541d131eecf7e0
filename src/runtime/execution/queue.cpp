// Queues jobs, and runs them on the queue's thread.
#include "runtime/execution/queue.h"

#include <pthread.h>

#include "runtime/error.h"
#include "runtime/execution/run.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

/// Waking a sleeping thread costs tens of microseconds, and devices that split a layer wait for each other often.
constexpr auto kSpinForFence = 500us;

std::shared_ptr<const Access> reading(Range range) {
    return std::make_shared<Access>(Access{.reads = RangeSet({range})});
}

std::shared_ptr<const Access> writing(Range range) {
    return std::make_shared<Access>(Access{.writes = RangeSet({range})});
}

/// Linux lets a thread that wakes take its waker's core, which would stall the caller of every submission. A batch
/// thread waits its turn, and has the same share otherwise.
void yield_to_submitters() {
    if (const sched_param priority = {}; sched_getscheduler(0) == SCHED_OTHER) {
        sched_setscheduler(0, SCHED_BATCH, &priority);
    }
}

}  // namespace

Queue::Queue(std::shared_ptr<Device> device) : device_(std::move(device)) {}

Queue::~Queue() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    has_job_.notify_one();
    if (thread_.joinable()) {
        thread_.join();
    }
    timeline_->close();
    if (Trace* const trace = device_->trace()) {
        trace->close_track(*timeline_);
    }
}

Fence Queue::submit(const std::shared_ptr<const Program>& program) {
    throw_if_failed();
    Buffers buffers = lock_buffers(*program);
    for (const auto& buffer : buffers) {
        buffer->throw_if_lost();
    }
    Fence fence = enqueue_program(program, std::move(buffers));
    if (device_->settings().synchronous) {
        fence.wait();
        throw_if_failed();
    }
    return fence;
}

Fence Queue::append(const std::shared_ptr<const Program>& program) {
    return enqueue_program(program, lock_buffers(*program));
}

Fence Queue::append(std::string_view name, std::function<void()> work, std::function<void()> poison,
                    std::vector<Fence> after, const BufferUse& use) {
    return enqueue({.name = name, .after = std::move(after), .work = std::move(work), .poison = std::move(poison)},
                   {use});
}

Fence Queue::enqueue_program(const std::shared_ptr<const Program>& program, Buffers locked) {
    if (program->device != device_) {
        throw Error("a program for {} was submitted to {}", program->device->name(), device_->name());
    }
    const auto buffers = std::make_shared<Buffers>(std::move(locked));
    std::vector<BufferUse> uses;
    uses.reserve(buffers->size());
    for (size_t i = 0; i < buffers->size(); ++i) {
        uses.push_back({&(*buffers)[i]->uses(), program->accesses[i]});
    }
    return enqueue({.name = "graph",
                    .work = [this, program, buffers,
                             threads = threads()] { run_program(*program, *buffers, threads, *timeline_); },
                    .poison = [program, buffers] { poison_outputs(*program, *buffers); }},
                   uses);
}

Fence Queue::write(const std::shared_ptr<Buffer>& buffer, Region region, const std::byte* data, uint64_t pitch,
                   std::shared_ptr<const void> owner) {
    const Range range = buffer->check(region);
    if (owner == nullptr) {
        auto copy = std::make_shared<std::vector<std::byte>>();
        copy->reserve(region.rows * region.size);
        for (uint64_t row = 0; row < region.rows; ++row) {
            copy->insert(copy->end(), data + row * pitch, data + row * pitch + region.size);
        }
        data = copy->data();
        pitch = region.size;
        owner = std::move(copy);
    }
    return enqueue({.name = "write",
                    .bytes = region.rows * region.size,
                    .work = [buffer, region, data, pitch, owner] { buffer->write(region, data, pitch); }},
                   {{&buffer->uses(), writing(range)}});
}

Fence Queue::read(const std::shared_ptr<Buffer>& buffer, Region region, std::byte* data, uint64_t pitch,
                  std::shared_ptr<const void> owner) {
    const Range range = buffer->check(region);
    return enqueue(
        {.name = "read",
         .bytes = region.rows * region.size,
         .work = [buffer, region, data, pitch, owner = std::move(owner)] { buffer->read(region, data, pitch); }},
        {{&buffer->uses(), reading(range)}});
}

Fence Queue::fill(const std::shared_ptr<Buffer>& buffer, Region region, std::byte value) {
    const Range range = buffer->check(region);
    return enqueue({.name = "fill",
                    .bytes = region.rows * region.size,
                    .work = [buffer, region, value] { buffer->fill(region, value); }},
                   {{&buffer->uses(), writing(range)}});
}

Fence Queue::copy(const std::shared_ptr<Buffer>& from, uint64_t from_offset, const std::shared_ptr<Buffer>& to,
                  uint64_t to_offset, uint64_t size) {
    const Range source = from->check({from_offset, size});
    const Range destination = to->check({to_offset, size});
    const auto work = [=] {
        try {
            to->copy_from(*from, from_offset, to_offset, size);
        } catch (const std::exception&) {
            // If the receiver is at fault, its graphs fail on the lost buffer, and the sender is spared.
            if (from->is_lost() || !to->is_lost()) {
                throw;
            }
        }
    };
    return enqueue({.name = "copy", .bytes = size, .work = work},
                   {{&from->uses(), reading(source)}, {&to->uses(), writing(destination)}});
}

void Queue::wait(const Fence& fence) {
    if (fence.timeline == timeline_ && !timeline_->is_promised(fence.point)) {
        throw Error("{} cannot wait for work that is queued behind the wait", device_->name());
    }
    if (fence.timeline != nullptr && fence.timeline != timeline_ &&
        !(fence.has_ended() && fence.timeline->is_promised(fence.point))) {
        enqueue({.name = "wait", .after = {fence}}, {});
    }
}

void Queue::fail(const std::string& cause) {
    enqueue({.name = "fail", .work = [cause] { throw Error("{}", cause); }}, {});
}

void Queue::throw_if_failed() {
    uint64_t epoch = failed_epoch_;
    if (epoch_.compare_exchange_strong(epoch, epoch + 1)) {
        throw Error("{} fails this graph because of the fault above; the next one will run", device_->name());
    }
}

Fence Queue::enqueue(Job job, const std::vector<BufferUse>& uses) {
    std::unique_lock lock(mutex_);
    if (!thread_.joinable()) {
        if (Trace* const trace = device_->trace()) {
            trace->open_track(*timeline_, device_->name());
        }
        thread_ = std::thread([this] { serve(); });
    }
    has_room_.wait(lock, [&] { return jobs_.size() < kCapacity; });
    Fence fence = tail(1);
    job.epoch = epoch_;
    job.point = fence.point;
    Job& queued = jobs_.emplace_back(std::move(job));
    try {
        record_uses(uses, timeline_, queued.after);
    } catch (...) {
        jobs_.pop_back();
        throw;
    }
    lock.unlock();
    has_job_.notify_one();
    return fence;
}

std::optional<Queue::Job> Queue::take_job() {
    std::unique_lock lock(mutex_);
    has_job_.wait(lock, [&] { return !jobs_.empty() || closing_; });
    if (jobs_.empty()) {
        return std::nullopt;
    }
    std::optional<Job> job = std::move(jobs_.front());
    jobs_.pop_front();
    has_room_.notify_all();
    return job;
}

void Queue::serve() {
    pthread_setname_np(pthread_self(), "npu-queue");
    yield_to_submitters();
    while (std::optional<Job> job = take_job()) {
        const bool done = perform(*job);
        const uint64_t point = job->point;
        job.reset();  // a waiter that wakes finds the job's buffers released
        timeline_->signal(point, !done);
    }
}

bool Queue::perform(const Job& job) noexcept {
    Trace* const trace = device_->trace();
    for (const Fence& fence : job.after) {
        const Timestamp start = now();
        try {
            await(fence);
        } catch (const std::exception& error) {
            record_failure(job.epoch, error.what());
            return false;  // only a plain wait can be for work that never comes, so there is nothing to poison
        }
        if (trace != nullptr) {
            trace->add_wait(*timeline_, fence, start, now());
        }
    }
    if (!job.work) {
        return true;
    }
    const Timestamp start = now();
    const bool done = attempt(job);
    if (trace != nullptr) {
        trace->add_job(*timeline_, job.point,
                       {job.poison ? "graph" : "copy", done ? job.name : "failed", start, now(), job.bytes});
    }
    return done;
}

bool Queue::attempt(const Job& job) noexcept {
    try {
        if (!job.poison || job.epoch != failed_epoch_) {
            job.work();
            return true;
        }
    } catch (const std::exception& error) {
        record_failure(job.epoch, error.what());
    }
    if (job.poison) {
        job.poison();
    }
    return false;
}

void Queue::await(const Fence& fence) const {
    const auto give_up_spinning = std::chrono::steady_clock::now() + kSpinForFence;
    while (!fence.has_ended() && std::chrono::steady_clock::now() < give_up_spinning) {
        std::this_thread::yield();
    }
    while (!fence.has_ended() && (!closing_ || fence.timeline->is_promised(fence.point))) {
        static_cast<void>(fence.wait_for(100ms));
    }
    if (!fence.timeline->is_promised(fence.point)) {
        throw Error("{} waited for work that was never submitted", device_->name());
    }
}

void Queue::record_failure(uint64_t epoch, const char* cause) noexcept {
    ++device_->stats().faults;
    report(cause);
    failed_epoch_ = epoch;
}

}  // namespace npu
