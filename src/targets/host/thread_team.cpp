// Starts, joins and parks the workers.
#include "targets/host/thread_team.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "runtime/trace.h"

namespace npu::host {
namespace {

using namespace std::chrono_literals;

// How long a worker stays awake at a barrier, and for the next run. Waking costs tens of microseconds.
constexpr auto kBarrierPatience = 2ms;
constexpr auto kIdlePatience = 300us;

/// Spins before a waiting worker starts to yield its core.
constexpr uint32_t kSpins = 500;

thread_local const std::vector<Core>* confined_to = nullptr;

void relax() {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");  // `yield` does nothing on most cores
#endif
}

clockid_t own_clock() {
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

}  // namespace

ThreadTeam::ThreadTeam(uint32_t workers, std::vector<Core> cores, bool is_confined)
    : cores_(std::move(cores)),
      is_confined_(is_confined),
      is_crowded_(workers > cores_.size()),
      workers_(workers),
      cursors_(workers),
      scratch_(workers * kScratchBytes),
      clocks_(workers) {
    for (Worker& worker : workers_) {
        worker = {.team = this, .cursors = cursors_.data(), .stopped = &stopped_};
    }
    try {
        for (uint32_t index = 1; index < workers; ++index) {
            threads_.emplace_back([this, index] { serve(index); });
        }
    } catch (...) {
        close();
        throw;
    }
}

ThreadTeam::~ThreadTeam() {
    close();
}

void ThreadTeam::close() {
    kernels_ = nullptr;
    ++runs_;
    runs_.notify_all();
    for (std::thread& thread : threads_) {
        thread.join();
    }
}

Outcome ThreadTeam::run(const InstructionSet& set, const Image& image, uint64_t staging_bytes,
                        std::span<uint64_t> start_times) {
    staging_bytes += (0 - staging_bytes) % (uint64_t{2} * kLineBytes);
    if (staging_bytes != 0 && (staging_ == nullptr || staging_->size() < 2 * staging_bytes)) {
        staging_ = nullptr;
        staging_ = std::make_unique<HostMemory>(2 * staging_bytes);
    }
    if (is_confined_ && std::exchange(confined_to, &cores_) != &cores_) {
        confine_to(cores_);
    }
    for (Worker& worker : workers_) {
        worker.tuning = &set.tuning;
        worker.staging[0] = staging_ != nullptr ? staging_->data() : nullptr;
        worker.staging[1] = staging_ != nullptr ? staging_->data() + staging_bytes : nullptr;
    }
    std::ranges::fill(cursors_, Cursor{});
    workers_[0].start_times = start_times.empty() ? nullptr : start_times.data();
    workers_[0].clock = now;
    clocks_[0] = own_clock();
    kernels_ = set.kernels;
    image_ = &image;
    stopped_ = false;
    stop_requested_ = false;
    faulty_command_ = kAbsent;
    ++runs_;
    runs_.notify_all();
    work(0);
    if (stopped_) {
        return {Outcome::Kind::Broken, kAbsent};
    }
    return {faulty_command_ == kAbsent ? Outcome::Kind::Done : Outcome::Kind::BadIndex, faulty_command_};
}

void ThreadTeam::serve(uint32_t index) {
    pthread_setname_np(pthread_self(), "npu-worker");
    clocks_[index] = own_clock();
    if (is_confined_) {
        confine_to(cores_);
    }
    for (uint32_t run = 0;; ++run) {
        wait_while(runs_, run, kIdlePatience);
        if (kernels_ == nullptr) {
            return;
        }
        work(index);
    }
}

void ThreadTeam::work(uint32_t index) {
    // A copy, since a worker writes to it all the time, and its neighbours in the vector share its line.
    Worker worker = workers_[index];
    kernels::Team team = {index, size(), true, reinterpret_cast<float*>(scratch_.data() + index * kScratchBytes),
                          0,     &worker};
    kernels_->run(team, *image_);
    barrier();
}

void ThreadTeam::barrier() {
    const uint32_t passed = barriers_.load(std::memory_order_relaxed);
    if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 < size()) {
        wait_while(barriers_, passed, kBarrierPatience);
        return;
    }
    arrived_.store(0, std::memory_order_relaxed);
    if (stop_requested_.load(std::memory_order_relaxed)) {
        stopped_ = true;
    }
    barriers_ = passed + 1;
    barriers_.notify_all();
}

void ThreadTeam::wait_while(const std::atomic<uint32_t>& word, uint32_t value,
                            std::chrono::microseconds patience) const {
    for (uint32_t spin = 0; !is_crowded_ && spin < kSpins; ++spin) {
        if (word.load(std::memory_order_acquire) != value) {
            return;
        }
        relax();
    }
    const auto bedtime = std::chrono::steady_clock::now() + patience;
    while (word == value && std::chrono::steady_clock::now() < bedtime) {
        std::this_thread::yield();
    }
    word.wait(value);
}

void ThreadTeam::fault(uint32_t command) {
    uint32_t none = kAbsent;
    faulty_command_.compare_exchange_strong(none, command);
}

uint64_t ThreadTeam::busy_time() const {
    uint64_t nanoseconds = 0;
    for (const clockid_t clock : clocks_) {
        if (timespec time = {}; clock != 0 && clock_gettime(clock, &time) == 0) {
            nanoseconds += static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
        }
    }
    return nanoseconds;
}

}  // namespace npu::host

namespace npu::kernels {

// NOLINTBEGIN(readability-make-member-function-const): the declarations serve every target

void Team::barrier() {
    static_cast<host::Worker*>(context)->team->barrier();
}

void Team::fault(Fault /*cause*/) {
    static_cast<host::Worker*>(context)->team->fault(command);
}

// The caches are coherent.
void Team::publish() {}
void Team::acquire() {}

// NOLINTEND(readability-make-member-function-const)

}  // namespace npu::kernels
