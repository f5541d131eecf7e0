// A mutex that threads get in the order in which they asked for it.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace npu::tensix {

/// A thread that polls a chip takes its mutex again at once, and with std::mutex could keep all others out.
class FairMutex {
public:
    void lock() {
        std::unique_lock lock(mutex_);
        const uint64_t ticket = issued_++;
        turn_.wait(lock, [&] { return serving_ == ticket; });
    }

    void unlock() {
        const std::scoped_lock lock(mutex_);
        ++serving_;
        turn_.notify_all();
    }

private:
    std::mutex mutex_;
    std::condition_variable turn_;
    uint64_t issued_ = 0;
    uint64_t serving_ = 0;
};

}  // namespace npu::tensix
