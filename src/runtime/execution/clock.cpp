// The machine's steady clock.
#include "runtime/execution/clock.h"

#include <condition_variable>
#include <mutex>

namespace npu {
namespace {

class RealClock final : public Clock {
public:
    void sleep(std::chrono::milliseconds time, const std::stop_token& stop) override {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
    }
};

}  // namespace

Clock& real_clock() {
    // Never destroyed: a host may exit while a watchdog sleeps.
    static auto* const clock = new RealClock;
    return *clock;
}

}  // namespace npu
