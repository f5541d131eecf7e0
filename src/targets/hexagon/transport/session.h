// A device's lasting link to its NPU. It outlives the DSP's processes, and maps its memory into each new one.
//
// Any thread may call any function, but only one at a time `submit`.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "targets/hexagon/transport/channel.h"
#include "targets/hexagon/transport/module.h"

namespace npu::hexagon {

struct SessionOptions {
    std::string device;  // for messages
    Domain domain;
    bool wants_first_session = true;
    Module module = tested_module();
    std::chrono::milliseconds patience{10'000};  // with any call but a submission
    bool reports_queue_trouble = true;
};

class Session {
public:
    Session(const Library& library, SessionOptions options);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    [[nodiscard]] const Library& library() const { return library_; }
    [[nodiscard]] const SessionOptions& options() const { return options_; }
    /// Of the first process.
    [[nodiscard]] const Resources& resources() const { return resources_; }
    [[nodiscard]] bool uses_queue() const { return uses_queue_; }
    [[nodiscard]] uint64_t mapped_bytes() const { return mapped_bytes_; }
    [[nodiscard]] const volatile Status& status() const { return *reinterpret_cast<Status*>(status_->data()); }

    /// Returns the mapping's id, or throws NoRoom. A block may be in many sessions, but only once in each.
    uint32_t map(std::shared_ptr<const Block> block);
    void unmap(uint32_t id) noexcept;

    /// Waits for the reply, or for `reopen`. Throws if the process dies.
    Reply submit(const Submission& submission);

    /// Whether the process answers, and nothing is waiting for it.
    bool is_at_rest();

    /// Kills the process and opens another. If that throws, the next use tries again.
    void reopen();

    /// Whether a process could not be ended. It may still write to the session's memory, which is then never freed.
    [[nodiscard]] bool is_lost() const { return is_lost_; }
    void throw_if_lost() const;

private:
    struct Life;

    static void end_idle_sessions();

    // These need `mutex_`.
    std::shared_ptr<Life> living();
    std::shared_ptr<Life> start();
    void check_coherence(Process& process) const;
    void end() noexcept;

    std::shared_ptr<Life> current() const;
    void give_up_queue(const std::string& trouble);

    const Library& library_;
    SessionOptions options_;
    std::shared_ptr<const Block> status_;
    Resources resources_ = {};
    std::atomic<bool> uses_queue_ = true;
    std::atomic<bool> is_lost_ = false;
    std::atomic<uint64_t> mapped_bytes_ = 0;

    std::mutex mutex_;  // held across calls to the DSP
    std::map<uint32_t, std::shared_ptr<const Block>> mappings_;
    mutable std::mutex life_mutex_;  // never held for long, so that a process can always be killed
    std::shared_ptr<Life> life_;
};

/// Keeps a block mapped in a session.
class Mapping {
public:
    Mapping(std::shared_ptr<Session> session, std::shared_ptr<const Block> block)
        : session_(std::move(session)), block_(std::move(block)), id_(session_->map(block_)) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { session_->unmap(id_); }

    [[nodiscard]] uint32_t id() const { return id_; }
    [[nodiscard]] const std::shared_ptr<const Block>& block() const { return block_; }

private:
    std::shared_ptr<Session> session_;
    std::shared_ptr<const Block> block_;
    uint32_t id_;
};

}  // namespace npu::hexagon
