// One life of a process on the DSP, with our library loaded in it: from opening a FastRPC session to closing it.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>

#include "runtime/target.h"
#include "targets/hexagon/device/service/protocol.h"
#include "targets/hexagon/transport/block.h"
#include "targets/hexagon/transport/domains.h"

namespace npu::hexagon {

/// FastRPC's calls have no time limit, so one that takes too long is ended by killing the process.
class Process {
public:
    using Duration = std::chrono::milliseconds;

    /// Takes the domain's first session if that is wanted and free, and else reserves one. `file` is installed.
    Process(const Library& library, const Domain& domain, bool wants_first_session, const std::string& file,
            Duration patience);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() { close(); }

    /// A plain call within the time limit. Returns 0 or an error.
    int call(Method method, ConstBytes input = {}, Bytes output = {});
    /// One that waits for its answer, or for the process's death.
    int invoke(Method method, ConstBytes input, Bytes output);
    /// Runs FastRPC's calls, and kills the process if they take longer than `limit`.
    int within(Duration limit, const std::function<int()>& calls);

    /// Throws NoRoom.
    void map(uint32_t id, const Block& block);
    void unmap(uint32_t id, const Block& block);

    /// Makes every waiting call return. Any thread may call it, at any time.
    void kill() noexcept;
    [[nodiscard]] bool was_killed() const { return was_killed_; }
    /// Asks the process, and kills one that does not answer.
    bool is_alive();

    /// Frees the session. No call may be waiting.
    void close() noexcept;

    [[nodiscard]] const Library& library() const { return library_; }
    [[nodiscard]] int domain() const { return domain_; }

private:
    void choose_session(const Domain& domain, bool wants_first_session);
    void load(const Domain& domain, const std::string& file);

    const Library& library_;
    Duration patience_;
    int domain_ = 0;  // the effective id
    uint32_t session_ = 0;
    fastrpc::Handle handle_ = 0;
    std::atomic<bool> was_killed_ = false;

    std::mutex mutex_;  // so that a late `kill` can't strike the session's next process
    bool has_session_ = false;
    bool has_handle_ = false;
    bool was_closed_by_force_ = false;
};

template <class T>
ConstBytes bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

template <class T>
Bytes writable_bytes_of(T& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

}  // namespace npu::hexagon
