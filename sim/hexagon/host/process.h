// A session's process, as the host sees it: its libraries, its mappings and the calls into it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "sim/hexagon/host/abi.h"
#include "sim/hexagon/host/emulator.h"
#include "sim/hexagon/host/library.h"
#include "sim/hexagon/host/options.h"

namespace npu::sim::hexagon {

/// The part of an NPU's shared state that is one session's.
SessionState& state_of(const SharedMemory& npu_state, uint32_t session);

/// An open library.
struct Instance {
    std::string file;
    uint32_t entry;
    uint64_t handle;  // the library's own
};

/// Any thread may call any function. One that waits for the guest ends, by throwing, when the process dies.
class Process {
public:
    /// `after_death` runs on another thread, and may outlive this object.
    Process(Options options, const SharedMemory& npu_state, uint32_t session, NewChannel threads,
            std::function<void()> after_death);

    [[nodiscard]] const Options& options() const { return options_; }
    [[nodiscard]] Emulator& emulator() { return *emulator_; }
    [[nodiscard]] SessionState& state() const { return state_; }

    Instance open(const Uri& uri);
    int close(const Instance& instance);
    /// Returns the library's code. With a `strike`, that signal comes a moment into the call, and no reply.
    int invoke(const Instance& instance, Scalars scalars, const RemoteArgument* arguments, int strike);

    void map(const SharedMemory& buffer, size_t bytes, int flags);
    void unmap(int fd);
    /// Checks a buffer of a queue's packet, and completes it.
    void resolve(QueueBuffer& buffer);
    void attach_queue(const QueueRequest& request, const Descriptor& socket);

    /// Gives the guest a moment with what it was just sent, and then the signal.
    void strike(int signal);
    /// Says why the process is dead. Call it only once one of its sockets has closed.
    std::string obituary();

private:
    struct Module {
        uint32_t base, bytes, users;
        std::map<std::string, uint32_t> functions;
    };
    struct Mapping {
        std::byte* data;
        uint32_t bytes;
    };
    struct Exchange {
        std::vector<std::span<const std::byte>> sent = {};
        std::vector<std::span<std::byte>> received = {};
        int file = -1;
        int strike = 0;
    };

    Descriptor take_channel();
    Reply exchange(const Request& request, const Exchange& parts);
    Reply call(const Instance& instance, Scalars scalars, const RemoteArgument* arguments, int strike);
    Module& load(const std::string& file);
    void release(const std::string& file);

    const Options options_;
    SessionState& state_;
    const NewChannel threads_;
    Descriptor control_;
    std::unique_ptr<Emulator> emulator_;

    std::mutex loader_mutex_;  // held across a load or an unload
    std::mutex mutex_;         // never held while waiting for the guest
    std::vector<Descriptor> idle_channels_;
    std::map<std::string, Module> modules_;  // changed under both
    std::map<int, Mapping> mappings_;
};

}  // namespace npu::sim::hexagon
