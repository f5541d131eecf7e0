// One context's work on a device. Jobs run in order, on the queue's own thread, and each ends a point of its timeline.
// A job also waits for the jobs of other queues that were submitted before it and use the same bytes.
//
// When a job fails, the programs that are queued behind it are not run, since their inputs may be wrong: the outputs of
// all of them are filled with NaN. The next `submit` then fails, and the one after it runs.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "runtime/compiler/program.h"
#include "runtime/device.h"
#include "runtime/execution/fence.h"
#include "runtime/memory/buffer.h"

namespace npu {

class Queue {
public:
    /// A call that would queue more jobs than this waits for room.
    static constexpr size_t kCapacity = 1024;

    explicit Queue(std::shared_ptr<Device> device);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    /// Finishes the queued work.
    ~Queue();

    [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }
    void set_threads(uint32_t threads) { threads_ = threads; }
    [[nodiscard]] uint32_t threads() const { return threads_; }

    /// Throws if an earlier job has failed since the last time, or if the program uses a buffer that is lost.
    Fence submit(const std::shared_ptr<const Program>& program);

    /// Queues a program that is only part of what the caller asked for, and leaves any failure to the next `submit`.
    Fence append(const std::shared_ptr<const Program>& program);

    /// The same for work that is no program, which also waits for `after`. These must be fences of queued jobs.
    Fence append(std::string_view name, std::function<void()> work, std::function<void()> poison,
                 std::vector<Fence> after, const BufferUse& use);

    /// `data` has the region's rows, `pitch` bytes apart. `owner` is kept until the job has ended. A write with no
    /// owner takes a copy of the data now.
    Fence write(const std::shared_ptr<Buffer>& buffer, Region region, const std::byte* data, uint64_t pitch,
                std::shared_ptr<const void> owner = nullptr);
    Fence read(const std::shared_ptr<Buffer>& buffer, Region region, std::byte* data, uint64_t pitch,
               std::shared_ptr<const void> owner = nullptr);
    Fence fill(const std::shared_ptr<Buffer>& buffer, Region region, std::byte value);

    /// Copies to a buffer of any device. Whatever uses those bytes there waits for this fence by itself.
    Fence copy(const std::shared_ptr<Buffer>& from, uint64_t from_offset, const std::shared_ptr<Buffer>& to,
               uint64_t to_offset, uint64_t size);

    /// Holds later jobs until the fence has ended, well or not. Its job need not be queued yet.
    void wait(const Fence& fence);

    /// The fence of the last job so far, or of one that many jobs later.
    [[nodiscard]] Fence tail(uint64_t later = 0) const { return {timeline_, timeline_->last_promised() + later}; }

    /// Records a failure that the caller has no way to return, as if a job had failed here.
    void fail(const std::string& cause);

private:
    struct Job {
        std::string_view name;  // for the trace
        uint64_t bytes = 0;
        std::vector<Fence> after = {};
        std::function<void()> work = {};    // throws if it fails
        std::function<void()> poison = {};  // for a program, in place of the work or after it has failed
        uint64_t epoch = 0;
        uint64_t point = 0;
    };

    Fence enqueue_program(const std::shared_ptr<const Program>& program, Buffers locked);
    Fence enqueue(Job job, const std::vector<BufferUse>& uses);
    void throw_if_failed();
    void serve();
    std::optional<Job> take_job();
    bool perform(const Job& job) noexcept;
    bool attempt(const Job& job) noexcept;
    void await(const Fence& fence) const;
    void record_failure(uint64_t epoch, const char* cause) noexcept;

    std::shared_ptr<Device> device_;
    std::shared_ptr<Timeline> timeline_ = std::make_shared<Timeline>();
    std::atomic<uint32_t> threads_ = 0;

    std::mutex mutex_;
    std::condition_variable has_job_;
    std::condition_variable has_room_;
    std::deque<Job> jobs_;
    std::atomic<bool> closing_ = false;

    // An epoch ends when the caller is told of a failure.
    std::atomic<uint64_t> epoch_ = 1;
    std::atomic<uint64_t> failed_epoch_ = 0;

    std::thread thread_;
};

}  // namespace npu
