// The threads last for one call.
#include "runtime/parallel.h"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace npu {

void run_in_parallel(uint64_t count, uint64_t threads, const std::function<void(uint64_t)>& job) {
    std::atomic<uint64_t> next = 0;
    const auto work = [&] {
        for (uint64_t index = 0; (index = next++) < count;) {
            job(index);
        }
    };
    std::vector<std::jthread> helpers;
    helpers.reserve(threads);
    try {
        while (helpers.size() + 1 < std::min(threads, count)) {
            helpers.emplace_back(work);
        }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do it as well
    }
    work();
}

}  // namespace npu
