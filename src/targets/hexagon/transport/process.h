// One life of a process on the DSP, with our library loaded in it: from opening a FastRPC session to closing it.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/bytes.h"
#include "runtime/target.h"
#include "targets/hexagon/device/service/protocol.h"
#include "targets/hexagon/transport/block.h"
#include "targets/hexagon/transport/domains.h"
#include "targets/hexagon/transport/errand.h"

namespace npu::hexagon {

/// FastRPC's calls have no time limit, and a kill may fail. So each call is an errand: if it takes too long the process
/// is killed, and if it still does not return it is left behind, and its session is never used again.
class Process {
public:
    using Duration = std::chrono::milliseconds;
    /// It returns 0 or an error, and must own all that it uses.
    using Call = std::function<int(const Library&)>;

    /// Takes the domain's first session if that is wanted and free, and else reserves one. `file` is installed.
    Process(const Library& library, const Domain& domain, bool wants_first_session, const std::string& file,
            Duration patience);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() { close(); }

    /// With no limit, it waits for the answer or for `kill`.
    Answer within(std::optional<Duration> limit, Call call);
    [[nodiscard]] Duration patience() const { return patience_; }
    void set_patience(Duration patience) { patience_ = patience; }

    // The service's methods. FastRPC may return 0 for a call that it never made, so each answer is checked.
    /// For one that gives a Receipt. With no limit, it has the process's patience.
    Answer call(Method method, ConstBytes input = {}, std::optional<Duration> limit = {});
    Answer start(Resources& resources);
    Answer run(const Submission& submission, Reply& reply, std::optional<Duration> limit = {});
    /// Ends the service's threads, even after a kill that failed. Kills a process that does not answer.
    void stop();

    /// Throws NoRoom.
    void map(uint32_t id, const std::shared_ptr<const Block>& block);
    /// Returns whether the DSP has let go of it.
    bool unmap(uint32_t id, const std::shared_ptr<const Block>& block);

    /// Gives the process up, and tries to end it. Any thread may call it, at any time.
    void kill() noexcept;
    /// Whether `kill` was called. The process may be running all the same.
    [[nodiscard]] bool is_given_up() const { return is_given_up_; }
    /// Asks the process, and kills one that does not answer.
    bool is_alive();

    /// For when FastRPC still holds something of this process. Its session is never used again.
    void abandon() { is_abandoned_ = true; }
    /// Frees the session, unless it was abandoned. No call may be waiting.
    void close() noexcept;
    /// Whether it is known to have died, stopped or closed, so that it writes to no memory.
    [[nodiscard]] bool is_harmless() const { return is_harmless_; }

    [[nodiscard]] const Library& library() const { return library_; }
    [[nodiscard]] int domain() const { return domain_; }

private:
    void choose_session(const Domain& domain, bool wants_first_session);
    void load(const Domain& domain, const std::string& file);
    [[noreturn]] void throw_open_failed(const Answer& answer, const Domain& domain, const std::string& file);
    [[nodiscard]] std::future<Answer> send(Call call) const;
    Answer invoke(std::optional<Duration> limit, Method method, ConstBytes input, Bytes output);
    [[nodiscard]] Answer refuse(int error) const;

    const Library& library_;
    std::atomic<Duration> patience_;
    int domain_;  // the effective id
    uint32_t session_ = 0;
    std::optional<fastrpc::Handle> handle_;
    std::atomic<bool> is_given_up_ = false;
    std::atomic<bool> is_harmless_ = false;
    std::atomic<bool> is_abandoned_ = false;

    std::mutex mutex_;  // so that a late `kill` can't strike the session's next process
    bool has_session_ = false;
};

}  // namespace npu::hexagon
