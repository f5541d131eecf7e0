// The driver's times and quotas, which keep one client from stalling or starving the others.
#pragma once

#include <chrono>
#include <cstdint>

namespace npu::ethosu {

struct DriverOptions {
    /// A job whose QREAD stands still for longer than this has hung.
    std::chrono::milliseconds timeout{500};
    /// Even a job that is moving ends after this.
    std::chrono::milliseconds longest_job{10'000};
    /// The NPU is suspended when it has had no job for this long.
    std::chrono::milliseconds idle{50};
    /// The NPU stays free this long for the next job of a file that is owed time, such as one that waits for each job.
    std::chrono::milliseconds grace{5};

    // For each open file. What a job still uses counts, even after its handle was closed.
    uint64_t most_bytes = uint64_t{4} << 30;  // in buffers and streams
    uint32_t most_buffers = 2048;             // each may take a file descriptor
    uint32_t most_handles = 32768;            // of buffers and streams
    uint32_t most_jobs = 1024;                // that have not ended

    /// Without this `DriverFile::share` fails, and buffers take none of the process's file descriptors.
    bool shares_buffers = true;
};

}  // namespace npu::ethosu
