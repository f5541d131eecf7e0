// Keeps the pools of threads.
#include "targets/hexagon/transport/errand.h"

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

namespace npu::hexagon {
namespace {

struct Errand {
    std::function<Answer()> work;
    std::promise<Answer> promise;
};

struct Pool {
    std::mutex mutex;
    std::condition_variable has_errand;
    std::deque<Errand> errands;
    size_t idle_threads = 0;
};

Pool& pool_of(int domain) {
    static auto& mutex = *new std::mutex;  // devices close after static objects have gone
    static auto& pools = *new std::map<std::pair<pid_t, int>, Pool>;
    const std::scoped_lock lock(mutex);
    return pools[{getpid(), domain}];  // a forked child has none of its parent's threads
}

Answer answer_of(const std::function<Answer()>& work) {
    try {
        return work();
    } catch (const std::exception& error) {
        return {-1, error.what()};
    }
}

[[noreturn]] void serve(Pool& pool) {
    std::unique_lock lock(pool.mutex);
    for (;;) {
        pool.has_errand.wait(lock, [&] { return !pool.errands.empty(); });
        Errand errand = std::move(pool.errands.front());
        pool.errands.pop_front();
        --pool.idle_threads;
        lock.unlock();
        Answer answer = answer_of(errand.work);
        // Before the caller goes on, what the work owned is let go, and this thread is free for the next.
        errand.work = nullptr;
        lock.lock();
        ++pool.idle_threads;
        errand.promise.set_value(std::move(answer));
    }
}

}  // namespace

std::future<Answer> send_errand(int domain, std::function<Answer()> work) {
    Pool& pool = pool_of(domain);
    const std::scoped_lock lock(pool.mutex);
    if (pool.idle_threads == pool.errands.size()) {
        std::thread(serve, std::ref(pool)).detach();
        ++pool.idle_threads;
    }
    pool.errands.push_back({std::move(work), {}});
    pool.has_errand.notify_one();
    return pool.errands.back().promise.get_future();
}

}  // namespace npu::hexagon
