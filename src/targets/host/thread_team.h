// The threads that run a program. The caller is worker 0, so a device of one thread starts none.
#pragma once

#include <atomic>
#include <ctime>
#include <memory>
#include <thread>
#include <vector>

#include "runtime/memory/host_memory.h"
#include "targets/host/cpu.h"
#include "targets/host/topology.h"

namespace npu::host {

class ThreadTeam {
public:
    /// With `is_confined`, all workers stay on `cores`, the caller of `run` too.
    ThreadTeam(uint32_t workers, std::vector<Core> cores, bool is_confined);
    ThreadTeam(const ThreadTeam&) = delete;
    ThreadTeam& operator=(const ThreadTeam&) = delete;
    ~ThreadTeam();

    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(workers_.size()); }

    Outcome run(const InstructionSet& set, const Image& image, uint64_t staging_bytes, std::span<uint64_t> start_times);

    // These two are for other threads, during a run.

    /// Makes the run end at its next barrier.
    void stop() { stop_requested_ = true; }
    /// The processor time of the workers. One that only waits soon sleeps, and adds none.
    [[nodiscard]] uint64_t busy_time() const;

    // For kernels::Team.
    void barrier();
    void fault(uint32_t command);

private:
    void serve(uint32_t index);
    void work(uint32_t index);
    void wait_while(const std::atomic<uint32_t>& word, uint32_t value, std::chrono::microseconds patience) const;
    void close();

    std::vector<Core> cores_;
    bool is_confined_;
    bool is_crowded_;  // there are more workers than cores
    std::vector<Worker> workers_;
    std::vector<Cursor> cursors_;
    HostMemory scratch_;
    std::unique_ptr<HostMemory> staging_;

    const Kernels* kernels_ = nullptr;  // null tells the threads to end
    const Image* image_ = nullptr;
    bool stopped_ = false;
    std::atomic<bool> stop_requested_ = false;
    std::atomic<uint32_t> faulty_command_ = kAbsent;
    std::vector<std::atomic<clockid_t>> clocks_;

    alignas(kLineBytes) std::atomic<uint32_t> runs_ = 0;
    alignas(kLineBytes) std::atomic<uint32_t> arrived_ = 0;
    alignas(kLineBytes) std::atomic<uint32_t> barriers_ = 0;
    std::vector<std::thread> threads_;
};

}  // namespace npu::host
