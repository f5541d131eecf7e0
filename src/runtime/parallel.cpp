// The threads last for one call.
#include "runtime/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace npu {

void run_in_parallel(uint64_t count, uint32_t threads, const std::function<void(uint64_t, uint32_t)>& job) {
    std::atomic<uint64_t> next = 0;
    const auto work = [&](uint32_t thread) {
        for (uint64_t index = 0; (index = next++) < count;) {
            job(index, thread);
        }
    };
    std::vector<std::jthread> helpers;
    helpers.reserve(threads);
    try {
        for (uint32_t thread = 1; thread < std::min<uint64_t>(threads, count); ++thread) {
            helpers.emplace_back(work, thread);
        }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads do it as well
    }
    work(0);
}

}  // namespace npu
